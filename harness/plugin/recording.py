"""Where tests run: giving each its scope, and attaching the results of its checks to its reports."""

import json
import os
import shlex
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

from pytest_leakage.errors import CheckFailed, LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.plugin.collection import CheckItem, inert
from pytest_leakage.harness.plugin.option_table import SETTINGS
from pytest_leakage.harness.plugin.options import Chosen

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
FAILURE = pytest.StashKey[str]()


class Recording:
    def __init__(self, config: pytest.Config, chosen: Chosen) -> None:
        self._chosen = chosen
        self._item: pytest.Item | None = None
        self._pending: list[dict[str, Any]] = []
        stack = ExitStack()
        config.add_cleanup(stack.close)
        # Capture is off at this moment, so the duplicate still leads to the terminal once it is on.
        shown = os.isatty(2) and not hasattr(config, "workerinput")
        terminal = stack.enter_context(os.fdopen(os.dup(2), "w")) if shown else None
        self._outer = scope.Scope(chosen.settings, progress=terminal, publish=self._publish)
        stack.enter_context(scope.entered(self._outer))

    def take(self) -> list[dict[str, Any]]:
        """The results that no report has carried yet."""
        taken, self._pending = self._pending, []
        return taken

    def _publish(self, result: "CheckResult") -> None:
        from pytest_leakage.reports.json_file import check_to_data

        data = check_to_data(result)
        self._pending.append(data)
        if self._item:
            number = scope.current().checks
            prefix = "leakage." if number <= 1 else f"leakage.{number}."
            self._item.user_properties += [(prefix + key, data[key]) for key in PROPERTIES if data.get(key) is not None]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._item = item
        try:
            with scope.entered(replace(self._outer, test_id=item.nodeid, checks=0, rerun=lambda: self._rerun(item))):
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
        scope.current().settings = self._chosen.settings_for(item)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        # Plugins that retry a failed test would repeat a statistical one until it passed by chance.
        if FAILURE in item.stash:
            raise CheckFailed(item.stash[FAILURE])
        try:
            with _failing_for_threads():
                return (yield)
        except CheckFailed as failure:
            item.stash[FAILURE] = str(failure)
            raise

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
        if self._pending:
            # One string, because xdist cannot carry most other objects. The position restores the order.
            position = item.session.items.index(item) if item in item.session.items else 0
            report.leakage_checks = json.dumps([position, self.take()])  # type: ignore[attr-defined]
        return report

    def _publish_error(self, item: pytest.Item, error: LeakageError) -> None:
        """For one raised outside any check, as by the arguments of a Command."""
        from pytest_leakage.reports.results.base import CheckResult, Verdict

        self._publish(CheckResult(id=item.nodeid, kind="leakage", verdict=Verdict.ERROR, reason=str(error), bound=None))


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
