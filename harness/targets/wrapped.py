"""Targets that add a step to each run of another target."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any, NamedTuple

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import CodeSigns, Inputs, Mode, Session, Target, Traits
from pytest_leakage.harness.targets.function.call_tracer import CallTracer
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.reports.results.leakage import Subject

SET_UP = "A set-up came before each run, and was neither timed nor observed."


class WithSecret(NamedTuple):
    """A request of the inner target, and the secret that it carries."""

    inner: Any
    secret: Any


class Wrapped(Target):
    """Does all that its inner target does. Its requests also hold the secret, for its own step."""

    assumption = ""
    """What a result must say of that step."""

    def __init__(self, inner: Target) -> None:
        self.inner = inner

    @property
    def traits(self) -> Traits:
        return self.inner.traits

    def set_up(self) -> None:
        self.inner.set_up()

    def require_copyable(self) -> None:
        self.inner.require_copyable()

    def code_signs(self, requests: Sequence[WithSecret]) -> CodeSigns:
        return self.inner.code_signs([request.inner for request in requests])

    def folders(self) -> list[str]:
        return self.inner.folders()

    def paths_written(self) -> list[str]:
        return self.inner.paths_written()

    def paths_held_open(self) -> list[str]:
        return self.inner.paths_held_open()

    def file_buffers(self) -> list[IO[Any]]:
        return self.inner.file_buffers()

    def varies(self) -> bool:
        return self.inner.varies()

    def takes_public(self) -> bool:
        return self.inner.takes_public()

    def sent(self, request: WithSecret) -> Any:
        return self.inner.sent(request.inner)

    def detach(self, run: Run) -> Run:
        return self.inner.detach(run)

    def subject(self) -> Subject:
        return self.inner.subject()

    def prepare(self, inputs: Inputs) -> WithSecret:
        return WithSecret(self.inner.prepare(inputs), inputs[0])


def assumptions_of(target: Target) -> tuple[str, ...]:
    """What a result must say of the steps that were added to a target."""
    return (*assumptions_of(target.inner), target.assumption) if isinstance(target, Wrapped) else ()


class WrappedSession(Session):
    """A session of the inner target, with `runs` in place of its own way to run requests."""

    def __init__(self, inner: Session, runs: Callable[[Session, Sequence[WithSecret]], Iterable[Run]]) -> None:
        self._inner, self._runs = inner, runs
        self.nanoseconds, self.notes = inner.nanoseconds, inner.notes

    def run(self, requests: Sequence[WithSecret]) -> Iterable[Run]:
        return self._runs(self._inner, requests)

    def time_every_run(self, wanted: bool) -> None:
        self._inner.time_every_run(wanted)

    def finish(self) -> None:
        self._inner.finish()

    def close(self) -> None:
        self._inner.close()


class WithSetup(Wrapped):
    """Calls the user's function with the secret before each run, outside its time and its channels."""

    assumption = SET_UP

    def __init__(self, inner: Target, setup: Callable[[Any], object]) -> None:
        if not callable(setup):
            raise LeakageError(f"setup= takes a function of the secret, not a {type(setup).__name__}.")
        super().__init__(inner)
        self._setup = setup

    @property
    def traits(self) -> Traits:
        return msgspec.structs.replace(self.inner.traits, pipelined=False, one_at_a_time=True)

    def code_signs(self, requests: Sequence[WithSecret]) -> CodeSigns:
        tracer = CallTracer()
        traced = WithSetup(self.inner, partial(tracer.call, self._setup))
        found = [self.inner.code_signs([traced._prepared(request)]) for request in requests]
        clock = max(tracer.sign_of_the_clock(), *(one.clock for one in found))
        muted = frozenset(name for one in found for name in one.muted_loggers)
        writes, sends = any(one.writes_files for one in found), any(one.sends for one in found)
        return CodeSigns(clock, writes, found[0].modules, muted, sends)

    def sent(self, request: WithSecret) -> Any:
        return object()  # The secret may reach the program through the set-up alone.

    def open(self, mode: Mode) -> Session:
        def prepared(request: WithSecret) -> Any:
            inner = self._prepared(request)
            if mode.after_setup:
                mode.after_setup()
            return inner

        def runs(session: Session, requests: Sequence[WithSecret]) -> Iterator[Run]:
            for part in ([request] for request in requests) if mode.lock_step else [requests]:
                yield from session.run_in_turn(map(prepared, part), len(part))

        return WrappedSession(self.inner.open(replace(mode.alone(), lock_step=True)), runs)

    def _prepared(self, request: WithSecret) -> Any:
        try:
            returned = self._setup(request.secret)
        except Exception as error:
            # Only the type: the text may quote a secret.
            raise LeakageError(f"setup= raised {type(error).__name__}. Call it with a secret to see why.") from None
        if inspect.isawaitable(returned) or inspect.isgenerator(returned) or inspect.isasyncgen(returned):
            getattr(returned, "close", lambda: None)()
            raise LeakageError("setup= must do its work when it is called. Make it a plain function, with no yield.")
        return request.inner
