"""People for whom the truth seems to be wrong, although it is right for others.

The right pairs then bear the whole truth out, and the others would count as safe. They show in two ways. They keep no
more edges than chance gives, where everyone else keeps many. Or a value that the others keep exactly, such as the
degree, seems to have been swapped among them. A defence can do either to some people, so they are cleared if the rest
of the release fits their pairs.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from pytest_leakage.attacks.agreement import CLEAR
from pytest_leakage.attacks.columns import Keys
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.matching.learning.mixture import fit_mixture
from pytest_leakage.attacks.risk.assessment import Assessment
from pytest_leakage.attacks.risk.groups import Risks
from pytest_leakage.attacks.risk.target import AttackedRelease
from pytest_leakage.attacks.risk.truth import CHANCE_MARGIN, Pairing
from pytest_leakage.attacks.risk.truth_evidence import fits_of_numbers, is_borne_out, kinds_of

RATES = 0.99 * 2 ** -np.arange(0, 7, 0.25)
"""The shares of their edges that people may keep."""
SPREAD = 9
"""A defence may leave people any of so many neighbouring rates, which span a factor of four."""
SIGNIFICANT = 8.0
"""The log-likelihood, in nats, that people who keep nothing must add."""
FEWEST_COMPARED, NEARLY_AS_WELL, LEAST_CORRELATION = 30, 0.75, 0.3
STRAY = 1e-3
"""No one node counts for more than this likelihood ratio."""
MOST_FITTED = 20_000
SAME_VALUES = 0.95


def doubted_pairs(target: AttackedRelease, outcome: Assessment) -> Risks:
    """For each published node, the chance that the truth names the wrong person for it. NaN if it names none."""
    whole = target.with_public_pairs
    doubt = np.where(target.pairing.truth >= 0, 0, np.nan)
    for nodes in kinds_of(target):
        chances = _keeps_no_edges(whole, nodes)
        if chances.any() and not _fit_as_the_others_do(whole, outcome, nodes, chances):
            doubt[nodes] = chances
        for ours, theirs in _values(whole, outcome):
            swapped = nodes[_are_swapped(ours[nodes], theirs[nodes])]
            if len(swapped) and not is_borne_out(whole, outcome, swapped):
                doubt[swapped] = 1
    return doubt


def _keeps_no_edges(pairing: Pairing, nodes: Positions) -> NDArray[np.float64]:
    """Each node's chance of being among those who share edges only by luck, or zeros if there is no such group."""
    truth, paired = pairing.truth, pairing.truth >= 0
    held = np.zeros(len(pairing.original.ids))
    held[truth[paired]] = 1
    ours, theirs = pairing.published.adjacency @ paired.astype(float), (pairing.original.adjacency @ held)[truth]
    most = np.minimum(ours, theirs)[nodes]
    kept = np.bincount(pairing.shared_edges(truth).ravel(), minlength=len(truth))[nodes]
    # A stranger is linked to the node's neighbours in proportion to its degree and theirs.
    by_luck = theirs * (pairing.published.adjacency @ (theirs * paired)) / max(theirs[paired].sum(), 1)
    luck = np.clip(by_luck[nodes] / np.maximum(most, 1), 1e-6, 0.99)[:, None]
    rates = luck + (1 - luck) * np.append(0, RATES)
    logs = binom.logpmf(kept[:, None], most[:, None], rates)
    likelihoods = np.maximum(np.exp(logs - logs.max(axis=1, keepdims=True)), STRAY)
    sample = likelihoods[:: 1 + len(nodes) // MOST_FITTED]
    spans = [list(range(first, first + SPREAD)) for first in range(1, len(RATES) - SPREAD + 2)]
    without = max(fit_mixture(sample[:, span])[1] for span in spans)
    (weights, gain), columns = max(
        ((fit_mixture(sample[:, [0, *span]]), [0, *span]) for span in spans), key=lambda fit: fit[0][1]
    )
    if gain - without < SIGNIFICANT:
        return np.zeros(len(nodes))
    return np.asarray(weights[0] * likelihoods[:, 0] / (likelihoods[:, columns] @ weights))


def _fit_as_the_others_do(
    pairing: Pairing, outcome: Assessment, nodes: Positions, chances: NDArray[np.float64]
) -> bool:
    """Some of those in most doubt are right all the same, so it is not enough that they fit better than chance."""
    doubted = nodes[np.sort(np.argsort(-chances)[: max(round(chances.sum()), FEWEST_COMPARED)])]
    return any(
        part.deviations > CLEAR and part.correlation > max(NEARLY_AS_WELL * whole.correlation, LEAST_CORRELATION)
        for part, whole in zip(*(fits_of_numbers(pairing, outcome, each) for each in (doubted, nodes)), strict=True)
    )


def _values(pairing: Pairing, outcome: Assessment) -> Iterator[tuple[Keys, Keys]]:
    """For each published node a value, and its source in the node that the truth names."""
    degrees = (np.diff(graph.adjacency.indptr).astype(float) for graph in (pairing.published, pairing.original))
    yield next(degrees), next(degrees)[pairing.truth]
    if pairing.published.node_attributes:
        for link in (link for model in outcome.held_out.models for link in model.node_links):
            yield link.published, np.append(link.original, np.nan)[outcome.held_out.truth]


def _are_swapped(ours: Keys, theirs: Keys) -> NDArray[np.bool_]:
    """Whose values differ, if more are equal than by chance, and those that differ are the same in another order."""
    differ, equal = (ours != theirs) & ~np.isnan(ours + theirs), np.count_nonzero(ours == theirs)
    by_chance = np.count_nonzero(ours == np.random.default_rng(0).permutation(theirs))
    values, codes = np.unique(np.append(ours[differ], theirs[differ]), return_inverse=True)
    same = np.minimum(*(np.bincount(half, minlength=len(values)) for half in np.split(codes, 2))).sum()
    is_kept = equal > by_chance + CHANCE_MARGIN * (by_chance**0.5 + 1)
    return np.asarray(differ & is_kept & (same >= SAME_VALUES * differ.sum()))
