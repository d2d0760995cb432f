"""A Python callable as a target."""

import copy
import io
import pickle
import random
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import perf_counter_ns
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs, Mode, Session, Target
from pytest_leakage.harness.targets.run import Ending, Run
from pytest_leakage.harness.targets.templates import as_bytes
from pytest_leakage.reports.results.leakage import Subject

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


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

    def require_copyable(self) -> None:
        import cloudpickle

        class Inspector(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, part: object) -> None:
                if isinstance(part, GENERATORS) and not isinstance(part, random.SystemRandom):
                    raise LeakageError(
                        "the target carries a random generator, so every job's copy of it would toss the same "
                        "coins. Create the generator inside the call, or run the target without an executor."
                    )

        with suppress(pickle.PicklingError, TypeError, NotImplementedError):  # The executor will say so itself.
            Inspector(io.BytesIO()).dump(self.function)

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
            outcome = Run(b"", _described(error).encode(errors="backslashreplace"), 1, Ending.RAISED)
        if started:
            self.nanoseconds.append(perf_counter_ns() - started)
        if type(outcome) is subprocess.CompletedProcess:
            if outcome.stdout is None:
                raise LeakageError(
                    "the function ran a process without capturing its output. Pass capture_output=True, "
                    "or return the returncode if that is all that is seen."
                )
            return Run(as_bytes(outcome.stdout or b""), as_bytes(outcome.stderr or b""), outcome.returncode)
        return outcome

    def close(self) -> None:
        if self._threads:
            self._threads.shutdown(cancel_futures=True)


def _described(error: BaseException) -> str:
    """Its type, its message, and attributes such as a status code."""
    plain = [f" {name}={value!r}" for name, value in vars(error).items() if isinstance(value, int | str | bytes)]
    return f"{type(error).__name__}: {error}{''.join(plain)}"
