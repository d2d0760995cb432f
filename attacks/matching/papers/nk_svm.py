"""The attack of "Blind De-anonymization Attacks using Social Networks": nK-series, re-ranked by an SVM.

Each round takes the `group_size` unmatched nodes of each graph with the highest diversity + `c` × popularity, ranks
their pairs by the cosine of their nK-series, trains an SVM on the `train_size` best and worst pairs, and re-ranks with
its confidence to the power `alpha`. Rounds end when one matches nobody. Known pairs count as matched before the first.
The defaults are the paper's.

Where this departs from the paper:

- Diversity is the entropy of the L1-normalised vector. As printed, Σ v log v of the L2-normalised vector puts the least
  diverse nodes first.
- Confidence uses the signed distance from the hyperplane. The absolute distance rewards confident non-matches.
- The score is exp(S − 1) × confidence and not S × confidence, as a negative S inverts the order.
- The variance that S divides by is at least 10⁻⁶, as it can be 0.
- A group that is not full, as in a small graph or the last round, trains on proportionally fewer pairs.

What the paper does not state:

- Histograms have four bins for each doubling of degree, and two hops means exactly two. On the paper's graph, coarser
  bins score lower.
- The SVM is linear, on the absolute difference of the two unit vectors.
- Re-ranking "until stable" ends when under 0.1% of the pairs change class, or after five times.
- Pairs that are classed as matches and are each other's best are accepted, with ties at random. That keeps the matching
  one to one.

The paper reports up to ten times the accuracy of Ji's and Nilizadeh's attacks; here it is below both. The likeliest
reason is that matched neighbours decide which nodes are tried next, but never enter a pair's score. The paper gives its
own accuracy on that graph only in plots, which were not available to compare with.
"""

import math

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import LinearSVC

from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.papers.nk_series import degree_bin, diversity, nk_series, popularity
from pytest_leakage.attacks.matching.papers.pairing import PartialMatching, Table, highest, mutual_best, unit_rows
from pytest_leakage.attacks.matching.papers.two_hops import check_walks, degrees
from pytest_leakage.errors import LeakageError

VARIANCE_FLOOR = 1e-6
FEEDBACK_ROUNDS = 5
STABLE = 0.001
"""The classification is stable once fewer than this share of the pairs change class."""
TIE_BREAK = 1e-9


def match(
    problem: Problem, *, c: float = 2, group_size: int = 1000, train_size: int = 1250, alpha: float = 1
) -> Matching:
    """Match group after group until one yields no pair. The defaults are the paper's."""
    if min(group_size, train_size) < 1:
        raise LeakageError("group_size and train_size count nodes and pairs. Make both at least 1.")
    check_walks(problem)
    graphs = problem.published, problem.auxiliary
    bins = 1 + max(int(degree_bin(degrees(graph)).max()) for graph in graphs)
    series = [nk_series(graph, bins) for graph in graphs]
    diversities = [diversity(side) for side in series]
    vectors = [unit_rows(side) for side in series]

    pairing = PartialMatching.of_known(problem)
    while pairing.share_done() < 1:
        left, right = (
            highest(np.flatnonzero(other < 0), diverse + c * popularity(graph, other >= 0), group_size)
            for graph, diverse, other in zip(graphs, diversities, (pairing.partner, pairing.owner), strict=True)
        )
        # A group that is not full trains on proportionally fewer pairs.
        examples = math.ceil(train_size * min(len(left), len(right)) / group_size)
        score, positive, confidence = _rerank(vectors[0][left], vectors[1][right], examples, alpha, problem.rng)
        rows, columns = mutual_best(np.where(positive, score, -np.inf))
        accepted = positive[rows, columns]
        if not accepted.any():
            break
        rows, columns = rows[accepted], columns[accepted]
        pairing.add(left[rows], right[columns], confidence[rows, columns])
        problem.progress(pairing.share_done())
    return pairing.matching()


def stretched_similarity(left: Table, right: Table) -> Table:
    """The paper's S (equation 2) for unit vectors, with a floor under the variance."""
    cosine = (left @ right.T).astype(np.float64)
    best = cosine.max(axis=1, keepdims=True)
    stretched: Table = best - (best - cosine) / np.maximum(cosine.var(axis=1, keepdims=True), VARIANCE_FLOOR)
    return stretched


def _rerank(
    left: Table, right: Table, examples: int, alpha: float, rng: np.random.Generator
) -> tuple[Table, NDArray[np.bool_], Table]:
    """Pseudo relevance feedback (step 7): each pair's score, its class and the SVM's confidence.

    The score is the logarithm of exp(S − 1) × confidence^alpha. S itself can be negative, and multiplying
    it by a confidence would then invert the order.
    """
    shape = len(left), len(right)
    # Without the jitter, a set of identical nodes would yield one mutual best pair a round.
    similarity = stretched_similarity(left, right).ravel() - 1 + TIE_BREAK * rng.random(math.prod(shape))
    gaps = left[:, None] - right[None]
    gaps = np.abs(gaps, out=gaps).reshape(len(similarity), -1)
    examples = min(examples, len(gaps) // 2)
    score, positive, confidence = similarity, np.ones(len(gaps), bool), np.ones(len(gaps), np.float32)
    for _ in range(FEEDBACK_ROUNDS if examples else 0):
        ranked = np.argpartition(score, [examples - 1, len(score) - examples])
        training = np.concatenate([ranked[:examples], ranked[-examples:]])
        svm = LinearSVC(dual=False).fit(gaps[training], np.repeat([0, 1], examples))
        # The distance is signed: its absolute value would reward confident non-matches.
        distance = gaps @ svm.coef_[0].astype(np.float32) + np.float32(svm.intercept_[0])
        confidence = (distance - distance.min()) / max(np.ptp(distance), np.float32(1e-12))
        score = similarity + alpha * np.log(confidence + np.float32(1e-12))
        earlier, positive = positive, distance > 0
        if np.mean(earlier != positive) < STABLE:
            break
    return score.reshape(shape), positive.reshape(shape), confidence.reshape(shape)
