"""From runs to a sample: numbering what is observed and what is watched of each."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.growing import GrowingArray
from pytest_leakage.harness.analysis.health import Health
from pytest_leakage.harness.analysis.observations import PUBLIC, Numbering, Observations
from pytest_leakage.harness.analysis.readings import ClockReadings
from pytest_leakage.harness.analysis.row_numbering import RowNumbering
from pytest_leakage.harness.analysis.sample import UNREAD, Coverage, Origin, Sample, Series, with_times
from pytest_leakage.harness.analysis.side_record import SideRecord
from pytest_leakage.harness.analysis.stopwatch import Stopwatch, Ticker
from pytest_leakage.harness.observers.channels import Whole
from pytest_leakage.harness.observers.clock import clock_among
from pytest_leakage.harness.observers.view import TIME, View, joined
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.hints import ranks_differ
from pytest_leakage.harness.targets.base import UNTIMED
from pytest_leakage.harness.targets.function.array_runs import ArrayRuns
from pytest_leakage.harness.targets.run import RETURNED, Ending, Run
from pytest_leakage.harness.values import Frozen, size_of
from pytest_leakage.reports.results.leakage import TOGETHER, Guard
from pytest_leakage.reports.text.numbers import percent

MAX_BYTES = 2**30
"""For the distinct observations of one check."""
OBSERVED = 2**32 - 1
"""The bits of a run's number that say what was observed. The higher ones say what was watched."""
MAX_WATCHED_BYTES = 2**28
WATCHED_RUNS = 100_000
WATCHED_ROUNDS = 100
WATCHED_RUNS_OF_PAIRS = 5_000_000
"""A rare log line or slow run breaks a claim of (ε, δ), though it leaks next to no bits."""
WATCHED_RESOLUTION = 1e-3
WATCHED_AS = {TIME: "time in ticks of 1 ms"}
REMEMBERED_RUNS = 2**17
REMEMBERED_BYTES = 1536
MEASURED_MASKS = 64
LEAST_READINGS = 4096


