"""The checks that options describe. Imported only when one of them runs."""

import os
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Any

import pytest

import pytest_leakage as leakage
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.options import CHECKS, OPTIONS, STARTERS, Use
from pytest_leakage.harness.plugin.options import ChosenOptions


def check_claims(starter: str, chosen: ChosenOptions, config: pytest.Config) -> None:
    """Run the check of --leakage-cmd, --leakage-url, --leakage-library or --leakage-traces."""
    from pytest_leakage.harness.checks.claim_options import ASKED_BY, claims_check

    options = chosen.arguments(STARTERS[starter])
    if "persistent" in options and "stdin" in options and "line" not in options:
        options["line"] = options.pop("stdin")
    # Claims that were set beside the check are its own. Others are meant for the suite, and count only if it has none.
    asking = set().union(*ASKED_BY.values()) & chosen.values.keys()
    beside = {name for name in asking if (name in chosen.typed) == (starter in chosen.typed)}
    flags = {option.keyword: option.flag for option in CHECKS if option.use & STARTERS[starter]}
    with chdir(chosen.folder(starter) if starter == "library" else config.invocation_params.dir):
        options = _with_relative_paths(options) if starter == "traces" else options
        check = claims_check(options, beside or asking, chosen.folder(starter), lambda name: flags.get(name, name))
        if "watch" in chosen.values and starter == "cmd":
            _watch_one_run(options, chosen, config, flags)
        check()


def _watch_one_run(
    options: dict[str, Any], chosen: ChosenOptions, config: pytest.Config, flags: dict[str, str]
) -> None:
    from pytest_leakage.harness.checks.target_options import TARGET_OPTIONS, target_opener

    own = {name: value for name, value in options.items() if name in TARGET_OPTIONS}
    if "wire" in own:
        raise LeakageError(f"{OPTIONS['watch'].flag} shows a program's output, and not its traffic.")
    capture: Any = config.pluginmanager.getplugin("capturemanager")
    target: Any
    with (
        target_opener(own, chosen.folder("cmd"), flags.__getitem__)() as target,
        capture.global_and_fixture_disabled() if capture else nullcontext(),
    ):
        print()
        print(f"exit status {leakage.watch(target, chosen.values['watch'])}")


def check_graph(chosen: ChosenOptions, config: pytest.Config) -> None:
    """Run the check of --leakage-graph."""
    from pytest_leakage.harness.checks.graph_options import graph_check

    with chdir(config.invocation_params.dir):
        arguments = _with_relative_paths(chosen.arguments(Use.GRAPHS))
        # A configured "time" is meant for the suite's programs, and must not excuse a column of that name.
        if "ignore" in chosen.typed:
            arguments["ignore"] = chosen.values["ignore"]
        graph_check(arguments, lambda name: OPTIONS[name].flag)()


def _with_relative_paths(arguments: dict[str, Any]) -> dict[str, Any]:
    """So that a report does not show the folders above the project."""
    return {name: _relative(value) for name, value in arguments.items()}


def _relative(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_relative, value))
    return os.path.relpath(value) if isinstance(value, Path) else value
