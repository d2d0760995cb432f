"""Where reports arrive: gathering results, and deciding whether the run as a whole vouches for anything."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.options import OPTIONS, OUTPUTS, STARTERS
from pytest_leakage.harness.plugin.options import ChosenOptions

if TYPE_CHECKING:
    from pytest_leakage.harness.plugin.publishing import Publisher

GRAPH_CHECKS = ("graph", "sweep"), "assert_reidentification or --leakage-graph"
CHECKS_BY_LIMIT = {
    "bound": (("leakage", "crossing", "instruction_trace"), "assert_leakage or --leakage-cmd"),
    "epsilon": (("dp",), "assert_dp or --leakage-cmd"),
    "max_reidentified": GRAPH_CHECKS,
    "max_exposed": GRAPH_CHECKS,
}
"""For each limit, the kinds of check that it applies to, and how to start one."""
DRY_RUNS = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


class ResultGatherer:
    """The hooks of the process that writes the summary and the files."""

    def __init__(
        self, config: pytest.Config, chosen: ChosenOptions, leftovers: Callable[[], list[dict[str, Any]]]
    ) -> None:
        self._config = config
        self._chosen = chosen
        self._leftovers = leftovers
        self._checks: list[tuple[float, dict[str, Any]]] = []
        self._failed_tests: set[str] = set()
        self._gaps: list[str] = []
        self._errors: list[str] = []
        self._publisher = self._new_publisher() if any(option.name in chosen.values for option in OUTPUTS) else None
        self._dry_run = any(config.getoption(name, False) for name in DRY_RUNS)
        if self._publisher and not self._dry_run:
            try:
                self._publisher.begin()
            except LeakageError as error:
                raise pytest.UsageError(str(error)) from None

    def _new_publisher(self) -> "Publisher":
        from pytest_leakage.harness.plugin.publishing import Publisher

        return Publisher(self._config, self._chosen)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        position, checks = json.loads(report.leakage_checks) if hasattr(report, "leakage_checks") else (0, [])
        self._checks += [(position, check) for check in checks]
        if report.failed and checks:
            self._failed_tests.add(report.nodeid)
        elif report.failed and report.when != "teardown" and report.nodeid not in self._failed_tests:
            self._gaps.append(report.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._gaps.append(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._dry_run:
            return
        checks = [check for _, check in sorted(self._checks, key=lambda both: both[0])] + self._leftovers()
        finished = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        ran = {"instruction_trace" if check.get("instructions") else check["kind"] for check in checks}
        for name, (kinds, starter) in CHECKS_BY_LIMIT.items():
            if name in self._chosen.on_command_line and finished and ran.isdisjoint(kinds):
                self._errors.append(
                    f"{OPTIONS[name].flag} was given, but no check ran that it applies to. Use {starter}."
                )
        for name in STARTERS:
            if name in self._chosen.typed and finished and not any(c["id"] == f"leakage-{name}" for c in checks):
                self._errors.append(f"the check of {OPTIONS[name].flag} was deselected. Look for -k or -m in addopts.")
        if checks or self._publisher:
            self._publisher = self._publisher or self._new_publisher()
            try:
                self._publisher.publish(checks, self._incomplete(session, exitstatus))
            except LeakageError as error:
                self._errors.append(str(error))
        if self._errors and finished:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _incomplete(self, session: pytest.Session, exitstatus: int) -> str:
        reasons = list(self._errors)
        if exitstatus not in (
            pytest.ExitCode.OK,
            pytest.ExitCode.TESTS_FAILED,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            reasons.append("The run was interrupted, so later checks did not run.")
        elif session.shouldfail or session.shouldstop:
            reasons.append("The run stopped at a failure, so later checks did not run.")
        if self._gaps:
            first, more = min(self._gaps), f" and {len(self._gaps) - 1} more" if self._gaps[1:] else ""
            reasons.append(f"{first}{more} failed without reaching a check.")
        return " ".join(reasons)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._publisher:
            self._publisher.summarize(terminalreporter, self._failed_tests)
        for error in self._errors:
            terminalreporter.line(f"ERROR: {error}", red=True)
