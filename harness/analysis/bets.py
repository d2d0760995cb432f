"""The paired bets of one check: on its times, or on the other numbers that it observes."""

import numpy as np

from pytest_leakage.harness.analysis import pairing
from pytest_leakage.harness.analysis.growing import GrowingArray
from pytest_leakage.harness.analysis.observations import WINDOW, Combinations, Observations
from pytest_leakage.harness.analysis.sample import Series, in_rounds
from pytest_leakage.harness.observers.clock import reading_of
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.paired import MOST_BETTORS, PairedBet
from pytest_leakage.harness.values import Frozen

SUSPICIOUS = 0.25
"""A check that could end goes on while a bet has this share of the evidence that a proof takes."""
OPENING_RUNS = 64
"""They tell which of the observed values are numbers that vary."""
MOST_COLUMNS = 16
MOST_PUBLIC_INPUTS = 16
OPEN_TO_DRIFT = (
    "The rows were recorded one secret after the other, so they are open to drift: a change in the machine over time "
    "would look like a leak, or could hide one. Record the secrets in a random order."
)


class Bet:
    """The paired bet on one number of each run."""

    def __init__(self, secrets: int, risk: float) -> None:
        self._secrets = secrets
        self._bet = PairedBet(secrets, risk)
        self.proven_at: int | None = None
        """After how many runs a dependence was proven."""

    @property
    def evidence(self) -> float:
        """The share of a proof that the bet has."""
        return self._bet.evidence

    @property
    def next_look(self) -> int:
        """How many runs, in whole rounds, complete the next batch."""
        return -(-(self._bet.pairs + self._bet.next_batch) // (self._secrets // 2)) * self._secrets

    def follow(self, secret: Ints, values: Floats, *, to_the_end: bool = False) -> None:
        """Take the whole batches that these runs have gained. They are in rounds."""
        bet, pairs = self._bet, len(secret) // self._secrets * (self._secrets // 2)
        while not self.proven_at and bet.pairs + (1 if to_the_end else bet.next_batch) <= pairs:
            rows = pairing.pairs_in_rounds(self._secrets, bet.pairs, min(bet.pairs + bet.next_batch, pairs))
            self._add(secret, values, rows, int(rows.max()) + 1)

    def finish(self, secret: Ints, values: Floats) -> None:
        """Take all the runs, in whatever order they are. Nothing is bet where drift could pass for a leak."""
        bet, rng = self._bet, np.random.default_rng(0)
        if bet.pairs:
            return self.follow(secret, values, to_the_end=True)
        if is_open_to_drift(secret, values):
            return None
        if pairing.is_grouped(secret) or pairing.is_sorted(secret, values):
            order = rng.permutation(len(secret))
            secret, values = secret[order], values[order]
        elif in_rounds(secret, self._secrets):
            return self.follow(secret, values, to_the_end=True)
        pairs = pairing.pairs_in_blocks(secret, rng)
        while not self.proven_at and bet.pairs < len(pairs):
            rows = pairs[bet.pairs : bet.pairs + bet.next_batch]
            self._add(secret, values, rows, int(rows.max()) + 1)
        return None

    def _add(self, secret: Ints, values: Floats, rows: Ints, runs: int) -> None:
        self._bet.add(self._classes(secret, rows), values[rows])
        self.proven_at = runs if self._bet.proven_at else None

    def _classes(self, secret: Ints, rows: Ints) -> Ints:
        return secret[rows]


class BetByPublicInput(Bet):
    """Each secret is another class for each public input, and only neighbours with the same public input are compared.

    Attributes:
        public: the number of each run's public input. It must be up to date when the bet follows the runs.
    """

    def __init__(self, secrets: int, risk: float) -> None:
        super().__init__(secrets, risk)
        self.public: Ints | None = None
        self._groups = min(max(MOST_BETTORS // secrets, 1), MOST_PUBLIC_INPUTS)
        self._bet = PairedBet(secrets * self._groups, risk)

    def _classes(self, secret: Ints, rows: Ints) -> Ints:
        assert self.public is not None
        public = self.public[rows]
        classes: Ints = (public % self._groups * self._secrets + secret[rows]) * (public[:, :1] == public[:, 1:])
        return classes


def is_open_to_drift(secret: Ints, values: Floats) -> bool:
    """Whether the order of the rows would let drift pass for the difference between the secrets."""
    return pairing.is_grouped(secret) and not pairing.is_beyond_drift(secret, values)


def _number(value: Frozen) -> float | None:
    """A comma is taken to mark decimals. A wrong reading could only weaken a bet."""
    return reading_of(value.replace(",", ".") if isinstance(value, str) else value)


class Numbers:
    """One of the values of each observation, as a number; NaN where it is none."""

    def __init__(self, observations: Observations, position: int) -> None:
        self.name = observations.names[position]
        self._values, self._position = observations.values, position
        self._by_observation, self._by_run = GrowingArray(np.float64), GrowingArray(np.float64)

    def of(self, output: Ints) -> Floats:
        """For each run of a series that only ever grows."""
        new = np.arange(len(self._by_observation), len(self._values))
        if isinstance(self._values, Combinations):
            values = self._values.column(self._position, new)
        else:
            values = [seen[self._position] for seen in self._values[len(self._by_observation) :]]
        self._by_observation.extend(np.array(list(map(_number, values)), np.float64))
        self._by_run.extend(self._by_observation.array[output[len(self._by_run) :]])
        return self._by_run.array


def numbers_in(series: Series) -> list[Numbers]:
    """The time, if one is observed. Otherwise, the values that are mostly numbers, and vary, in the opening runs."""
    observations = series.observations
    if observations.timed:
        return [Numbers(observations, len(observations.names) - 1 - (observations.names[-1] == WINDOW))]
    opening = [observations.values[code] for code in series.output[:OPENING_RUNS].tolist()]
    found = []
    for position in range(len(observations.names) - observations.public):
        numbers = [number for seen in opening if (number := _number(seen[position])) is not None]
        if 2 * len(numbers) > len(opening) and len(set(numbers)) > 1:
            found.append(Numbers(observations, position))
        if len(found) == MOST_COLUMNS:
            break
    return found


class NumberBets:
    """A bet on each number in what is observed. They share `risk` equally; with none to share, nothing is bet."""

    def __init__(self, secrets: int, risk: float) -> None:
        self._secrets, self._risk = secrets, risk
        self._chosen = not risk
        self.placed: dict[Numbers, Bet] = {}

    @property
    def proven(self) -> tuple[Numbers, Bet] | None:
        """The first number that is proven to depend on the secret, with its bet."""
        return next(((numbers, bet) for numbers, bet in self.placed.items() if bet.proven_at), None)

    @property
    def suspicious(self) -> bool:
        """Whether more runs may well give a proof."""
        return any(bet.evidence > SUSPICIOUS for bet in self.placed.values())

    def follow(self, series: Series) -> None:
        """Take the runs so far, which are in rounds."""
        if series.observations.timed or len(series.secret) >= OPENING_RUNS:
            for numbers, bet in self._placed_on(series):
                bet.follow(series.secret, numbers.of(series.output))

    def finish(self, series: Series) -> None:
        """Take all the runs."""
        for numbers, bet in self._placed_on(series):
            bet.finish(series.secret, numbers.of(series.output))

    def _placed_on(self, series: Series) -> list[tuple[Numbers, Bet]]:
        if not self._chosen:
            self._chosen, found = True, numbers_in(series)
            self.placed = {numbers: Bet(self._secrets, self._risk / len(found)) for numbers in found}
        return list(self.placed.items())
