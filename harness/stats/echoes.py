"""A statistic for the shuffle guard that looks at every distance back, and so finds late replies and short cycles."""

from collections.abc import Callable

import numpy as np

from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints

FARTHEST = 256
LEAST_RUNS, RUNS_A_SECRET = 4096, 64
"""Of a longer test only so many of the last runs are read, which keeps 8,000 shuffles affordable."""
SECRET_SCORES, OUTPUT_SCORES = 4, 2


def loudest_echo(secret: Ints, output: Ints) -> Callable[[Ints], float]:
    """For any shuffle of these outputs: how well, at the best distance, an earlier run predicts a later one's output.

    Secrets and outputs have no order, so each gets a few random scores, and the scores are correlated. They are the
    same for every shuffle. An output is scored alone, as a late reply needs, and with its secret, as a pad does.
    """
    secrets, outputs, rng = int(secret.max()) + 1, int(output.max()) + 1, np.random.default_rng(len(secret))
    cells, cell = np.unique(secret * outputs + output, return_inverse=True)
    alone, paired = rng.normal(size=(outputs, OUTPUT_SCORES)), rng.normal(size=(len(cells), OUTPUT_SCORES))
    scores = _standardised(np.hstack([alone[output], paired[cell]]), secret)
    by_cell = np.zeros((len(scores), len(cells)))
    by_cell[:, cell] = scores

    read = slice(-max(LEAST_RUNS, RUNS_A_SECRET * secrets), None)
    runs = len(secret[read])
    farthest = min(FARTHEST, runs // 2)
    size = -(-(runs + farthest) // FARTHEST) * FARTHEST  # With room, so that the end does not wrap round.
    secret_scores = _standardised(rng.normal(size=(secrets, SECRET_SCORES))[secret], np.zeros_like(secret))
    secret_spectra = np.fft.rfft(secret_scores[:, read], size)

    def statistic(shuffled: Ints) -> float:
        later = np.fft.rfft(by_cell[:, np.searchsorted(cells, secret[read] * outputs + shuffled[read])], size)
        earlier = np.vstack([secret_spectra, later]).conj()
        sums = np.fft.irfft(later[:, None] * earlier, size)[..., 1 : farthest + 1]
        return float((sums**2).sum(axis=(0, 1)).max(initial=0)) / runs

    return statistic


def _standardised(columns: Floats, group: Ints) -> Floats:
    """Uncorrelated rows that say as much as these columns, each with variance 1, and mean 0 in every group."""
    means = np.array([np.bincount(group, column) for column in columns.T]) / np.maximum(np.bincount(group), 1)
    _, spread, rows = np.linalg.svd(columns.T - means[:, group], full_matrices=False)
    return rows[spread > 1e-6] * np.sqrt(len(group))  # type: ignore[no-any-return]
