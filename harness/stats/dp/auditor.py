"""The audit of one claim of (ε, δ) over several pairs of inputs."""

from collections.abc import Sequence

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.dp.learning import Learner
from pytest_leakage.harness.stats.dp.outputs import Outputs, RunStore, joined
from pytest_leakage.harness.stats.dp.passing import OutputCounts
from pytest_leakage.harness.stats.dp.refuting import Claims
from pytest_leakage.harness.stats.dp.staking import plan, promise
from pytest_leakage.harness.stats.dp.witness import Witness, find_witness

LARGEST_EPSILON = 100
LARGEST_BATCH = 25_000
FIRST_BATCH = 3
GROWTH = 0.15
"""A batch adds this part to the rounds of its pair."""
LARGEST_GROWTH = 0.5
"""The same, while the pair shows too little promise for a verdict to be near."""
GROWTH_NEAR_A_FAIL = 0.05
BATCH_NEAR_A_PASS = 4000
EVEN_SHARE = 0.06
"""This part of the rounds is spread evenly over the pairs, so that a rare leak is found on a pair that looks dull."""
LEAD = 0.5
"""A pair whose rounds times promise is above this may take half of all runs, whatever a pass still needs."""
WORTH_READING = 0.3
"""A pair learns from other pairs' runs of its inputs once they would cut its variance by this part."""
MOMENTS = 32
"""Wealth is looked at so often within a batch."""


