"""Making the runs of the fork guard, in forks of this process."""

import os
import pickle
import select
import signal
import time
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.guards.base import Answer, Prober, does_not_apply
from pytest_leakage.harness.guards.fork import FORK, ForkFailed, fork_guard
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling.probes import POOL_RUNS, Probes
from pytest_leakage.harness.sampling.sources import run_alone
from pytest_leakage.harness.targets.base import Mode, Target
from pytest_leakage.harness.targets.run import RETURNED
from pytest_leakage.reports.results.leakage import Guard

READ_BYTES = 2**20
FORK_SECONDS = 30
"""A forked worker has so long, and ten times what its runs take here."""


def guard_forks(probes: Probes, recorder: Recorder, remark: str) -> Guard:
    """Run the fork guard. `recorder` holds the runs that count, and `remark` ends the words of an alarm."""
    if RETURNED not in probes.target.traits.channels:
        return does_not_apply(FORK, "the program does not run in this process")

    def answers(requests: Sequence[Any]) -> list[Answer]:
        seconds = FORK_SECONDS + 10 * len(requests) * probes.run_seconds
        forked = _observe_forked(probes.target, probes.mode.alone(), recorder.view, requests, seconds)
        return [Answer(seen, ()) for seen in forked]

    runs = recorder.untimed()
    return fork_guard(Prober(probes.draw, answers, POOL_RUNS), runs.secret, runs.output, remark)


def _observe_forked(target: Target, mode: Mode, view: View, requests: Sequence[Any], seconds: float) -> list[Hashable]:
    """What is observed of the runs for these requests, in a fork that is gone afterwards. It has so many seconds."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb", buffering=0) as pipe:
        try:
            with warnings.catch_warnings():
                # Python warns that a fork may hang if there are threads. That is what the time limit is for.
                warnings.simplefilter("ignore")
                child = os.fork()
            if not child:
                _answer(writing, target, mode, view, requests)
        finally:
            os.close(writing)
        try:
            deadline, pieces = time.monotonic() + seconds, [b""]
            poll = select.poll()
            poll.register(pipe, select.POLLIN)
            while True:
                if not poll.poll(1000 * max(deadline - time.monotonic(), 0)):
                    raise ForkFailed(f"did not answer in {seconds:.0f} s")
                if not (piece := pipe.read(READ_BYTES)):
                    break
                pieces.append(piece)
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    try:
        seen: list[Hashable] = pickle.loads(b"".join(pieces))
    except (EOFError, pickle.UnpicklingError):
        raise ForkFailed("ended before it had answered") from None
    return seen


def _answer(writing: int, target: Target, mode: Mode, view: View, requests: Sequence[Any]) -> None:
    """This never returns, so that the fork runs none of pytest's code and flushes none of its files."""
    try:
        with os.fdopen(writing, "wb") as pipe:
            pickle.dump([view.split(run)[0] for run in run_alone(target, mode, requests).runs], pipe)
    finally:
        os._exit(0)
