"""How the two graphs differ, learned from the pairs matched so far, as weights for the evidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.compiled import Doubles, Floats, Ints, kernel
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.overlap import KEPT, LOST, arc_fates

TRIANGLE_CLASSES, DEGREE_CLASSES = 4, 8
CLASS_PRIOR_EDGES = 20
"""A class of edges starts with this many that survive at the overall rate."""
LOWEST_SURVIVAL, HIGHEST_SURVIVAL = 0.02, 0.95
EDGE_TRUST = 0.9
CLIQUE_DISCOUNT = 0.37
"""The edges of a clique come and go together, so an edge in t triangles counts (1 + t) ** -this."""
RARITY_POWER = 0.4
"""Chance links two nodes in proportion to the product of their degrees, which is believed to this power."""
DEGREE_FREEDOM = 6
"""Of the Student t on the gap between the square roots of two degrees."""
FIRST_DEGREE_VARIANCE, LOWEST_DEGREE_VARIANCE = 0.3, 0.02

Classes = NDArray[np.uint8]
"""A class for each arc. There are TRIANGLE_CLASSES × DEGREE_CLASSES² of them, which just fits."""


class Weights(NamedTuple):
    survival: Floats
    """For each arc of `a`, the chance that `b` has it too."""
    trust: Floats
    """For each arc of `a`, the power to which its evidence is raised."""
    rarity: Floats
    """For each arc of `b`, how much likelier it is between true partners than by chance."""
    degree_fit: Floats
    """Log-likelihood ratios for (level in `a`, level in `b`). A level is a distinct degree."""
    level_a: Ints
    level_b: Ints


class NoiseModel:
    def __init__(self, a: Network, b: Network) -> None:
        self.a, self.b = a, b
        self.classes_a, self.classes_b = _edge_classes(a), _edge_classes(b)
        self.trust = (EDGE_TRUST * (1 + a.triangles) ** -CLIQUE_DISCOUNT).astype(np.float32)
        product = b.degree[b.tail].astype(np.float32) * b.degree[b.head].astype(np.float32)
        typical = np.exp(np.log(product).mean())
        self.rarity = len(b.head) / typical * (typical / product) ** RARITY_POWER
        self.degrees_a, level_a, self.count_a = np.unique(a.degree, return_inverse=True, return_counts=True)
        self.degrees_b, level_b, self.count_b = np.unique(b.degree, return_inverse=True, return_counts=True)
        self.levels = level_a.astype(np.int32), level_b.astype(np.int32)
        self._fitted = np.empty(len(a.head), np.float32), np.empty(len(b.head), np.float32)

    def fit(self, nodes: Ints, partners: Ints) -> Weights:
        """The weights last until the next fit, which reuses their memory."""
        survival_a, rarity = self._fitted
        _look_up(_survival(self.a, self.b, self.classes_a, nodes, partners), self.classes_a, survival_a)
        _look_up(_survival(self.b, self.a, self.classes_b, partners, nodes), self.classes_b, rarity)
        mean_survival = rarity.mean()
        rarity *= self.rarity
        rarity /= mean_survival
        return Weights(survival_a, self.trust, rarity, self._degree_fit(nodes, partners), *self.levels)

    def _degree_fit(self, nodes: Ints, partners: Ints) -> Floats:
        scale, variance = np.sqrt(self.b.degree.mean() / self.a.degree.mean()), FIRST_DEGREE_VARIANCE
        if len(nodes):
            left, right = _root(self.a.degree[nodes]), _root(self.b.degree[partners])
            scale = right.sum() / left.sum()
            variance = max(float(np.mean((scale * left - right) ** 2)), LOWEST_DEGREE_VARIANCE)
        gap = scale * _root(self.degrees_a)[:, None] - _root(self.degrees_b)
        density = (1 + gap**2 / (DEGREE_FREEDOM * variance)) ** (-(DEGREE_FREEDOM + 1) / 2)
        by_row = np.average(density, axis=1, weights=self.count_b)
        by_column = np.average(density, axis=0, weights=self.count_a)
        return np.asarray(np.log(density / np.sqrt(np.outer(by_row, by_column))), np.float32)


def _root(degree: Ints) -> Doubles:
    return np.asarray(np.sqrt(degree + 3 / 8))


def _edge_classes(graph: Network) -> Classes:
    """Random edges close few triangles and join small nodes, so those two traits foretell survival."""

    def octave(counts: NDArray[np.number], classes: int) -> Classes:
        return np.asarray(np.log2(np.clip(counts, 1, 2 ** (classes - 1))), np.uint8)

    size = octave(graph.degree, DEGREE_CLASSES)
    ends = size[graph.tail], size[graph.head]
    closure = octave(graph.triangles + 1, TRIANGLE_CLASSES)
    return np.asarray((closure * DEGREE_CLASSES + np.minimum(*ends)) * DEGREE_CLASSES + np.maximum(*ends))


def _survival(graph: Network, other: Network, classes: Classes, nodes: Ints, partners: Ints) -> Floats:
    """For each class, the share of its edges between matched nodes that the other graph has too."""
    partner = np.full(graph.size, -1, np.int32)
    partner[nodes] = partners
    tally = np.zeros((TRIANGLE_CLASSES * DEGREE_CLASSES**2, 3), np.int64)
    _tally(classes, arc_fates(graph, other, partner), tally)
    kept, tested = tally[:, KEPT] / 2, (tally[:, KEPT] + tally[:, LOST]) / 2
    overall = (kept.sum() + CLASS_PRIOR_EDGES / 2) / (tested.sum() + CLASS_PRIOR_EDGES)
    rates = (kept + CLASS_PRIOR_EDGES * overall) / (tested + CLASS_PRIOR_EDGES)
    return np.asarray(np.clip(rates, LOWEST_SURVIVAL, HIGHEST_SURVIVAL), np.float32)


@kernel
def _look_up(rates: Floats, classes: Classes, out: Floats) -> None:
    for arc in range(len(classes)):
        out[arc] = rates[classes[arc]]


@kernel
def _tally(classes: Classes, fates: NDArray[np.int8], tally: NDArray[np.int64]) -> None:
    for arc in range(len(classes)):
        tally[classes[arc], fates[arc]] += 1
