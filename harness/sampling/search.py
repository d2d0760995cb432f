"""Searching a Hypothesis strategy for secrets whose outputs differ. Its runs choose secrets and decide nothing.

It compares whole runs, with what is watched in them. Beside a value that never repeats, and in files outside a fresh
directory, it finds only a word that one secret always gives and the other never does.
"""

import math
import re
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from hypothesis.strategies import SearchStrategy

from pytest_leakage.harness.analysis.recorder import OBSERVED, Recorder
from pytest_leakage.harness.observers.view import TIME, View
from pytest_leakage.harness.sampling.file_probe import WrittenFiles
from pytest_leakage.harness.sampling.hypothesis_search import find
from pytest_leakage.harness.sampling.secrets import identity
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import Mode, Session, Target
from pytest_leakage.harness.targets.folders import FileBaseline
from pytest_leakage.harness.values import as_text

SHORTLIST = 6
STAGES = (1, 4, 16)
"""A secret that still looks different gets so many times the first stage's runs."""
WATCHED_NANOSECONDS = 500_000
FILE_RUNS = 8
WORD = re.compile(rb"\w+")
SURE = 12.0
"""The G statistic, beyond its degrees of freedom, at which a difference is taken as real."""


class SearchOutcome(NamedTuple):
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
    baseline: FileBaseline | None,
) -> SearchOutcome:
    """Compare secrets with the simplest one: by their runs and then, if those have written any, by their files.

    `key` names the check in Hypothesis's database, where a witness is kept for the next run. `baseline` is None unless
    files are watched.
    """
    deadline = time.monotonic() + seconds
    (simplest,) = find(strategy, lambda _: True, examples=examples, seed=seed)
    with closing(target.open(replace(mode, lock_step=True))) as session:
        probe = _RunComparison(target, session, view, simplest, bound, deadline)

        def differs(secret: Any) -> bool:
            show(len(probe.tried) / examples, f"{len(probe.tried):,} secrets tried")
            return probe.differs(secret)

        found = find(strategy, differs, examples=examples, seed=seed, name=key)
    if baseline and not found:
        show(1, "watching files")
        files = WrittenFiles(target, baseline, [], flush=True, may_be_silent=not probe.writes_files())
        if files.found.folders:
            with closing(
                target.open(replace(mode.alone(), lock_step=True, after_setup=files.pass_over_setup))
            ) as session:
                by_files = _FileComparison(target, session, files, simplest, deadline)
                found = find(strategy, by_files.differs, examples=examples, seed=seed, name=f"{key} files")
    witness = [simplest, *found] if found else None
    ranked = sorted(probe.tried.values(), key=lambda tried: -tried.surprise)
    return SearchOutcome(witness, [tried.secret for tried in ranked[:SHORTLIST]], len(ranked))


class _Tried(NamedTuple):
    secret: Any
    surprise: float
    differs: bool


class _Words(NamedTuple):
    """The words in some runs, each with the number of the part that it was in."""

    always: set[tuple[int, bytes]]
    ever: set[tuple[int, bytes]]

    @classmethod
    def of(cls, runs: Iterable[Iterable[bytes]]) -> "_Words":
        each = [{(at, word) for at, part in enumerate(parts) for word in WORD.findall(part)} for parts in runs]
        return cls(set.intersection(*each), set.union(*each))

    def join(self, other: "_Words") -> "_Words":
        return _Words(self.always & other.always, self.ever | other.ever)

    def differ_from(self, other: "_Words") -> bool:
        return bool(self.always - other.ever or other.always - self.ever)


class _RunComparison:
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
        # Runs that are all new cannot be told apart whole, but a word beside the nonce can still give a secret away.
        seldom_repeat = 2 * len(np.unique(self._packed)) > len(self._packed)
        self._reference_words = self._words(self._packed) if seldom_repeat else None
        self.tried = {identity(simplest): _Tried(simplest, math.inf, differs=False)}

    def writes_files(self) -> bool:
        """Whether the target shows signs of that."""
        return self._target.code_signs([self._simplest]).writes_files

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
            if stage == 1 and self._has_a_word_of_its_own(request):
                return _Tried(secret, SURE + surprise, differs=True)
            if surprise < 2:
                break
            if surprise > SURE and information > 2 * self._bound:
                return _Tried(secret, surprise, differs=True)
        return _Tried(secret, surprise, differs=surprise > SURE and information > self._bound)

    def _has_a_word_of_its_own(self, request: Any) -> bool:
        """Of the runs just made. A timestamp would seem to be one, so both secrets are run again in turn."""
        if self._reference_words is None or not (words := self._words(self._packed)).differ_from(self._reference_words):
            return False
        self._sample(self._simplest, self._first_runs)
        self._reference_words = self._reference_words.join(self._words(self._packed))
        self._sample(request, self._first_runs)
        return words.join(self._words(self._packed)).differ_from(self._reference_words)

    def _words(self, packed: Ints) -> _Words:
        return _Words.of(map(as_text, self._recorder.parts(number)) for number in set(packed.tolist()))

    def _sample(self, request: Any, runs: int) -> Ints:
        """A row of numbers for the observations, one with what is watched in the runs too, and one for their times."""
        self._packed = packed = self._recorder.numbered(self._session.run([request] * runs))
        nanoseconds = np.array(self._session.nanoseconds)
        self._session.nanoseconds.clear()
        rows = [packed & OBSERVED, *([packed] if self._view.sides else [])]
        if self._view.time:  # Compared by size class, as windows would set all samples apart.
            rows[0] = rows[0] * 256 + (4 * np.log2(np.maximum(nanoseconds, 1))).astype(np.int64)
        elif TIME in self._view.watched:
            # Coarsely, since secrets are not interleaved here and a change in the machine's load must not count.
            rows.append(np.frexp(nanoseconds // WATCHED_NANOSECONDS)[1] // 2 + (nanoseconds >= WATCHED_NANOSECONDS))
        return np.array(rows)


class _FileComparison:
    """Looking at folders is slow, so a secret has a single run unless that writes other words than the simplest."""

    def __init__(self, target: Target, session: Session, files: WrittenFiles, simplest: Any, deadline: float) -> None:
        self._target, self._session, self._files, self._simplest = target, session, files, simplest
        self._deadline = deadline
        self._reference = _Words.of(self._written(simplest) for _ in range(FILE_RUNS))
        self._tried: dict[Any, bool] = {}

    def differs(self, secret: Any) -> bool:
        """Whether one of the two always writes a word that the other never does."""
        if (key := identity(secret)) not in self._tried:
            self._tried[key] = time.monotonic() < self._deadline and self._judge(secret)
        return self._tried[key]

    def _judge(self, secret: Any) -> bool:
        runs = []
        for number in range(FILE_RUNS):
            if number > 1:  # A timestamp would seem to be such a word, so both secrets are run in turn.
                self._reference = self._reference.join(_Words.of([self._written(self._simplest)]))
            runs.append(self._written(secret))
            if not _Words.of(runs).differ_from(self._reference):
                return False
        return True

    def _written(self, secret: Any) -> list[bytes]:
        list(self._session.run([self._target.prepare((secret,))]))
        return [self._files.changes() or b""]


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
