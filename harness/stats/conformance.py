"""Whether counts of outputs fit a model, and how far from it the truth can be. Proofs: docs/methods/designs.md.

`counts` and `model` have a row for each secret and a column for each output. `model` is 0 in the columns of
outputs that it does not know.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, bdtrc, gammaln, logsumexp, rel_entr

Counts = NDArray[np.int64]
Matrix = NDArray[np.float64]

# How tightly an alternative hugs the model, in runs of the secret: from wildly off to barely off.
CONCENTRATIONS = 2.0 ** np.arange(-3, 9)


def mismatch_p_value(counts: Counts, model: Matrix) -> float:
    """At most alpha with probability at most alpha, for any number of runs, when the model is true."""
    if counts[model == 0].any():
        return 0.0
    return min(1.0, 2 * _one_cell_p_value(counts, model), 2 * _spread_p_value(counts, model))


def _one_cell_p_value(counts: Counts, model: Matrix) -> float:
    """Exact binomial tails, for a mismatch that sits in one output of one secret."""
    secret, output = np.nonzero(model)
    seen, runs, chance = counts[secret, output], counts.sum(axis=1)[secret], model[secret, output]
    smallest_tail = min(bdtr(seen, runs, chance).min(), bdtrc(seen - 1, runs, chance).min())
    return float(2 * len(seen) * smallest_tail)


def _spread_p_value(counts: Counts, model: Matrix) -> float:
    """One over a likelihood ratio, for a mismatch that is spread thinly over many outputs."""
    secret, output = np.nonzero(counts)
    seen, runs, chance = counts[secret, output], counts.sum(axis=1), model[secret, output]
    log_ratios = []
    for concentration in CONCENTRATIONS:
        # The alternative draws each row from a Dirichlet distribution whose mean is the model's row.
        total = concentration * runs
        weight = total[secret] * chance
        cells = gammaln(weight + seen) - gammaln(weight) - seen * np.log(chance)
        log_ratios.append(np.bincount(secret, cells) + gammaln(total) - gammaln(total + runs))
    one_secret_off = logsumexp(log_ratios, b=1 / np.size(log_ratios))
    all_secrets_off = logsumexp(np.sum(log_ratios, axis=1), b=1 / len(log_ratios))
    return math.exp(-max(0.0, np.logaddexp(one_secret_off, all_secrets_off) - math.log(2)))


def distance_limit(counts: Counts, model: Matrix, alpha: float) -> float:
    """An upper limit on the worst secret's total variation distance, wrong with chance at most alpha."""
    runs = counts.sum(axis=1)
    seen = np.abs(counts / runs[:, None] - model).sum(axis=1) / 2
    return min(1.0, float((seen + _margin(alpha) / np.sqrt(runs)).max()))


def runs_to_certify(model: Matrix, tolerance: float, alpha: float) -> int:
    """Runs of each secret after which, but for alpha, a true model is shown to be within tolerance."""
    noise = float(np.sqrt(model * (1 - model)).sum(axis=1).max()) / 2
    return math.ceil(((noise + _margin(alpha / len(model)) + _margin(alpha)) / tolerance) ** 2)


def _margin(alpha: float) -> float:
    return math.sqrt(math.log(1 / alpha) / 2)


def worst_cells(counts: Counts, model: Matrix, limit: int) -> list[tuple[int, int]]:
    """The (secret, output) pairs whose counts chance explains least. Impossible outputs come first."""
    runs = counts.sum(axis=1, keepdims=True)
    share = counts / runs
    surprise = runs * (rel_entr(share, model) + rel_entr(1 - share, 1 - model))
    order = np.lexsort((abs(share - model).ravel(), (model == 0).ravel() & (counts > 0).ravel(), surprise.ravel()))
    cells = [divmod(int(cell), counts.shape[1]) for cell in order[::-1][:limit]]
    return [cell for cell in cells if surprise[cell] > 0]
