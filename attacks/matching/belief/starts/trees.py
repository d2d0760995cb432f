"""The last resort, for small graphs that look random: compare the trees that surround every pair of nodes.

Such a graph has no hubs and no cliques, and no single feature of a node says much. But two nodes are more
alike if their neighbours are, and so on outwards, and over many steps that faint likeness can compound.
This is belief propagation on all pairs at once. A message for each pair of arcs would not fit in memory, so
there is one for each pair of nodes, and the *echo* of a pair's own message is estimated and taken out.

The table is dense, hence the limits in `looks_random`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaln, logsumexp, softmax

from pytest_leakage.attacks.matching.belief.compiled import Floats
from pytest_leakage.attacks.matching.belief.crew import Crew
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.progress import Progress
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds, mutual_best

MOST_NODES, MOST_ARCS = 5500, 80_000
LEAST_MEAN_DEGREE = 3
DEGREE_DISPERSION = (0.5, 2.0)
"""Variance over mean. It is 1 in a random graph, and 0 in a regular one, whose trees are all alike."""
SURVIVAL = 0.64
"""The share of edges assumed to be in both graphs: about the least at which the method works."""
MOST_STEPS = 40
ENOUGH_MATCHED = 0.05
# These five were fitted on a random graph of 2,000 nodes, to make up for the approximations.
SATURATION = 1.2
GAIN = 1.08
ECHO = 0.91
ECHO_CURVE = 0.15
CROWDING = 0.19
LARGEST_LOG = 20
MOST_SHORTFALL = -0.7
BALANCING_ROUNDS = 2
BLOCK_ROWS = 32
"""The table is worked through in blocks that stay in the processor's cache."""


def looks_random(graph: Network) -> bool:
    mean = float(graph.degree.mean())
    return (
        graph.size <= MOST_NODES
        and len(graph.head) <= MOST_ARCS
        and mean >= LEAST_MEAN_DEGREE
        and DEGREE_DISPERSION[0] <= graph.degree.var() / mean <= DEGREE_DISPERSION[1]
    )


def match_trees(a: Network, b: Network, crew: Crew, progress: Progress) -> Seeds:
    table = _Table(a, b, crew)
    for step in range(MOST_STEPS):
        table.step()
        progress((step + 1) / MOST_STEPS)
        if np.mean(table.ratio.max(axis=1) > b.size / 2) >= ENOUGH_MATCHED:
            break
    return mutual_best(np.asarray(table.ratio / b.size))