class Recorder(dict[Run, int]):
    """As a dict, it remembers the numbers of runs that it has seen, which spares observing them again."""

    def __init__(
        self,
        view: View,
        secrets: int,
        *,
        public: bool = False,
        warm_up: int = 0,
        expect: Callable[[Any], Any] | None = None,
        in_rounds: bool = True,
        pairs: int = 0,
    ) -> None:
        """The first `warm_up` runs go to the guards alone. Only the first runs are watched, if they are `in_rounds`.

        A round runs every secret or, if there are `pairs` of secrets, the two of one pair.
        """
        self.view = view
        self.secrets = secrets
        self.bytes = 0
        self.health = Health(view, secrets, expect)
        self.with_stderr: set[int] = set()
        """Observations of a persistent process's replies that came with stderr, which may be its start-up."""
        self._round_runs = 2 if pairs else secrets
        most_runs = max(WATCHED_RUNS * (pairs or 1), WATCHED_ROUNDS * secrets, WATCHED_RUNS_OF_PAIRS * bool(pairs))
        self._most_runs = most_runs if in_rounds else math.inf
        self._most_bytes = MAX_WATCHED_BYTES if in_rounds else math.inf
        self._warm_up = warm_up
        self._remembers = not view.has_functions and expect is None
        whole = [(type(one), name) for name, one in view.observers.items()] == [(Whole, RETURNED)]
        self._sees_rows = whole and expect is None
        self._numbers = RowNumbering() if view.traits.batched else Numbering()
        self._side_numbers = Numbering()
        self._side_bytes = self._measured = 0
        position, clock = clock_among(view.observers) or (0, None)
        if clock and view.time:
            raise LeakageError("observe= names both time and a Clock. Keep one, and check the other apart.")
        self._readings = ClockReadings(position, self._numbers.listed) if clock else None
        untimed = self._readings.rests if self._readings else self._numbers
        self._observations = Observations((*view.observers, *([PUBLIC] if public else [])), untimed.listed, public)
        self._secret, self._output = GrowingArray(np.int16), GrowingArray(np.int32)
        time = view.time or clock
        self._stopwatch = Stopwatch(time, self._observations, self._round_runs if in_rounds else None) if time else None
        self._ticker = Ticker(WATCHED_RESOLUTION)
        self._sides = {
            name: SideRecord(WATCHED_AS.get(name, name), self._observations)
            for name in (*view.watched, *[TOGETHER] * (len(view.sides) > 1))
        }
        self._blanked = np.zeros((len(view.masks), 2), np.int64)

    @property
    def runs(self) -> int:
        """How many runs count."""
        return max(len(self._secret) - self._warm_up, 0)

    @property
    def ticker(self) -> Ticker | None:
        """It holds the times so far, if they are observed: those that we took, or those that a `Clock` read."""
        return self._stopwatch.ticker if self._stopwatch else None

    @property
    def variety(self) -> int:
        """Grows whenever something new is observed or watched, apart from time."""
        return len(self._numbers) + len(self._side_numbers)

    def add(self, secret: Ints, runs: Iterable[Run], public: Sequence[Frozen] | None, nanoseconds: list[int]) -> None:
        """Take whole rounds. `nanoseconds` is read after the runs, and emptied."""
        packed = self.numbered(runs, public)
        self.add_numbered(secret, packed, np.array(nanoseconds, np.int64))
        nanoseconds.clear()

    def numbered(self, runs: Iterable[Run], public: Sequence[Frozen] | None = None) -> Ints:
        """For each run, the number of its observation plus 2**32 times the number of what is watched in it."""
        if public is not None:
            return np.fromiter(map(self._number, runs, public), np.int64)
        if self._sees_rows and isinstance(runs, ArrayRuns) and isinstance(self._numbers, RowNumbering):
            sides, known = self._number(runs.first()) & ~OBSERVED, len(self._numbers)
            numbers = self._numbers.of_rows(runs)
            self.bytes += (len(self._numbers) - known) * (130 + runs.rows.itemsize)
            return numbers | sides
        return np.fromiter(map(self.__getitem__ if self._remembers else self._number, runs), np.int64)

    def apart_from_time(self, packed: Ints) -> Ints:
        """The numbers that these runs' observations have in `untimed`."""
        return self._readings.split(packed & OBSERVED)[0] if self._readings else packed & OBSERVED

    def parts(self, packed: int) -> tuple[Frozen, ...]:
        """What was observed and watched in the run with this number."""
        return (*self._numbers.listed[packed & OBSERVED], *self._side_numbers.listed[packed >> 32])

    def add_numbered(self, secret: Ints, packed: Ints, nanoseconds: Ints) -> None:
        """`add`, for runs that are numbered already. Without times, `nanoseconds` is empty."""
        counted = slice(max(self._warm_up - len(self._secret), 0), None)
        output: Ints = (packed & OBSERVED).astype(np.int32)
        output, readings = self._readings.split(output) if self._readings else (output, nanoseconds)
        self.health.runs += len(secret)
        self._secret.extend(secret)
        self._output.extend(output)
        secret, output, nanoseconds = secret[counted], output[counted], nanoseconds[counted]
        may_watch = self._side_bytes < self._most_bytes
        if self._stopwatch:
            self._stopwatch.add(secret, output, readings[counted])
        for name, side in self._sides.items():
            room = int(min(self._most_runs - len(side), len(secret)))
            if name == TIME and len(nanoseconds) and room > 0:
                rows = np.flatnonzero(_in_timed_rounds(nanoseconds, self._round_runs))[:room]
                side.add(secret[rows], self._ticker.ticks(secret[rows], nanoseconds[rows]), output[rows])
            elif name != TIME and room > 0 and may_watch:
                side.add(secret[:room], packed[counted][:room] >> 32, output[:room])

    def observed(self) -> Series:
        """The runs that count, so far."""
        counted = self.untimed().rows(slice(self._warm_up, None))
        return (
            Series(self._stopwatch.observations, counted.secret, self._stopwatch.output) if self._stopwatch else counted
        )

    def untimed(self) -> Series:
        """All runs so far, without their times."""
        return Series(self._observations, self._secret.array, self._output.array)

    def watched(self) -> dict[str, Series]:
        """Those of the watched things that have not been the same in every run."""
        found: dict[str, Series] = {}
        for name, side in self._sides.items():
            worth_a_look = name != TOGETHER or len(found.keys() - {TIME}) > 1
            if worth_a_look and (name == TIME or len(self._side_numbers) > 1):
                found |= {name: series} if (series := side.series(partial(self._side_value, name))) else {}
        return found

    def _side_value(self, name: str, code: int) -> Frozen:
        if name == TIME:
            return code
        values = self._side_numbers.listed[code]
        return joined(list(values)) if name == TOGETHER else values[self.view.sides.index(name)]

    def times_differ(self, secret: Ints, nanoseconds: Ints) -> bool:
        """Whether watched time would seem to depend on the secret, were these rounds added."""
        if TIME not in self._sides:
            return False
        timed, ticker = _in_timed_rounds(nanoseconds, self._round_runs), copy.deepcopy(self._ticker)
        earlier, ticks = self._sides[TIME].runs, ticker.ticks(secret[timed], nanoseconds[timed])
        return ranks_differ(self.secrets, np.append(earlier[0], secret[timed]), np.append(earlier[1], ticks))

    def can_watch_more(self, name: str) -> bool:
        """Whether further runs would be added to a watch."""
        return len(self._sides[name]) < self._most_runs and (name == TIME or self._side_bytes < self._most_bytes)

    def sample(self, origin: Origin, probes: Iterable[Guard]) -> Sample:
        """The runs so far, with the findings of the guards that had runs of their own."""
        view, notes, assumptions = self.view, self.health.notes(), []
        notes += self.mask_notes()
        if view.time:
            assumptions.append("Times were taken on this machine, after warm-up runs that are not counted.")
        if self._observations.public:
            assumptions.append("The observer knows the public input; leakage is the average over its values.")
        watched = tuple(name for name in view.watched if len(self._sides[name]))
        unseen = [name for name in view.watched if name not in watched]
        left_out = view.not_observed(processes=self.health.processes, responses=self.health.responses)
        sample = Sample(
            origin=origin,
            observed=self.observed(),
            untimed=self.untimed(),
            coverage=Coverage(watched, view.ignored, (*left_out, *unseen)),
            probes=tuple(probes),
            watched=self.watched(),
            watched_runs={name: len(self._sides[name]) for name in watched},
            ticker=self._ticker,
            notes=tuple(notes),
            assumptions=tuple(assumptions),
            failed_share=self.health.failures / max(self.health.runs, 1),
            broken=self.health.problem(self._numbers.listed),
            excused=frozenset(self._readings.rests_of(self.with_stderr) if self._readings else self.with_stderr),
        )
        return with_times(sample, self._stopwatch) if self._stopwatch else sample

    def broken(self) -> str:
        """Why the runs so far show a target that does not work, or that reports no time; or nothing."""
        unread = self._readings and self.ticker and np.isnan(self.ticker.readings[:LEAST_READINGS]).all()
        return self.health.failing() or (UNREAD if unread else "")

    def mask_notes(self) -> list[str]:
        """How much each mask blanked, on the first distinct outputs."""
        shares = zip(self.view.masks, self._blanked.tolist(), strict=True)
        return [
            f"The mask blanked {percent(n / max(whole, 1))} of the text: {mask.hidden}." for mask, (n, whole) in shares
        ]

    def __missing__(self, run: Run) -> int:
        failures = self.health.failures
        number = self._number(run)
        if self.health.failures == failures and len(self) < REMEMBERED_RUNS and size_of(run[2]) <= REMEMBERED_BYTES:
            self[run] = number
        return number

    def _number(self, run: Run, *public: Frozen) -> int:
        self.health.note(run)
        observation, sides = self.view.split(run)
        known, known_sides = len(self._numbers), len(self._side_numbers)
        number = self._numbers[observation + public]
        if number == known:
            self.bytes += 100 + size_of(observation + public)
            if run[0] is Ending.REPLIED and run.stderr:
                self.with_stderr.add(number)
        if self.view.masks and self._measured < MEASURED_MASKS:
            self._measured += 1
            self._blanked += [mask.share_blanked(run) for mask in self.view.masks]
        if len(self._secret) >= self._most_runs + self._warm_up or self._side_bytes >= self._most_bytes:
            return number
        side = self._side_numbers[sides]
        if side == known_sides:
            self._side_bytes += 100 + size_of(sides)
        return number | side << 32


def _in_timed_rounds(nanoseconds: Ints, secrets: int) -> Any:
    """Which runs belong to a round of which every run has a time."""
    timed = nanoseconds != UNTIMED
    if timed.all() or not timed.any():
        return timed
    padded = np.resize(np.append(timed, np.ones(secrets, bool)), (math.ceil(len(timed) / secrets), secrets))
    return padded.all(axis=1).repeat(secrets)[: len(timed)]
