"""The one thing that every source of runs gives: a live target, a saved file, a table or a list of pairs."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.analysis.stopwatch import Stopwatch, Ticker
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.reports.results.leakage import Guard, Stop, Subject, Watched

LEAST_STEP = 1.002
"""Rows that are not in rounds are dealt in steps that each add this much to the rows so far."""
UNREAD = (
    "the Clock found no number. Have the time stand alone, with a point for decimals and no unit, or say where it "
    'is, as in Clock("cycles") for a JSON field or a column.'
)


class Series(NamedTuple):
    """For each run in the order taken, the number of its secret and the number of what was seen."""

    observations: Observations
    secret: Ints
    output: Ints
    beside: Ints | None = None
    """For something that is watched: the number of what was observed of the same runs."""

    def rows(self, chosen: slice | Ints) -> "Series":
        """Some of the runs."""
        beside = None if self.beside is None else self.beside[chosen]
        return Series(self.observations, self.secret[chosen], self.output[chosen], beside)

    def is_deterministic(self, secrets: int) -> bool:
        """Whether each secret, with each public input, gave a single output."""
        counts = Counts.of(secrets, self.secret, self.output)
        if not self.observations.public:
            return len(counts.keys) == secrets < counts.runs
        public = (self.observations.values[code][-1] for code in counts.output.tolist())
        return len(counts.keys) == len(set(zip(counts.secret.tolist(), public, strict=True))) < counts.runs

    def most_changes(self) -> int:
        """The most often that the output for one secret, with one public input, differs from the one before."""
        last: dict[Hashable, int] = {}
        changes: Counter[Hashable] = Counter()
        for secret, output in zip(self.secret.tolist(), self.output.tolist(), strict=True):
            key = secret, self.observations.public and self.observations.values[output][-1]
            changes[key] += last.get(key, output) != output
            last[key] = output
        return max(changes.values())


class Origin(NamedTuple):
    """Whose runs they are."""

    subject: Subject
    labels: Sequence[str]
    parts: Mapping[str, Sequence[int]]
    """For each part of the secrets, a number per secret that is equal where their values are."""
    redactor: Redactor
    seed: int | None

    def redacted_subject(self) -> Subject:
        """The subject, with labels in place of any secrets in its command."""
        hide, subject = self.redactor.hide_text, self.subject
        return Subject(subject.kind, hide(subject.name), {hide(name): sha for name, sha in subject.sha256.items()})


class Coverage(NamedTuple):
    """The names of what is watched, ignored, and out of sight for another reason."""

    watched: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    not_observed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sample:
    """All that is known of a set of runs. A verdict is a function of this and of the criteria alone."""

    origin: Origin
    observed: Series
    untimed: Series
    """What guards look at: without time, which always drifts, and with the runs that warmed the target up."""
    coverage: Coverage
    probes: tuple[Guard, ...]
    """The findings of the guards that need runs of their own."""
    watched: Mapping[str, Series] = field(default_factory=dict)
    """Those of the watched things that were not the same in every run."""
    watched_runs: Mapping[str, int] = field(default_factory=dict)
    watched_apart: tuple[Watched, ...] = ()
    """The findings of watches that had runs of their own."""
    stop: Stop = Stop.ALL_RUNS
    ticker: Ticker | None = None
    """It holds the times that are observed or, if none are, those that are watched."""
    excused: frozenset[int] = frozenset()
    """Observations that may hold what a process says as it starts up."""
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    obstacles: tuple[str, ...] = ()
    """Reasons why these runs cannot give a pass, whatever they show."""
    failed_share: float = 0.0
    """Of the runs, how many crashed, raised or timed out."""
    broken: str = ""
    """Why the runs show a broken set-up. That is an error, unless they prove a leak."""

    def adding(
        self,
        *,
        notes: Iterable[str] = (),
        assumptions: Iterable[str] = (),
        obstacles: Iterable[str] = (),
        unseen: Iterable[str] = (),
    ) -> "Sample":
        """The same sample with what its source knows, which is said first."""
        return replace(
            self,
            notes=(*notes, *self.notes),
            assumptions=(*assumptions, *self.assumptions),
            obstacles=(*obstacles, *self.obstacles),
            coverage=self.coverage._replace(not_observed=(*self.coverage.not_observed, *unseen)),
        )

    def not_watching(self, names: Sequence[str]) -> "Sample":
        """The same sample, which says that these things were not looked at, unless they were seen to vary."""
        coverage = self.coverage
        lost = [name for name in coverage.watched if name in names and name not in self.watched]
        kept = tuple(name for name in coverage.watched if name not in lost)
        return replace(
            self,
            coverage=coverage._replace(watched=kept, not_observed=(*coverage.not_observed, *lost)),
            watched_runs={name: runs for name, runs in self.watched_runs.items() if name not in lost},
        )


def with_times(sample: Sample, stopwatch: Stopwatch) -> Sample:
    """The sample with these times as part of what is observed, and with what must be said of them."""
    ticker = stopwatch.ticker
    missing, runs = int(np.isnan(ticker.readings).sum()), len(ticker.readings)
    return replace(
        sample,
        observed=Series(stopwatch.observations, ticker.secret, stopwatch.output),
        ticker=ticker,
        broken=sample.broken or (UNREAD if missing == runs else ""),
    ).adding(
        notes=[f"In {missing:,} of {runs:,} runs the Clock found no number; those are seen whole."] * bool(missing),
    )


def in_rounds(secret: Ints, secrets: int) -> bool:
    """Whether the runs come in rounds that each hold every secret once. The last may be cut short."""
    rounds = secret[: len(secret) - len(secret) % secrets].reshape(-1, secrets)
    return bool((np.sort(rounds, axis=1) == np.arange(secrets)).all())


def dealt(secret: Ints, seed: int | None) -> Ints:
    """An order of the rows, at random, in which every stretch takes about the same share of each secret's."""
    rng, per_secret = np.random.default_rng(seed), np.bincount(secret)
    order = np.argsort(secret, kind="stable").astype(np.int32)
    steps = []
    for pile in np.split(order, np.cumsum(per_secret)[:-1]):
        rng.shuffle(pile)
        rounds = np.arange(len(pile), dtype=np.float32) * np.float32(per_secret.mean() / max(len(pile), 1))
        steps.append((np.log1p(rounds) / np.log(LEAST_STEP)).astype(np.int16))
    return order[np.argsort(np.concatenate(steps), kind="stable")]
