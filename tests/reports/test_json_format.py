"""format-1.json was written by release 0.1. It must open in every later release, so never write it again."""

import inspect
import json
import re
import typing
from enum import Enum
from pathlib import Path

import msgspec
import pytest

from pytest_leakage import read_audit
from pytest_leakage.reports.compare import moved_apart
from pytest_leakage.reports.html import render_html
from pytest_leakage.reports.json_file import KINDS, render_json, result_class
from pytest_leakage.reports.markdown import render_markdown
from pytest_leakage.reports.results.audit import Audit
from pytest_leakage.reports.results.base import CheckResult
from pytest_leakage.reports.results.utility import Utility

FORMAT_1 = Path(__file__).with_name("format-1.json")
MANUAL = Path(__file__).parents[2] / "docs/reference/json.md"


def leaves(data, path=()):
    if not isinstance(data, dict | list):
        return {path: data}
    children = data.items() if isinstance(data, dict) else enumerate(data)
    return {at: leaf for key, child in children for at, leaf in leaves(child, (*path, key)).items()}


def classes_in(annotation):
    """The records and enums that a value of this type can hold, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        return {annotation}.union(*(classes_in(field.type) for field in msgspec.structs.fields(annotation)))
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return {annotation}
    return set().union(*map(classes_in, typing.get_args(annotation)))


RESULTS = sorted(set().union(*map(classes_in, [Audit, Utility, *map(result_class, KINDS)])), key=str)


def test_format_1_opens_with_nothing_lost():
    written_again = json.loads(render_json(read_audit(FORMAT_1)))
    assert leaves(json.loads(FORMAT_1.read_bytes())).items() <= leaves(written_again).items()


def test_format_1_can_be_shown_and_compared():
    audit = read_audit(FORMAT_1)
    assert {check.kind for check in audit.checks} == {"leakage", "graph", "sweep", "conformance", "crossing"}
    for report in (render_html(audit), render_markdown(audit)):
        assert all(check.id.rpartition("::")[2] in report for check in audit.checks)
    assert len(moved_apart(audit, audit.checks[1:])) == 1


def test_fields_and_kinds_from_a_later_release_are_ignored(tmp_path):
    data = json.loads(FORMAT_1.read_bytes()) | {"later": 1}
    data["checks"][0]["later"] = 1
    data["checks"][1]["kind"] = "later"
    (tmp_path / "later.json").write_text(json.dumps(data))
    assert render_html(read_audit(tmp_path / "later.json")).count('id="check-') == len(data["checks"])


@pytest.mark.parametrize("result", RESULTS, ids=lambda result: result.__name__)
def test_every_field_has_an_entry_in_the_reference(result):
    fields = set(result.__members__ if issubclass(result, Enum) else result.__struct_fields__)
    if CheckResult in result.__bases__:
        fields -= set(CheckResult.__struct_fields__)
    section = inspect.getdoc(result).partition("Attributes:")[2]
    assert sorted(re.findall(r"^    (\w+): [A-Z]", section, re.MULTILINE)) == sorted(fields)
    assert re.search(rf"^### ::: [\w.]+\.{result.__name__}$", MANUAL.read_text(encoding="utf-8"), re.MULTILINE)
