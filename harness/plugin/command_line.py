"""The checks that options describe. Imported only when one of them runs."""

import csv
import os
from collections.abc import Callable
from contextlib import chdir, nullcontext
from typing import Any

import pytest

import pytest_leakage as leakage
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.plugin.option_table import OPTIONS
from pytest_leakage.harness.plugin.options import Chosen


def check_program(chosen: Chosen, config: pytest.Config) -> None:
    values = chosen.values
    shared: dict[str, Any] = _given(chosen, "timeout", "build") | {"cwd": chosen.folder("cmd")}
    target: leakage.Command | leakage.Persistent
    if "persistent" in values:
        for name in _given(chosen, "ok_exits", "fresh_dir"):
            raise LeakageError(f"{OPTIONS[name].flag} is for a process per run, and not for --leakage-persistent.")
        line = values.get("stdin", "{secret}")
        target = leakage.Persistent(values["cmd"], line=line, **shared, **_given(chosen, "banner"))
    else:
        target = leakage.Command(values["cmd"], **shared, **_given(chosen, "stdin", "ok_exits", "fresh_dir"))
    secrets = _items("--leakage-secrets", values["secrets"])
    if "watch" in values:
        capture: Any = config.pluginmanager.getplugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            print()
            print(f"exit status {leakage.watch(target, values['watch'])}")
    leakage.assert_leakage(target, secrets)


def check_traces(chosen: Chosen, config: pytest.Config) -> None:
    values = chosen.values
    options: dict[str, Any] = {"observe": chosen.settings.observe if "observe" in chosen.on_command_line else None}
    if "secret_column" in values:
        options["secret"] = _column(values["secret_column"])
    if "columns" in values:
        options["columns"] = list(map(_column, _items("--leakage-columns", values["columns"])))
    if "header" in values:
        if values["header"].lower() not in ("yes", "no"):
            raise LeakageError(f"--leakage-header must be yes or no, not {values['header']!r}.")
        options["header"] = values["header"].lower() == "yes"
    with chdir(config.invocation_params.dir):
        leakage.assert_traces(os.path.relpath(values["traces"]), **options)


def check_graph(chosen: Chosen, config: pytest.Config) -> None:
    with chdir(config.invocation_params.dir):
        # Relative paths, so that a report does not show the folders above the project.
        files = {name: os.path.relpath(path) for name, path in _given(chosen, "graph", "original", "truth").items()}
        leakage.assert_reidentification(
            files.pop("graph"),
            **files,
            **_given(chosen, "complete_truth", "trials", "noise", "attacker", "attack"),
        )


RUNNERS: dict[str, Callable[[Chosen, pytest.Config], None]] = {
    "cmd": check_program,
    "traces": check_traces,
    "graph": check_graph,
}


def _given(chosen: Chosen, *names: str) -> dict[str, Any]:
    return {name: chosen.values[name] for name in names if name in chosen.values}


def _items(flag: str, text: str) -> list[str]:
    try:
        rows = list(csv.reader(text.strip().splitlines(keepends=True), skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise LeakageError(f'cannot read {flag}: {error}. Quote an item as in CSV: a,"b,c".') from None
    items = [item for row in rows for item in row]
    if "" in items and '""' not in text:
        raise LeakageError(f'{flag} has an empty item. Remove the stray comma, or write "" if it is meant.')
    return items


def _column(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text
