"""Searching a Hypothesis strategy for secrets whose outputs differ. Its runs choose secrets and decide nothing."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from hypothesis.strategies import SearchStrategy

from pytest_leakage.harness.analysis.recorder import OBSERVED, Recorder
from pytest_leakage.harness.observers.view import TIME, View
from pytest_leakage.harness.sampling.hypothesis_search import find
from pytest_leakage.harness.sampling.secrets import identity
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import Mode, Session, Target

SHORTLIST = 6
STAGES = (1, 4, 16)
"""A secret that still looks different gets so many times the first stage's runs."""
WATCHED_NANOSECONDS = 500_000
SURE = 12.0
"""The G statistic, beyond its degrees of freedom, at which a difference is taken as real."""


class Found(NamedTuple):
    """What a search came up with."""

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
        self._view = view
        self._recorder = Recorder(view, SHORTLIST, in_rounds=False)
        self._bound = max(bound, 0.01)
        self._deadline = deadline
        self._first_runs = min(max(math.ceil(1.5 / self._bound), 8), 64)
        self._simplest = target.prepare((simplest,))
        self._requests = {target.sent(self._simplest)}
        self._reference = self._sample(self._simplest, self._first_runs * STAGES[-1])
        self.tried = {identity(simplest): _Tried(simplest, math.inf, differs=False)}

    def differs(self, secret: Any) -> bool:
        """Each secret is judged once, because Hypothesis needs the same answer every time it asks."""
        key = identity(secret)
        if key not in self.tried:
            request = self._target.prepare((secret,))
            if time.monotonic() > self._deadline or self._target.sent(request) in self._requests:
                return False
            self._requests.add(self._target.sent(request))
            self.tried[key] = self._judge(secret, request)
        return self.tried[key].differs

    def _judge(self, secret: Any, request: Any) -> _Tried:
        seen = self._reference[:, :0]
        for stage in STAGES:
            seen = np.hstack([seen, self._sample(request, stage * self._first_runs - seen.shape[1])])
            contrasts = [_contrast(*_comparable(*both)) for both in zip(self._reference, seen, strict=True)]
            information, surprise = max(contrasts, key=lambda contrast: contrast[1])
            if surprise < 2:
                break
            if surprise > SURE and information > 2 * self._bound:
                return _Tried(secret, surprise, differs=True)
        return _Tried(secret, surprise, differs=surprise > SURE and information > self._bound)

    def _sample(self, request: Any, runs: int) -> Ints:
        """A row of numbers for the observations, one with what is watched in the runs too, and one for their times."""
        packed = self._recorder.numbered(self._session.run([request] * runs))
        nanoseconds = np.array(self._session.nanoseconds)
        self._session.nanoseconds.clear()
        rows = [packed & OBSERVED, *([packed] if self._view.sides else [])]
        if self._view.time:  # Compared by size class, as windows would set all samples apart.
            rows[0] = rows[0] * 256 + (4 * np.log2(np.maximum(nanoseconds, 1))).astype(np.int64)
        elif TIME in self._view.watched:
            # Coarsely, since secrets are not interleaved here and a change in the machine's load must not count.
            rows.append(np.frexp(nanoseconds // WATCHED_NANOSECONDS)[1] // 2 + (nanoseconds >= WATCHED_NANOSECONDS))
        return np.array(rows)


def _comparable(reference: Ints, outputs: Ints) -> tuple[Ints, Ints]:
    """Outputs that occur once say nothing, so they all count as one."""
    _, codes, counts = np.unique(np.concatenate([reference, outputs]), return_inverse=True, return_counts=True)
    codes = np.where(counts[codes] > 1, codes + 1, 0)
    size, cut = int(codes.max()) + 1, len(reference)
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
