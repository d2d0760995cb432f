"""format-1.json was written by release 0.1. It must open in every later release, so never write it again."""

import json
from pathlib import Path

import msgspec
from made_up_results import one_of_each

from pytest_leakage import read_audit
from pytest_leakage.reports.compare import moved_apart
from pytest_leakage.reports.html import render_html
from pytest_leakage.reports.json_file import render_json
from pytest_leakage.reports.markdown import render_markdown
from pytest_leakage.reports.results.audit import Audit

FORMAT_1 = Path(__file__).with_name("format-1.json")
MANUAL = Path(__file__).parents[2] / "docs/json-format.md"


def leaves(data, path=()):
    if not isinstance(data, dict | list):
        return {path: data}
    children = data.items() if isinstance(data, dict) else enumerate(data)
    return {at: leaf for key, child in children for at, leaf in leaves(child, (*path, key)).items()}


def field_names(value):
    if isinstance(value, msgspec.Struct):
        return {*value.__struct_fields__, *field_names(msgspec.structs.astuple(value))}
    return set().union(*map(field_names, value)) if isinstance(value, tuple) else set()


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


def test_every_field_is_in_the_manual():
    manual = MANUAL.read_text(encoding="utf-8")
    assert [name for name in field_names(Audit(checks=one_of_each())) if f"`{name}`" not in manual] == []
