"""Searching a Hypothesis strategy for secrets whose outputs differ. Its runs choose secrets and decide nothing."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from hypothesis.strategies import SearchStrategy

from pytest_leakage.harness.analysis.log import Log
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling.hypothesis_search import find
from pytest_leakage.harness.sampling.secrets import identity
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import Mode, Session, Target

SHORTLIST = 6
STAGES = (1, 4, 16)
"""A secret that still looks different gets so many times the first stage's runs."""
SURE = 12.0
"""The G statistic, beyond its degrees of freedom, at which a difference is taken as real."""


class Found(NamedTuple):
    witness: list[Any] | None
    """Two secrets, as simple as could be found, that seem to differ by more than the bound."""
    shortlist: list[Any]
    """The simplest secret, and those that differed from it most."""
    tried: int


def search(
    target: Target,
    strategy: SearchStrategy[Any],
    view: View,
    mode: Mode,
    *,
    bound: float,
    examples: int,
    seconds: float,
    seed: int,
    key: str,
    show: Callable[[float, str], None],
) -> Found:
    """`key` names the check in Hypothesis's database, where a witness is kept for the next run."""
    (simplest,) = find(strategy, lambda _: True, examples=examples, seed=seed)
    with closing(target.open(replace(mode, lock_step=True))) as session:
        probe = _Probe(target, session, view, simplest, bound, time.monotonic() + seconds)

        def differs(secret: Any) -> bool:
            show(len(probe.tried) / examples, f"{len(probe.tried):,} secrets tried")
            return probe.differs(secret)

        found = find(strategy, differs, examples=examples, seed=seed, name=key)
    witness = [simplest, *found] if found else None
    ranked = sorted(probe.tried.values(), key=lambda tried: -tried.surprise)
    return Found(witness, [tried.secret for tried in ranked[:SHORTLIST]], len(ranked))


class _Tried(NamedTuple):
    secret: Any
    surprise: float
    differs: bool


class _Probe:
    def __init__(
        self, target: Target, session: Session, view: View, simplest: Any, bound: float, deadline: float
    ) -> None:
        self._target = target
        self._session = session
        self._log = Log(view, SHORTLIST, target.ok_exits, public=False)
        self._log.stopwatch = None  # Its windows would set all samples apart; times are compared by size class.
        self._bound = max(bound, 0.01)
        self._deadline = deadline
        self._first_runs = min(max(math.ceil(1.5 / self._bound), 8), 64)
        self._simplest = target.prepare((simplest,))
        self._requests = {self._simplest} if target.kind != "callable" else None
        self._reference = self._sample(self._simplest, self._first_runs * STAGES[-1])
        self.tried = {identity(simplest): _Tried(simplest, math.inf, differs=False)}

    def differs(self, secret: Any) -> bool:
        """Each secret is judged once, because Hypothesis needs the same answer every time it asks."""
        key = identity(secret)
        if key not in self.tried:
            request = self._target.prepare((secret,))
            if time.monotonic() > self._deadline or (self._requests is not None and request in self._requests):
                return False
            if self._requests is not None:
                self._requests.add(request)
            self.tried[key] = self._judge(secret, request)
        return self.tried[key].differs

    def _judge(self, secret: Any, request: Any) -> _Tried:
        outputs: Ints = np.zeros(0, np.int32)
        for stage in STAGES:
            outputs = np.concatenate([outputs, self._sample(request, stage * self._first_runs - len(outputs))])
            information, surprise = _contrast(*self._comparable(outputs))
            if surprise < 2:
                break
            if surprise > SURE and information > 2 * self._bound:
                return _Tried(secret, surprise, differs=True)
        return _Tried(secret, surprise, differs=surprise > SURE and information > self._bound)

    def _sample(self, request: Any, runs: int) -> Ints:
        outputs = self._log.add(self._session.run([request] * runs), None, [])
        if self._session.nanoseconds:
            outputs = outputs * 256 + (4 * np.log2(self._session.nanoseconds)).astype(np.int32)
            self._session.nanoseconds.clear()
        return outputs

    def _comparable(self, outputs: Ints) -> tuple[Ints, Ints]:
        """Outputs that occur once say nothing, so they all count as one."""
        _, codes, counts = np.unique(
            np.concatenate([self._reference, outputs]), return_inverse=True, return_counts=True
        )
        codes = np.where(counts[codes] > 1, codes + 1, 0)
        size = int(codes.max()) + 1
        cut = len(self._reference)
        return np.bincount(codes[:cut], minlength=size), np.bincount(codes[cut:], minlength=size)


def _contrast(first: Ints, second: Ints) -> tuple[float, float]:
    """The information between two samples at equal odds, and their G statistic beyond its degrees of freedom."""
    table = np.array([first, second], dtype=np.float64)[:, first + second > 0]
    rows = table / table.sum(axis=1, keepdims=True)

    def divergences(mixture: Any) -> Any:
        return (rows * np.log(np.maximum(rows, 1e-300) / mixture)).sum(axis=1)

    g = 2 * float(table.sum(axis=1) @ divergences(table.sum(axis=0) / table.sum()))
    freedom = max(table.shape[1] - 1, 1)
    return float(divergences(rows.mean(axis=0)).mean()), (g - freedom) / math.sqrt(freedom)
