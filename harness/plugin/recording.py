"""Where tests run: giving each its scope, and attaching the results of its checks to its reports."""

import json
import os
import shlex
import threading
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from pytest_leakage.errors import CheckFailed, LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.options import SETTINGS
from pytest_leakage.harness.plugin.collection import CheckItem, inert
from pytest_leakage.harness.plugin.options import ChosenOptions

if TYPE_CHECKING:
    from pytest_leakage.reports.results.base import CheckResult

PROPERTIES = (
    "kind",
    "verdict",
    "bound",
    "lower",
    "estimate",
    "upper",
    "runs",
    "reidentified",
    "nodes",
    "edges",
)
NOT_REPEATED = ("seed", "save_traces", "cluster")
CONTROLLERS_FILES = "leakage_own_files"
FAILURE = pytest.StashKey[tuple[str, str]]()
"""The phase in which a test's check first failed, and the message."""


class CheckRecorder:
    """The hooks of every process that runs tests."""

    def __init__(self, config: pytest.Config, chosen: ChosenOptions) -> None:
        self._chosen = chosen
        self._item: pytest.Item | None = None
        self._pending: list[dict[str, Any]] = []
        self._redactions: list[Callable[[str], str]] = []
        self._not_passed: list[CheckResult] = []
        stack = ExitStack()
        config.add_cleanup(stack.close)
        # Capture is off at this moment, so the duplicate still leads to the terminal once it is on.
        shown = os.isatty(2) and not hasattr(config, "workerinput")
        terminal = stack.enter_context(os.fdopen(os.dup(2), "w")) if shown else None
        self._outer = scope.Scope(
            chosen.settings,
            progress=terminal,
            publish=self._publish,
            redact_with=self._redactions.append,
            own_files=_own_files(config),
        )
        stack.enter_context(scope.entered(self._outer))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Under xdist, the controller writes pytest's output while a worker's check is looking for files."""
        node.workerinput[CONTROLLERS_FILES] = [os.fsencode(path) for path in self._outer.own_files]

    def take(self) -> list[dict[str, Any]]:
        """The results that no report has carried yet."""
        taken, self._pending = self._pending, []
        return taken

    def _publish(self, result: "CheckResult") -> None:
        from pytest_leakage.reports.json_file import check_to_data

        data = check_to_data(result)
        self._pending.append(data)
        if data["verdict"] in ("fail", "inconclusive"):
            self._not_passed.append(result)
        if self._item:
            number = scope.current().checks
            prefix = "leakage." if number <= 1 else f"leakage.{number}."
            self._item.user_properties += [(prefix + key, data[key]) for key in PROPERTIES if data.get(key) is not None]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._item, self._not_passed = item, []
        self._redactions.clear()
        rerun, folders = partial(self._rerun, item), partial(_own_folders, item)
        try:
            with scope.entered(replace(self._outer, test_id=item.nodeid, checks=0, rerun=rerun, folders=folders)):
                return (yield)
        finally:
            self._item = None

    def _rerun(self, item: pytest.Item) -> str:
        flags = item.flags if isinstance(item, CheckItem) else None
        path = os.path.relpath(item.path, item.config.invocation_params.dir)
        target = flags or [shlex.quote(f"{path}::{item.nodeid.partition('::')[2]}")]
        names = [o.name for o in SETTINGS if o.name in self._chosen.on_command_line and o.name not in NOT_REPEATED]
        return " ".join(["pytest", *target, *self._chosen.flags(names)])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        __tracebackhide__ = True
        scope.current().settings = self._chosen.settings_for(item)
        _fail_again(item, "setup")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        _fail_again(item, "call", "teardown")
        with _failing_for_threads():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        error = call.excinfo and call.excinfo.value
        if report.failed and isinstance(error, LeakageError | CheckFailed):
            if isinstance(error, LeakageError) and not any(data["reason"] == str(error) for data in self._pending):
                self._publish_error(item, error)
            if not item.config.getoption("fulltrace"):
                report.longrepr = inert("\n".join([str(error), *getattr(error, "__notes__", ())]))
        if report.failed and FAILURE not in item.stash and (isinstance(error, CheckFailed) or self._not_passed):
            item.stash[FAILURE] = call.when, str(error) if isinstance(error, CheckFailed) else self._described()
        self._redact(report, ours=isinstance(error, LeakageError | CheckFailed))
        if self._pending:
            # One string, because xdist cannot carry most other objects. The position restores the order.
            position = item.session.items.index(item) if item in item.session.items else 0
            report.leakage_checks = json.dumps([position, self.take()])  # type: ignore[attr-defined]
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        for hide in self._redactions:
            if (hidden := hide(str(warning_message.message))) != str(warning_message.message):
                warning_message.message = hidden

    def _described(self) -> str:
        from pytest_leakage.reports.text import describe

        return f"An earlier attempt failed, after this check:\n{describe(self._not_passed[0])}"

    def _redact(self, report: pytest.TestReport, *, ours: bool) -> None:
        """pytest shows what a test printed and logged, and the arguments in a traceback."""
        for hide in self._redactions:
            report.sections = [(title, hide(text)) for title, text in report.sections]
            if report.failed and not ours and (hidden := hide(report.longreprtext)) != report.longreprtext:
                report.longrepr = hidden

    def _publish_error(self, item: pytest.Item, error: LeakageError) -> None:
        """For one raised outside any check, as by the arguments of a Command."""
        from pytest_leakage.reports.results.base import CheckResult, Verdict

        self._publish(CheckResult(id=item.nodeid, kind="leakage", verdict=Verdict.ERROR, reason=str(error), bound=None))


def _own_files(config: pytest.Config) -> tuple[str, ...]:
    log = config.pluginmanager.has_plugin("logging") and (config.getoption("log_file") or config.getini("log_file"))
    own = [os.path.realpath(path) for path in ("/dev/fd/1", "/dev/fd/2", log) if path]
    return *own, *map(os.fsdecode, getattr(config, "workerinput", {}).get(CONTROLLERS_FILES, ()))


def _own_folders(item: pytest.Item) -> list[str]:
    fixtures = getattr(item, "funcargs", None) or {}
    return [str(fixtures["tmp_path"])] if "tmp_path" in fixtures else []


def _fail_again(item: pytest.Item, *phases: str) -> None:
    """Plugins that retry a failed test would repeat a statistical one until it passed by chance."""
    __tracebackhide__ = True
    if FAILURE in item.stash and item.stash[FAILURE][0] in phases:
        raise CheckFailed(item.stash[FAILURE][1])


@contextmanager
def _failing_for_threads() -> Iterator[None]:
    """pytest only warns of an exception that ends a thread, and a failed check there would pass its test."""
    failures: list[BaseException] = []
    previous = threading.excepthook

    def note(ended: threading.ExceptHookArgs) -> None:
        if isinstance(ended.exc_value, CheckFailed | LeakageError):
            failures.append(ended.exc_value)
        else:
            previous(ended)

    __tracebackhide__ = True
    threading.excepthook = note
    try:
        yield
    finally:
        if threading.excepthook is note:
            threading.excepthook = previous
    if failures:
        raise failures[0]
