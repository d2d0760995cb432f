"""Making runs in a fork of this process."""

import os
import pickle
import select
import signal
import time
import warnings
from collections.abc import Sequence
from typing import Any

from pytest_leakage.harness.guards.fork import ForkFailed
from pytest_leakage.harness.sampling.sources import run_alone
from pytest_leakage.harness.targets.base import Mode, Target
from pytest_leakage.harness.targets.run import Run

READ_BYTES = 2**20


def run_forked(target: Target, mode: Mode, requests: Sequence[Any], seconds: float) -> list[Run]:
    """The runs for these requests, from a fork that is gone afterwards. It has so many seconds."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb", buffering=0) as pipe:
        try:
            with warnings.catch_warnings():
                # Python warns that a fork may hang if there are threads. That is what the time limit is for.
                warnings.simplefilter("ignore")
                child = os.fork()
            if not child:
                _answer(writing, target, mode, requests)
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
        runs: list[Run] = pickle.loads(b"".join(pieces))
    except (EOFError, pickle.UnpicklingError):
        raise ForkFailed("ended before it had answered") from None
    return runs


def _answer(writing: int, target: Target, mode: Mode, requests: Sequence[Any]) -> None:
    """This never returns, so that the fork runs none of pytest's code and flushes none of its files."""
    try:
        with os.fdopen(writing, "wb") as pipe:
            pickle.dump(list(run_alone(target, mode, requests).runs), pipe)
    finally:
        os._exit(0)