class _Table:
    """Every table has a row for each node of `a` and a column for each node of `b`."""

    def __init__(self, a: Network, b: Network, crew: Crew) -> None:
        self.a, self.b, self.crew = a, b, crew
        mean_degree = float(a.degree.mean() + b.degree.mean()) / 2
        self.saturation, self.curve = SATURATION / mean_degree, ECHO_CURVE / mean_degree
        self.echo = ECHO * SURVIVAL / ECHO_CURVE
        self.log_ratio, self.coupling = _by_degrees(a, b, mean_degree)
        self.share_a, self.share_b = ((graph.degree / len(graph.head)).astype(np.float32) for graph in (a, b))
        spans = [slice(row, row + BLOCK_ROWS) for row in range(0, a.size, BLOCK_ROWS)]
        self.blocks = [(rows, a.matrix[rows]) for rows in spans]
        shape = a.size, b.size
        self.ratio: Floats = np.exp(self.log_ratio)[a.degree]
        """The likelihood ratio of each pair. Within a step it also holds the slopes, then the scores."""
        self.message, self.previous, self.own, self.relayed, self.relayed_slope = (
            np.zeros(shape, np.float32) for _ in range(5)
        )
        self.unheard_a, self.unheard_b = np.ones(shape, np.float32), np.ones(shape, np.float32)
        """The factors that take out what a pair heard through its node of `a` or of `b` the step before."""
        self._balance()

    def step(self) -> None:
        self.message, self.previous = self.previous, self.message
        self._each_block(self._send)
        self.message -= np.einsum("i,ij->j", self.share_a, self.message)
        self.message -= np.einsum("ij,j->i", self.message, self.share_b)[:, None]
        self._each_block(self._relay)
        self._each_block(self._receive)
        self._balance()

    def _send(self, rows: slice, _: object) -> None:
        """A message is the ratio, saturated: one pair of neighbours can only say so much."""
        scaled = self.saturation * self.ratio[rows]
        self.message[rows] = np.log1p(scaled) / self.saturation
        self.ratio[rows] /= 1 + scaled

    def _relay(self, rows: slice, neighbours: sp.csr_array) -> None:
        """Sum messages, and their slopes, over the neighbours in one graph at a time."""
        slope_a, slope_b = neighbours @ self.ratio, self._over_b(self.ratio[rows])
        slope, message_b = self._over_b(slope_a), self._over_b(self.message[rows])
        quiet_a, quiet_b = slope_a * self.unheard_b[rows], slope_b * self.unheard_a[rows]
        heard_a = np.asarray(neighbours @ self.message - self.echo * (slope_a - quiet_a))
        heard_b = np.asarray(message_b - self.echo * (slope_b - quiet_b), np.float32)
        self.unheard_a[rows] = np.exp(-self.curve * heard_a)
        self.unheard_b[rows] = np.exp(-self.curve * heard_b)
        self.relayed[rows] = np.add(message_b, self._crowding(heard_b))
        self.relayed_slope[rows] = quiet_b
        self.own[rows] = self._over_b(self._crowding(heard_a)) - self.echo * slope
        # A pair's own last message is in both `unheard` factors, so one copy is put back.
        self.previous[rows] = self._over_b(quiet_a) / slope * np.exp(self.curve * self.previous[rows])

    def _receive(self, rows: slice, neighbours: sp.csr_array) -> None:
        total = self.own[rows] + neighbours @ self.relayed
        total += self.echo * self.previous[rows] * (neighbours @ self.relayed_slope)
        degree = self.a.degree[rows]
        self.ratio[rows] = np.exp(
            np.clip(self.log_ratio[degree] + self.coupling[degree] * total, -LARGEST_LOG, LARGEST_LOG)
        )

    def _crowding(self, heard: Floats) -> Floats:
        """One node's neighbour can match only one neighbour of the other, so their sum saturates too."""
        return np.asarray(
            CROWDING * (np.log1p(np.maximum(self.saturation * heard, MOST_SHORTFALL)) / self.saturation - heard)
        )

    def _balance(self) -> None:
        """Scale rows and columns until the ratio averages one over the ends of random arcs."""
        columns = np.ones(self.b.size, np.float32)
        for _ in range(BALANCING_ROUNDS):
            rows = 1 / np.einsum("ij,j->i", self.ratio, columns * self.share_b)
            columns = 1 / np.einsum("i,ij->j", rows * self.share_a, self.ratio)
        self.ratio *= rows[:, None]
        self.ratio *= columns

    def _over_b(self, block: Floats) -> Floats:
        return np.ascontiguousarray((self.b.matrix @ block.T).T)

    def _each_block(self, job: Callable[[slice, sp.csr_array], None]) -> None:
        def work(share: int) -> None:
            for block in self.blocks[share :: self.crew.size]:
                job(*block)

        self.crew.run([partial(work, share) for share in range(self.crew.size)])


def _by_degrees(a: Network, b: Network, mean_degree: float) -> tuple[Floats, Floats]:
    """A row for each degree in `a`: the log ratio from degrees alone, and the weight of one message.

    Both sum over how many edges the pair has in common, leaving out the edge that the message will leave by.
    """
    left, right, common = np.ogrid[-1 : a.degree.max(), -1 : b.degree.max(), : a.degree.max()]
    left, right = np.maximum(left, 0), np.maximum(right, 0)
    ways = gammaln(left + 1) + gammaln(right + 1) - gammaln(common + 1)
    ways = ways - gammaln(np.maximum(left - common + 1, 0)) - gammaln(np.maximum(right - common + 1, 0))
    terms = ways + common * np.log(SURVIVAL / mean_degree) + (left + right - 2 * common) * np.log(1 - SURVIVAL)
    log_ratio = logsumexp(terms, axis=2) + SURVIVAL * mean_degree
    coupling = GAIN * (softmax(terms, axis=2) * common / np.maximum(left * right, 1)).sum(axis=2)
    return np.ascontiguousarray(log_ratio[:, b.degree], np.float32), np.ascontiguousarray(
        coupling[:, b.degree], np.float32
    )
