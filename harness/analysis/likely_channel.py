"""The channel that probably gave some counts. Frequencies will not do, as their noise looks like a leak."""

import math

import numpy as np

from pytest_leakage.harness.analysis.groups import symbols_for
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Counts
from pytest_leakage.harness.stats.estimators import Estimator

MAX_CELLS = 2_000_000
"""Beyond this, neighbouring outputs among the rarest share a column."""
SCALE = 1e9
BLENDS = 7
RARE_RUNS = 8
PAIRED_SECRETS = 256
RATIO_LEVELS = 128
ANGLES = 512
MOST_RUNS = 2**40
MOST_LUCK = 2
GROUPS_A_SECRET = 100, 20_000
"""The fewest simulated groups that show what a group leaks, and the most that are worth simulating."""
GROUP_CELLS = 4_000_000


class LikelyChannel:
    def __init__(self, counts: Counts, estimator: Estimator, least: float, most: float) -> None:
        """Its leak, `nats`, is kept from `least` to `most`."""
        self.counts = counts
        self._metric = estimator
        table, self._merged = _dense(counts)
        self.matrix = _denoised(table)
        own = self._leak(self.matrix)
        self.nats = min(max(own, least), most)
        if not math.isclose(own, self.nats, rel_tol=0.01):
            raw = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
            self.matrix = self._blended(raw if own < self.nats else self.matrix.mean(axis=0), rising=own < self.nats)
        # Chao's estimate of the outputs that were never seen, and Good and Turing's of their share.
        once, twice = counts.outputs_seen(1), counts.outputs_seen(2)
        self._unseen = once * (once - 1) / (2 * twice + 2)
        self._unseen_share = once / counts.runs

    def draw(self, rounds: int, rng: np.random.Generator) -> Counts:
        return _counts(rng.multinomial(rounds, _rows(self.matrix)))

    def in_groups(self, repeats: int, rng: np.random.Generator) -> "LikelyChannel | None":
        """The channel from a secret to the symbol of so many of its runs; None if it is too large to simulate."""
        secrets, outputs = self.matrix.shape
        groups = min(GROUP_CELLS // (secrets * max(outputs, secrets)), GROUPS_A_SECRET[1])
        if groups < GROUPS_A_SECRET[0]:
            return None
        matrix = _rows(self.matrix)
        logs = np.log(matrix + 1 / self.counts.runs / outputs).T
        symbols = np.concatenate([symbols_for(rng.multinomial(repeats, row, groups) @ logs) for row in matrix])
        return LikelyChannel(Counts.of(secrets, np.arange(secrets).repeat(groups), symbols), self._metric, 0, math.inf)

    def observed(self, rounds: int, tolerance: float, rng: np.random.Generator) -> float:
        """The leak that the frequencies of so many rounds would show, noise and all."""
        secrets, outputs = self.matrix.shape
        wanted = outputs + self._merged + self._unseen
        width = int(min(wanted, max(outputs, MAX_CELLS // 8 // secrets)))
        matrix = _rows(self.matrix)
        if width > outputs:
            # Seen outputs keep their chances but for the share of the unseen, which comes off the rarest.
            mean = matrix.mean(axis=0)
            rare = np.exp(-mean * self.counts.runs)
            kept = (1 - rare * self._unseen_share / max(mean @ rare, 1e-300)).clip(0.001, 1)
            spare = 1 - matrix @ kept
            matrix = np.hstack(
                [matrix * kept, np.outer(spare.clip(0), np.full(width - outputs, 1 / (width - outputs)))]
            )
        # Noise depends on the runs for each output, so fewer columns stand in for all with fewer rounds.
        rounds = max(1, round(rounds * width / int(wanted)))
        return self._metric.observed(_counts(rng.multinomial(rounds, _rows(matrix))), tolerance)

    @property
    def noise(self) -> float:
        """About twice the standard error of `nats`, times the runs. Pearson's statistic is twice runs times nats."""
        secrets, outputs = self.matrix.shape
        cells = min((secrets - 1) * (outputs + self._merged + self._unseen), secrets * self.counts.runs)
        # Runs whose output is one of a kind are judged by those that did meet another.
        unmet = self.counts.outputs_seen(1) ** 2 / (self.counts.runs - outputs - self._merged + 1)
        return math.sqrt(2 * cells + 2 * unmet + 8 * self.counts.runs * self.nats)

    def runs_to_tell_apart(self, error: float, unevenness: float) -> int | None:
        """The fewest runs after which the best guess between the two most different secrets errs no more often.

        Of many secrets some look more exposed by luck. As far as their `unevenness` is luck, a typical one is taken.
        """
        # Cells that were seen once suggest others that were not seen yet, and would make any guess less sure.
        unseen = min(int(np.count_nonzero(self.counts.count == 1)), len(self.matrix)) / self.counts.runs
        roots = np.sqrt(_rows(self.matrix + unseen * self.matrix.mean(axis=0)))
        order = np.argsort(roots @ roots.mean(axis=0), kind="stable")
        odd = order[:PAIRED_SECRETS]
        overlap = roots[odd] @ roots.T
        first, second = np.unravel_index(overlap.argmin(), overlap.shape)
        fewest = runs_to_tell_apart(roots[odd[first]] ** 2, roots[second] ** 2, error)
        if fewest is None or len(roots) == 2:
            return fewest
        # Secrets may fall into groups that look alike, so the partner comes from the farther half.
        middle = roots[order[len(order) // 2]]
        partner = np.argsort(roots @ middle, kind="stable")[(len(order) - 1) // 4]
        typical = min(runs_to_tell_apart(middle**2, roots[partner] ** 2, error) or MOST_RUNS, MOST_LUCK * fewest)
        return round(float(fewest**unevenness * typical ** (1 - unevenness)))

    def _leak(self, matrix: Floats) -> float:
        return self._metric.observed(_counts(np.rint(_rows(matrix) * SCALE).astype(np.int64)), 1e-5)

    def _blended(self, other: Floats, *, rising: bool) -> Floats:
        share, step = 0.5, 0.25
        for _ in range(BLENDS):
            too_little = self._leak(self.matrix + share * (other - self.matrix)) < self.nats
            share, step = share + (step if too_little == rising else -step), step / 2
        return self.matrix + share * (other - self.matrix)


def runs_to_tell_apart(first: Floats, second: Floats, error: float) -> int | None:
    """The same for two known distributions.

    After n runs the best guess errs with chance ½ Σ min(P, Q) = ½ Σ √(PQ)·exp(−|L|/2), where L is the log likelihood
    ratio of all n. By Fourier's transform of exp(−|L|/2) that is half the mean, over angles u from 0 to π/2, of
    the real part of φ(tan(u)/2)^n, where φ(ω) = Σ √(pq)·exp(iω·ln(p/q)) is over single outputs.
    """
    both = (first > 0) & (second > 0)
    weights, ratios = np.sqrt(first * second)[both], np.log(first[both] / second[both])
    if len(ratios) > RATIO_LEVELS:
        level = np.unique(np.rint(ratios / (np.ptp(ratios) + 1e-12) * RATIO_LEVELS), return_inverse=True)[1]
        weights, ratios = (
            np.bincount(level, weights),
            np.bincount(level, weights * ratios) / np.bincount(level, weights),
        )
    transform = np.exp(0.5j * np.outer(np.tan((np.arange(ANGLES) + 0.5) * np.pi / 2 / ANGLES), ratios)) @ weights

    def enough(runs: int) -> bool:
        return bool(np.mean(transform**runs).real / 2 <= error)

    low, high = 0, 1
    while not enough(high):
        if high > MOST_RUNS:
            return None
        low, high = high, 2 * high
    while high > low + 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _dense(counts: Counts) -> tuple[Floats, int]:
    """The counts as a matrix, and how many columns were saved to make it fit."""
    order = np.argsort(-counts.per_output, kind="stable")[: np.count_nonzero(counts.per_output)]
    width = min(len(order), max(2, MAX_CELLS // counts.secrets))
    column = np.zeros(len(counts.per_output), np.int64)
    rank = np.arange(len(order))
    whole = width // 2
    column[order] = np.where(rank < whole, rank, whole + (rank - whole) * (width - whole) // (len(order) - whole))
    table = np.bincount(counts.secret * width + column[counts.output], counts.count, counts.secrets * width)
    return table.reshape(-1, width).astype(np.float64), len(order) - width


def _denoised(table: Floats) -> Floats:
    """Cells that stand out are kept. The others move toward their column's mean, by the share that is chance."""
    runs = table.sum(axis=1, keepdims=True)
    frequency = table / np.maximum(runs, 1)
    mean = table.sum(axis=0) / runs.sum()

    def divergence(seen: Floats, expected: Floats) -> Floats:
        return seen * np.log(np.maximum(seen, 1e-300) / np.maximum(expected, 1e-300))

    surprise = runs * (divergence(frequency, mean) + divergence(1 - frequency, 1 - mean))
    plain = surprise < math.log(table.size) + 1
    counted = (runs * plain).sum(axis=0)
    base = (table * plain).sum(axis=0) / np.maximum(counted, 1)
    pearson = (plain * runs * (frequency - base) ** 2 / np.maximum(base, 1e-300)).sum(axis=0)
    freedom = np.maximum(plain.sum(axis=0) - 1, 0) * (1 - base) * (base > 0) * (1 + 1 / runs.sum())
    totals, trust = (table * plain).sum(axis=0), 0.0
    telling = totals > 1
    excess, pairs = (pearson - freedom)[telling], totals[telling] - 1
    if excess.sum() > 2 * math.sqrt(2) * max(math.sqrt(freedom[telling] @ (pairs / (pairs + 1))) - 1, 0):
        # The first run of an output shows nothing, and is taken to be like the later runs of other rare outputs.
        rare = pairs < RARE_RUNS
        first_runs = (rare.sum() + np.sum(totals == 1)) * max(excess[rare].sum(), 0) / (pairs[rare].sum() + RARE_RUNS)
        trust = math.sqrt(min(1, (excess.sum() + first_runs) / pearson.sum()))
    return _rows(np.where(plain, base + trust * (frequency - base), frequency))


def _rows(matrix: Floats) -> Floats:
    return matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-300)  # type: ignore[no-any-return]


def _counts(table: np.typing.NDArray[np.int64]) -> Counts:
    flat = table.T.ravel()
    keys = np.flatnonzero(flat)
    return Counts(len(table), keys, flat[keys])
