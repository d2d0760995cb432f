"""Every option, once. Flags, ini keys, marker arguments, spec keys, defaults and their reference follow from here.

This package imports only the standard library, as the plugin loads it for every suite.
"""

from collections.abc import Iterable
from typing import Any

from pytest_leakage.harness.options.graphs import GRAPHS
from pytest_leakage.harness.options.graphs import SWEEPING as SWEEPING
from pytest_leakage.harness.options.option import Option as Option
from pytest_leakage.harness.options.option import Use as Use
from pytest_leakage.harness.options.programs import CLAIMS, NATIVE_CODE, PROGRAMS, SERVICES, TRACE_FILES
from pytest_leakage.harness.options.suite import MAX_RUNS as MAX_RUNS
from pytest_leakage.harness.options.suite import OUTPUTS as OUTPUTS
from pytest_leakage.harness.options.suite import SETTINGS as SETTINGS

CHECKS = (*PROGRAMS, *SERVICES, *NATIVE_CODE, *CLAIMS, *TRACE_FILES, *GRAPHS)
"""These describe one check, on the command line, in the configuration or in a spec file."""

GROUPS = {
    "Settings for every check": SETTINGS,
    "Reports": OUTPUTS,
    "Programs": PROGRAMS,
    "Services": SERVICES,
    "Native code": NATIVE_CODE,
    "Further claims": CLAIMS,
    "Trace files": TRACE_FILES,
    "Graphs": GRAPHS,
}
"""The headings under which `pytest --help` and the manual list the options."""

STARTERS = {
    "cmd": Use.PROGRAM | Use.WIRE | Use.LIVE,
    "url": Use.HTTP | Use.LIVE,
    "library": Use.NATIVE | Use.LIVE,
    "traces": Use.TRACES,
    "graph": Use.GRAPHS,
}
"""The options that start a check with no test function, each with what it starts."""

OPTIONS = {option.name: option for option in (*SETTINGS, *CHECKS, *OUTPUTS)}
FLAGS = {name: option for name, option in OPTIONS.items() if option.kind.from_text}
"""The options that can be typed."""


class Settings:
    """The values of `SETTINGS` that are in force, as attributes: those that were configured, else the defaults."""

    def __init__(self, **configured: Any) -> None:
        vars(self).update({option.name: option.default for option in SETTINGS} | configured)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no setting {name!r}")


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that names the known word nearest to a misspelt one, after a space; or nothing."""
    import difflib

    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(word, list(known), 1, cutoff))