class Auditor:
    """Says which pair of inputs to run next, and keeps both confidence limits.

    It draws no random numbers, so the same batches give the same result. The limits hold for batches of any pair
    and size, as long as both are chosen before the batch is seen.

    Args:
        pairs: The neighbours, as numbers of inputs. An input has the same number in every pair.
        epsilon: The claimed ε.
        delta: The claimed δ.
        lower_risk: The chance allowed of ever refuting a claim that is true.
        upper_risk: The chance allowed of an upper limit on δ ever being too low.
        tolerance: How far above `delta` the upper limit may be for a pass, or None if no pass is sought.
        low_bits: Whether to bet on the lowest set bit of floats.
    """

    def __init__(
        self,
        pairs: Sequence[tuple[int, int]],
        epsilon: float,
        delta: float = 0.0,
        *,
        lower_risk: float = 0.005,
        upper_risk: float = 0.005,
        tolerance: float | None = None,
        low_bits: bool = True,
    ) -> None:
        _check_claim(pairs, epsilon, delta, tolerance)
        self.epsilon, self.delta, self.tolerance = epsilon, delta, tolerance
        self._upper_risk = upper_risk
        self._claims = Claims(epsilon, delta, lower_risk, len(pairs))
        stores = {number: RunStore() for pair in pairs for number in pair}
        self._learners = [Learner((stores[first], stores[second]), low_bits) for first, second in pairs]
        self._counts = [OutputCounts() for _ in pairs]
        self._promise = np.zeros(len(pairs))
        self._gains = np.zeros(len(pairs))
        self._uppers: dict[int, float] = {}

    @property
    def rounds(self) -> list[int]:
        """The rounds of each pair so far. A round is one run of either input."""
        return [learner.rounds for learner in self._learners]

    @property
    def runs(self) -> int:
        """All runs so far."""
        return 2 * sum(self.rounds)

    @property
    def refuted(self) -> bool:
        """Whether the claim has been proved false."""
        return bool(self._claims.refuted[0])

    @property
    def evidence(self) -> float:
        """How far the bets have got toward refuting the claim, from 0 to 1."""
        return self._claims.evidence

    @property
    def epsilon_lower(self) -> float:
        """The lower limit on the least ε that holds with the claimed δ."""
        return self._claims.epsilon_lower

    @property
    def within_tolerance(self) -> bool:
        """Whether the upper limit of every pair is at most the claimed δ plus the tolerance."""
        return self.tolerance is not None and self._unproved_pair() is None

    def next_batch(self) -> tuple[int, int]:
        """The pair to run next, by its place in the list, and for how many rounds. Fewer will do."""
        rounds = self.rounds
        pair = int(np.argmin(rounds))
        if rounds[pair] >= max(FIRST_BATCH, EVEN_SHARE * sum(rounds) / len(rounds)):
            pair = int(np.argmax(self._promise))
            is_lead = rounds[pair] * self._promise[pair] > LEAD and rounds[pair] < sum(rounds) / 2
            unproved = None if self.refuted or is_lead else self._unproved_pair()
            if unproved is not None and rounds[unproved] < rounds[pair] / 2:
                pair = unproved
        return pair, self._batch_size(pair)

    def add(self, pair: int, first: Outputs, second: Outputs) -> None:
        """Take fresh runs of the first and the second input of a pair, equally many of each."""
        if len(first) != len(second) or not len(first):
            raise LeakageError(f"A batch needs equally many runs of both inputs, not {len(first)} and {len(second)}.")
        for start in range(0, len(first), LARGEST_BATCH):
            self._add(pair, (first[start : start + LARGEST_BATCH], second[start : start + LARGEST_BATCH]))

    def delta_uppers(self, epsilon: float | None = None) -> list[float]:
        """For each pair, the upper limit on its δ at this ε, which is by default the claim's."""
        if epsilon is None:
            return [self._upper(pair) for pair in range(len(self._counts))]
        return [counts.delta_upper(epsilon, self._upper_risk) for counts in self._counts]

    def delta_upper(self, epsilon: float | None = None) -> float:
        """The upper limit on the least δ that holds on every pair with this ε, which is by default the claim's."""
        return max(self.delta_uppers(epsilon))

    def upper_curve(self) -> list[tuple[float, float]]:
        """Points (ε, upper limit on δ) from 0 to beyond the claim. The confidence is for each point by itself."""
        end = min(LARGEST_EPSILON, max(2 * self.epsilon, 1.5 * self.epsilon_lower) or 1.0)
        return [
            (epsilon, self.delta_upper(epsilon))
            for epsilon in sorted({*np.linspace(0, end, 41).tolist(), self.epsilon})
        ]

    def refuted_points(self) -> list[tuple[float, float]]:
        """Claims (ε, δ) that are proved false, and with them all that are no larger in either number.

        The confidence is for each point by itself.
        """
        points = [(self.epsilon_lower, self.delta)] if self.refuted or self.epsilon_lower else []
        if self._claims.delta_lower > self.delta:
            points.insert(0, (self.epsilon, self._claims.delta_lower))
        return points

    def witness(self, pair: int | None = None) -> Witness | None:
        """The event that shows best that the claim is false. Until that is proved, it is only a lead.

        It is sought in `pair`, or by default in the pair whose bets have gained most.
        """
        if pair is None:
            pair = int(np.argmax(self._gains if self._gains.max() > 0 else self._promise))
        learner = self._learners[pair]
        return find_witness(pair, learner, self.epsilon, self.delta) if learner.rounds else None

    def _batch_size(self, pair: int) -> int:
        """Batches are large to save time, and small where a verdict may be near."""
        rounds = self._learners[pair].rounds
        if not rounds:
            return FIRST_BATCH
        growth = max(GROWTH, LARGEST_GROWTH - 10 * rounds * self._promise[pair])
        if self.evidence > 0.5:
            growth = LARGEST_GROWTH if self.refuted else GROWTH_NEAR_A_FAIL
        near_a_pass = self.tolerance and 1 < (self._uppers.get(pair, 1) - self.delta) / self.tolerance < 1.3
        return min(BATCH_NEAR_A_PASS if near_a_pass else LARGEST_BATCH, 1 + int(growth * rounds))

    def _add(self, pair: int, batch: tuple[Outputs, Outputs]) -> None:
        learner, rounds = self._learners[pair], len(batch[0])
        batch = joined(batch[:1]), joined(batch[1:])
        self._claims.pay_in(self.runs + 2 * rounds)
        # The bets are settled before anything learns from the batch.
        hits = self._bet(pair, batch)
        stored = [store.add(side) for store, side in zip(learner.stores, batch, strict=True)]
        learner.record(hits, rounds, stored)
        self._counts[pair].add(batch[0].codes, batch[1].codes)
        self._uppers.pop(pair, None)
        aim = max(self.epsilon, self.epsilon_lower)
        for number, other in enumerate(self._learners):
            shares_input = other.stores[0] in learner.stores or other.stores[1] in learner.stores
            if other is learner or (shares_input and other.rounds and other.unread > WORTH_READING):
                self._promise[number] = promise(other.update(max(aim, 0.01)), aim, self.delta)

    def _bet(self, pair: int, batch: tuple[Outputs, Outputs]) -> Floats | None:
        """Bet on a batch with what was known before it, and give each event's hits under either input."""
        learner, claims = self._learners[pair], self._claims
        if learner.beliefs is None:
            return None
        (first, rounds), (second, _) = (learner.running_hits(side, MOMENTS) for side in batch)
        hits = np.stack([first, second], axis=1)
        standing = np.flatnonzero(~claims.refuted)
        # Only the claim under test is looked at within the batch, as it decides when to stop.
        for chosen, moments in ((standing[standing == 0], slice(None)), (standing[standing > 0], slice(-1, None))):
            if made := plan(learner.beliefs, chosen, claims.epsilon, claims.delta):
                sides = (hits[moments, side, made.event] for side in (made.side, 1 - made.side))
                path = made.bets.gain(next(sides), next(sides), rounds[moments, None, None])
                claims.settle(pair, made.claims, path)
                if made.claims[0] == 0:
                    self._gains[pair] = max(0.0, self._gains[pair] + (path.max() if self.refuted else path[-1, 0]))
        return np.asarray(hits[-1])

    def _upper(self, pair: int) -> float:
        if pair not in self._uppers:
            self._uppers[pair] = self._counts[pair].delta_upper(self.epsilon, self._upper_risk)
        return self._uppers[pair]

    def _unproved_pair(self) -> int | None:
        """The pair with the fewest rounds among those whose upper limit is not yet within the tolerance."""
        if self.tolerance is None:
            return None
        by_rounds = np.argsort(self.rounds, kind="stable").tolist()
        return next((pair for pair in by_rounds if self._upper(pair) > self.delta + self.tolerance), None)


def _check_claim(pairs: Sequence[tuple[int, int]], epsilon: float, delta: float, tolerance: float | None) -> None:
    if not pairs:
        raise LeakageError("An audit needs at least one pair of neighbouring inputs.")
    if any(first == second for first, second in pairs):
        raise LeakageError("The two inputs of a pair must differ.")
    if not 0 <= epsilon <= LARGEST_EPSILON:
        raise LeakageError(f"epsilon must be a number from 0 to {LARGEST_EPSILON}, not {epsilon!r}.")
    if not 0 <= delta < 1:
        raise LeakageError(f"delta must be at least 0 and below 1, not {delta!r}.")
    if tolerance is not None and not 0 <= tolerance < 1:
        raise LeakageError(f"tolerance must be at least 0 and below 1, not {tolerance!r}.")
