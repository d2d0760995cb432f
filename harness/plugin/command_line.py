"""The checks that options describe. Imported only when one of them runs."""

import os
from collections.abc import Callable
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Any

import pytest

import pytest_leakage as leakage
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.options import OPTIONS, Use
from pytest_leakage.harness.plugin.options import Chosen


def check_program(chosen: Chosen, config: pytest.Config) -> None:
    """Run the check of --leakage-cmd."""
    own: dict[str, Any] = {"cwd": chosen.folder("cmd")} | chosen.arguments(Use.PROGRAM)
    command = own.pop("command")
    target: leakage.Command | leakage.Persistent
    if own.pop("persistent", False):
        if "stdin" in own and "line" not in own:
            own["line"] = own.pop("stdin")
        for name in own:
            if name in OPTIONS and OPTIONS[name].use is Use.COMMAND:
                raise LeakageError(f"{OPTIONS[name].flag} is for a process per run, and not for --leakage-persistent.")
        target = leakage.Persistent(command, **own)
    else:
        target = leakage.Command(command, **own)
    if "watch" in chosen.values:
        capture: Any = config.pluginmanager.getplugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            print()
            print(f"exit status {leakage.watch(target, chosen.values['watch'])}")
    leakage.assert_leakage(target, **chosen.arguments(Use.LIVE))


def check_traces(chosen: Chosen, config: pytest.Config) -> None:
    """Run the check of --leakage-traces."""
    with chdir(config.invocation_params.dir):
        leakage.assert_traces(**_with_relative_paths(chosen.arguments(Use.TRACES)))


def check_graph(chosen: Chosen, config: pytest.Config) -> None:
    """Run the check of --leakage-graph."""
    from pytest_leakage.harness.checks.graph_options import graph_check

    with chdir(config.invocation_params.dir):
        arguments = _with_relative_paths(chosen.arguments(Use.GRAPHS))
        # A configured "time" is meant for the suite's programs, and must not excuse a column of that name.
        if "ignore" in chosen.typed:
            arguments["ignore"] = chosen.values["ignore"]
        graph_check(arguments, lambda name: OPTIONS[name].flag)()


RUNNERS: dict[str, Callable[[Chosen, pytest.Config], None]] = {
    "cmd": check_program,
    "traces": check_traces,
    "graph": check_graph,
}


def _with_relative_paths(arguments: dict[str, Any]) -> dict[str, Any]:
    """So that a report does not show the folders above the project."""
    return {name: _relative(value) for name, value in arguments.items()}


def _relative(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_relative, value))
    return os.path.relpath(value) if isinstance(value, Path) else value
