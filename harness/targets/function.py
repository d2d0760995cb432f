"""A Python callable as a target."""

import copy
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter_ns
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs, Mode, Session, Target
from pytest_leakage.harness.targets.run import Ending, Run
from pytest_leakage.harness.targets.templates import as_bytes
from pytest_leakage.reports.results.leakage import Subject


def as_target(target: object) -> Target:
    if isinstance(target, Target):
        return target
    if callable(target):
        return Function(target)
    raise LeakageError(
        f"cannot run a {type(target).__name__}. The target is Command([...]), Persistent([...]) or a function "
        "that takes the secret."
    )


class Function(Target):
    kind = "callable"

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def subject(self) -> Subject:
        if hasattr(self.function, "channel"):  # A bundled protocol, which prints with its parameters.
            return Subject(self.kind, repr(self.function))
        named = self.function if hasattr(self.function, "__qualname__") else type(self.function)
        return Subject(self.kind, named.__qualname__)

    def prepare(self, inputs: Inputs) -> tuple[Inputs, bool]:
        """The inputs, and whether each call needs its own copy: a sort in place would erase the secret."""
        try:
            hash(inputs)
        except TypeError:
            return inputs, True
        return inputs, False

    def detach(self, outcome: Any) -> Any:
        return copy.deepcopy(outcome)

    def open(self, mode: Mode) -> Session:
        return _Calls(self.function, mode)


class _Calls(Session):
    def __init__(self, function: Callable[..., Any], mode: Mode) -> None:
        super().__init__()
        self._function = function
        self._timed = mode.timed
        self._threads = ThreadPoolExecutor(mode.workers) if mode.workers > 1 else None

    def run(self, requests: Sequence[tuple[Inputs, bool]]) -> Iterable[Any]:
        return self._threads.map(self._call, requests) if self._threads else map(self._call, requests)

    def _call(self, request: tuple[Inputs, bool]) -> Any:
        inputs, mutable = request
        if mutable:
            inputs = copy.deepcopy(inputs)
        started = self._timed and perf_counter_ns()
        try:
            outcome = self._function(*inputs)
        except (Exception, SystemExit) as error:
            outcome = Run(
                b"", f"{type(error).__name__}: {error}".encode(errors="backslashreplace"), 1, Ending.RAISED
            )
        if started:
            self.nanoseconds.append(perf_counter_ns() - started)
        if type(outcome) is subprocess.CompletedProcess:
            return Run(as_bytes(outcome.stdout or b""), as_bytes(outcome.stderr or b""), outcome.returncode)
        return outcome

    def close(self) -> None:
        if self._threads:
            self._threads.shutdown(cancel_futures=True)
