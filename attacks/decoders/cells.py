"""Which cells of a table of counts depend on the secret, when most are alike for all secrets.

A cell is one secret and one value at one position. Of the `total` runs that had the value there, `count` were of that
secret. In a small share of the cells the odds of the secret are tilted by a factor; the share and the factor are
fitted to all cells together, so many faint cells count as much as a few clear ones.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.decoders.symbols import Ints
from pytest_leakage.attacks.decoders.table import Floats

FACTORS = np.array([1.04, 1.12, 1.35, 2, 5, 300])
LEAST_LOG_SHARE = -18.0
BISECTIONS = 8
SUREST = 200.0
EXACT_TOTAL = 40


class Cells(NamedTuple):
    count: Ints  # type: ignore[assignment]
    total: Ints
    odds: Floats
    """The secret's share of all runs."""
    runs: int

    def log_ratios(self, factors: Floats) -> tuple[Floats, Floats]:
        """For each factor and cell: the log likelihood ratio against no tilt, and the secret's tilted share."""
        # Each secret has a fixed number of runs, so a common value varies less between them than coin tosses would.
        stretch = (self.runs - 1) / np.maximum(self.runs - self.total, 1)
        total = self.total * stretch
        count = (self.odds * total + (self.count - self.odds * self.total) * stretch).clip(0, total)
        scale = 1 + self.odds * (factors[:, None] - 1)
        ratios = count * np.log(factors)[:, None] - total * np.log(scale)
        return ratios.clip(-SUREST, SUREST), self.odds * factors[:, None] / scale

    def null_means(self, factors: Floats) -> Floats:
        """What each likelihood ratio averages if no cell is tilted: nearly 1, but millions of cells show the rest."""
        small = np.flatnonzero(self.total <= EXACT_TOTAL)
        own = np.rint(self.odds[small] * self.runs).astype(np.int64)
        keys, place = np.unique(own * (EXACT_TOTAL + 1) + self.total[small], return_inverse=True)
        own, total = np.divmod(keys, EXACT_TOTAL + 1)
        rest = self.runs - own
        row, count = np.nonzero(np.arange(EXACT_TOTAL + 1) <= np.minimum(own, total)[:, None])
        row, count = np.compress(total[row] - count <= rest[row], [row, count], axis=1)
        own, total, rest = own[row], total[row], rest[row]
        factorial = np.append(0, np.log(np.arange(1, self.runs + 1)).cumsum())

        def ways(items: Ints | int, taken: Ints) -> Floats:
            return factorial[items] - factorial[taken] - factorial[items - taken]  # type: ignore[no-any-return]

        chance = ways(own, count) + ways(rest, total - count) - ways(self.runs, total)
        terms = np.exp(Cells(count, total, own / self.runs, self.runs).log_ratios(factors)[0] + chance)
        means = np.ones((len(factors), len(self.total)))
        means[:, small] = np.array([np.bincount(row, term) for term in terms])[:, place]
        return means


@dataclass(frozen=True)
class Tilt:
    evidence: float
    """The log likelihood ratio against "no cell is tilted"."""
    share: float
    factors: tuple[float, ...]

    def weights(self, cells: Cells) -> Floats:
        """For each cell, the log of how much likelier its value makes its secret."""
        ratios, tilted = cells.log_ratios(np.array(self.factors))
        chances = np.exp(ratios) * self.share / len(self.factors)
        expected = (1 - self.share) * cells.odds + (chances * tilted).sum(axis=0)
        return np.log(expected / (1 - self.share + chances.sum(axis=0)) / cells.odds)  # type: ignore[no-any-return]


def fit_tilt(cells: Cells, times: Ints | Floats, secrets: int) -> Tilt:
    """The likeliest tilt. Each cell stands for so many `times` as many."""
    both = np.concatenate([FACTORS, 1 / FACTORS])
    up, down = np.split(np.exp(cells.log_ratios(both)[0]) / cells.null_means(both), 2)
    choices: list[tuple[float, ...]] = [(factor, 1 / factor) for factor in FACTORS]
    gains = (up + down) / 2 - 1
    if secrets > 2:
        choices += [(factor,) for factor in (*FACTORS, *(1 / FACTORS))]
        gains = np.vstack([gains, up - 1, down - 1])
    hopeful = np.flatnonzero(gains @ times > 0)
    if not len(hopeful):
        return Tilt(0.0, 0.0, (1.0,))
    gains, step = gains[hopeful], LEAST_LOG_SHARE / -2
    log_share = np.full(len(gains), -step)
    for _ in range(BISECTIONS):
        step /= 2
        log_share += step * np.sign(gains / (1 + np.exp(log_share)[:, None] * gains) @ times)
    # The cells of one value add up to its total, so one secret's cell says nothing new.
    evidence = np.log1p(np.exp(log_share)[:, None] * gains) @ times * (1 - 1 / secrets)
    best = int(evidence.argmax())
    return Tilt(float(evidence[best]), float(np.exp(log_share[best])), choices[hopeful[best]])
