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
from scipy.special import gammaln, logsumexp, softmax

from pytest_leakage.attacks.compiled import Floats, Ints, kernel
from pytest_leakage.attacks.matching.belief.network import Network
from pytest_leakage.attacks.matching.belief.progress import Progress
from pytest_leakage.attacks.matching.belief.starts.seeds import Seeds, mutual_best
from pytest_leakage.attacks.matching.belief.starts.sums import LANES, over_columns, over_rows
from pytest_leakage.attacks.matching.belief.threads import Threads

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


def looks_random(graph: Network) -> bool:
    mean = float(graph.degree.mean())
    return (
        graph.size <= MOST_NODES
        and len(graph.head) <= MOST_ARCS
        and mean >= LEAST_MEAN_DEGREE
        and DEGREE_DISPERSION[0] <= graph.degree.var() / mean <= DEGREE_DISPERSION[1]
    )


def match_trees(a: Network, b: Network, threads: Threads, progress: Progress) -> Seeds:
    table = _TreeTables(a, b, threads)
    for step in range(MOST_STEPS):
        table.step()
        progress((step + 1) / MOST_STEPS)
        if np.mean(table.ratio.max(axis=1) > b.size / 2) >= ENOUGH_MATCHED:
            break
    return mutual_best(np.asarray(table.ratio / b.size))


class _TreeTables:
    """Every table has a row for each node of `a` and a column for each node of `b`."""

    def __init__(self, a: Network, b: Network, threads: Threads) -> None:
        self.a, self.b, self.threads = a, b, threads
        mean_degree = float(a.degree.mean() + b.degree.mean()) / 2
        self.saturation, self.curve = SATURATION / mean_degree, ECHO_CURVE / mean_degree
        self.echo = ECHO * SURVIVAL / ECHO_CURVE
        self.log_ratio, self.coupling = _by_degrees(a, b, mean_degree)
        self.share_a, self.share_b = ((graph.degree / len(graph.head)).astype(np.float32) for graph in (a, b))
        self.blocks = [slice(row, row + LANES) for row in range(0, a.size, LANES)]
        """The table is worked through in blocks that stay in the processor's cache."""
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

    def _send(self, rows: slice) -> None:
        """A message is the ratio, saturated: one pair of neighbours can only say so much."""
        scaled = self.saturation * self.ratio[rows]
        np.divide(np.log1p(scaled), self.saturation, out=self.message[rows])
        self.ratio[rows] /= 1 + scaled

    def _relay(self, rows: slice) -> None:
        """Sum messages, and their slopes, over the neighbours in one graph at a time."""
        over_a, over_b = partial(over_rows, self.a, rows), partial(over_columns, self.b)
        slope_a, slope_b = over_a(self.ratio), over_b(self.ratio[rows])
        quiet_a = slope_a * self.unheard_b[rows]
        quiet_b = np.multiply(slope_b, self.unheard_a[rows], out=self.relayed_slope[rows])
        message_b = over_b(self.message[rows])
        np.add(message_b, self._hear(message_b, slope_b, quiet_b, self.unheard_b[rows]), out=self.relayed[rows])
        crowding_a = self._hear(over_a(self.message), slope_a, quiet_a, self.unheard_a[rows])
        slope = over_b(slope_a)
        np.subtract(over_b(crowding_a), self.echo * slope, out=self.own[rows])
        # A pair's own last message is in both `unheard` factors, so one copy is put back.
        np.multiply(over_b(quiet_a) / slope, np.exp(self.curve * self.previous[rows]), out=self.previous[rows])

    def _hear(self, message: Floats, slope: Floats, quiet: Floats, unheard: Floats) -> Floats:
        """Renew `unheard` from what is heard through one graph, and return the correction for crowding.

        One node's neighbour can match only one neighbour of the other, so their sum saturates too.
        """
        heard, saturated = np.empty_like(message), np.empty_like(message)
        _less_echo(message, slope, quiet, np.float32(self.echo), np.float32(self.saturation), heard, saturated)
        np.exp(-self.curve * heard, out=unheard)
        _crowding(heard, np.float32(self.saturation), np.log1p(saturated, out=saturated))
        return saturated

    def _receive(self, rows: slice) -> None:
        relayed, slope = over_rows(self.a, rows, self.relayed), over_rows(self.a, rows, self.relayed_slope)
        degree = self.a.degree[rows]
        _score(
            degree,
            self.log_ratio,
            self.coupling,
            self.own[rows],
            self.previous[rows],
            np.float32(self.echo),
            slope,
            relayed,
        )
        np.exp(relayed, out=self.ratio[rows])

    def _balance(self) -> None:
        """Scale rows and columns until the ratio averages one over the ends of random arcs."""
        columns = np.ones(self.b.size, np.float32)
        for _ in range(BALANCING_ROUNDS):
            rows = 1 / np.einsum("ij,j->i", self.ratio, columns * self.share_b)
            columns = 1 / np.einsum("i,ij->j", rows * self.share_a, self.ratio)
        self.ratio *= rows[:, None]
        self.ratio *= columns

    def _each_block(self, job: Callable[[slice], None]) -> None:
        def work(share: int) -> None:
            for rows in self.blocks[share :: self.threads.size]:
                job(rows)

        self.threads.run([partial(work, share) for share in range(self.threads.size)])


@kernel
def _less_echo(
    message: Floats,
    slope: Floats,
    quiet: Floats,
    echo: np.float32,
    saturation: np.float32,
    heard: Floats,
    scaled: Floats,
) -> None:
    """Fill in `heard`, the message less the pair's own echo, and `scaled`, the same in units of the saturation."""
    for row in range(heard.shape[0]):
        for column in range(heard.shape[1]):
            value = message[row, column] - echo * (slope[row, column] - quiet[row, column])
            heard[row, column], scaled[row, column] = value, max(saturation * value, np.float32(MOST_SHORTFALL))


@kernel
def _crowding(heard: Floats, saturation: np.float32, saturated: Floats) -> None:
    """Turn `saturated` into the correction for crowding: a share of how far it falls short of what was heard."""
    for row in range(heard.shape[0]):
        for column in range(heard.shape[1]):
            saturated[row, column] = np.float32(CROWDING) * (saturated[row, column] / saturation - heard[row, column])


@kernel
def _score(
    degree: Ints,
    log_ratio: Floats,
    coupling: Floats,
    own: Floats,
    previous: Floats,
    echo: np.float32,
    slope: Floats,
    relayed: Floats,
) -> None:
    """Turn `relayed` into each pair's new log ratio."""
    for row in range(len(degree)):
        prior, weight = log_ratio[degree[row]], coupling[degree[row]]
        for column in range(len(prior)):
            total = own[row, column] + relayed[row, column] + echo * previous[row, column] * slope[row, column]
            score = prior[column] + weight[column] * total
            relayed[row, column] = min(max(score, np.float32(-LARGEST_LOG)), np.float32(LARGEST_LOG))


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
