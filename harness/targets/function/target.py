"""What the sampler sees of a callable."""

import copy
import io
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import IO, Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import CodeSigns, Inputs, Mode, Session, Target, Traits
from pytest_leakage.harness.targets.folders import open_files
from pytest_leakage.harness.targets.function.call_tracer import CallTracer
from pytest_leakage.harness.targets.function.calls import Calls, Request, Touched
from pytest_leakage.harness.targets.function.generators import is_generator
from pytest_leakage.harness.targets.heap import live_objects
from pytest_leakage.harness.targets.run import FILES, LOGS, PRINTED, RETURNED, Run
from pytest_leakage.harness.values.form import PLAIN
from pytest_leakage.reports.results.leakage import Subject


def as_target(target: object) -> Target:
    """The target itself, or a `Function` for a callable."""
    if isinstance(target, Target):
        return target
    if callable(target):
        return Function(target)
    raise LeakageError(
        f"cannot run a {type(target).__name__}. The target is Command([...]), Persistent([...]) or a function "
        "that takes the secret."
    )


class Function(Target):
    """A callable that runs in this process, or in a copy on an executor's worker."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._touched = Touched(set(), set())

    @property
    def traits(self) -> Traits:
        return Traits(channels=(RETURNED,), side_channels=(*PRINTED.values(), LOGS, FILES), restartable=False)

    def subject(self) -> Subject:
        if hasattr(self.function, "channel"):  # A bundled protocol, which prints with its parameters.
            return Subject("callable", repr(self.function))
        named = self.function if hasattr(self.function, "__qualname__") else type(self.function)
        return Subject("callable", named.__qualname__)

    def prepare(self, inputs: Inputs) -> Request:
        if streams := [part for part in inputs if type(part) not in PLAIN and isinstance(part, Iterator)]:
            if other := [part for part in streams if not isinstance(part, io.BytesIO | io.StringIO)]:
                raise LeakageError(
                    f"an input is a {type(other[0]).__name__}, which the first run would use up. Give its contents or "
                    "its path, and make the stream inside the function."
                )
            return inputs, True
        try:
            hash(inputs)
        except TypeError:
            return inputs, True
        return inputs, False

    def sent(self, request: Request) -> object:
        return object()  # A function can tell any two secrets apart that are not the same.

    def code_signs(self, requests: Sequence[Request]) -> CodeSigns:
        tracer = CallTracer()
        quiet = Mode(frozenset(), frozenset(self.traits.side_channels))
        with closing(self._session(quiet, tracer.around)) as calls:
            list(calls.run(requests))
        return tracer.code_signs()._replace(muted_loggers=frozenset(self._touched.muted_loggers))

    def folders(self) -> list[str]:
        return [str(Path.cwd()), tempfile.gettempdir()]

    def paths_written(self) -> list[str]:
        return sorted(self._touched.paths)

    def paths_held_open(self) -> list[str]:
        return open_files()

    def file_buffers(self) -> list[IO[Any]]:
        kinds = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom
        return [part for part in live_objects() if type(part) in kinds]

    def require_copyable(self) -> None:
        import cloudpickle

        class Inspector(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, part: object) -> None:
                if is_generator(part):
                    raise LeakageError(
                        "the target carries a random generator, so every job's copy of it would toss the same "
                        "coins. Create the generator inside the call, or run the target without an executor."
                    )

        with suppress(pickle.PicklingError, TypeError, NotImplementedError):  # The executor will say so itself.
            Inspector(io.BytesIO()).dump(self.function)

    def detach(self, run: Run) -> Run:
        return run if run[3] is None else copy.deepcopy(run)

    def open(self, mode: Mode) -> Session:
        return self._session(mode)

    def _session(self, mode: Mode, around: Callable[[], AbstractContextManager[Any]] | None = None) -> Session:
        return Calls(self.function, mode, self._touched, around)
