"""The constants of the general upper limit: proven by interval arithmetic, then tried on whole channels."""

import math
from pathlib import Path

import numpy as np
import pytest
from flint import arb
from lemma_certificate import HEAVIEST, Surplus, holds
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

from pytest_leakage.harness.stats.upper import CAPACITY_LINES


@pytest.mark.parametrize("line", CAPACITY_LINES)
def test_the_lemma_is_proven_and_would_not_be_for_a_larger_constant(line):
    assert holds(line)
    assert not holds(line._replace(g=1.02 * line.g))


def test_the_certificate_covers_every_prior_that_the_proof_needs():
    assert 1 - 1 / arb(1).exp() < HEAVIEST


@pytest.mark.parametrize("line", CAPACITY_LINES)
def test_the_bound_on_a_box_is_below_the_values_in_it(line):
    surplus, rng = Surplus(line), np.random.default_rng(0)
    for _ in range(200):
        low, prior = rng.choice([0, rng.uniform(0.9, 1.1), rng.exponential(2)]), rng.uniform(0.01, HEAVIEST)
        high = low + 10 ** rng.uniform(-3, 0)
        ratio, lighter = np.linspace(low, high, 9) + 1e-300, prior * rng.choice([1, rng.uniform(0.1, 1)])
        t = ratio - 1
        gain = -ratio * np.expm1(-line.theta * lighter * np.log1p(line.beta * t)) / lighter
        psi = gain - line.theta * line.beta * t - line.g * (ratio * np.log(ratio) - t)
        least = float(surplus.least_over_t_squared(arb(low), arb(high), arb(prior)))
        assert np.all(least * t**2 <= psi + 1e-12)


@pytest.mark.parametrize("line", CAPACITY_LINES[::2])
@pytest.mark.parametrize("secrets", [2, 3, 6])
def test_a_search_for_the_worst_output_comes_close_to_the_constant_and_stays_above(line, secrets):
    def largest_constant(logits):
        prior, posterior = softmax(logits.reshape(2, secrets), axis=1)
        prior = capped(prior)
        ratio = posterior / prior
        gain = -ratio @ np.expm1(-line.theta * prior * np.log1p(line.beta * (ratio - 1)))
        # The small terms keep the search away from an output that tells nothing, where rounding would decide.
        return (gain + 1e-9 * line.theta) / (xlogy(posterior, ratio).sum() + 1e-9)

    starts = np.random.default_rng(0).normal(size=(4, 2 * secrets))
    least = min(minimize(largest_constant, start, bounds=[(-12, 12)] * len(start)).fun for start in starts)
    assert line.g <= least <= 1.02 * line.g


def test_the_manual_shows_the_constants_that_are_proven():
    manual = (Path(__file__).parents[2] / "docs/methods/leakage.md").read_text(encoding="utf-8")
    for name, row in zip(("θ", "β", "g", "weight"), zip(*CAPACITY_LINES, strict=True), strict=True):
        assert f"| {name} | {' | '.join(map(str, row))} |" in manual


def random_channels(secrets, count):
    """Each with a prior, from far apart to nearly alike, and with outputs that some secrets all but never give."""
    rng = np.random.default_rng(secrets)
    for _ in range(count):
        apart = 10 ** rng.uniform(-1.5, 0) if rng.random() < 0.7 else 1
        matrix = apart * rng.dirichlet(np.full(3, rng.choice([0.05, 1])), secrets) + (1 - apart) * rng.dirichlet(
            [1] * 3
        )
        yield matrix + 1e-30, rng.dirichlet(np.full(secrets, rng.choice([0.5, 5])))


def information(matrix, prior):
    return prior @ (matrix * np.log(matrix / (prior @ matrix))).sum(axis=1)


def capped(prior):
    heaviest = prior.argmax()
    share = min(prior[heaviest], 1 - 1 / math.e)
    return np.where(np.arange(len(prior)) == heaviest, share, prior * (1 - share) / (1 - prior[heaviest]))


@pytest.mark.parametrize("secrets", [2, 3, 8])
def test_capping_a_prior_loses_no_information(secrets):
    for matrix, prior in random_channels(secrets, 1000):
        assert information(matrix, capped(prior)) >= information(matrix, prior) - 1e-12


@pytest.mark.parametrize("secrets", [2, 3, 8])
def test_no_line_expects_to_gain_in_a_round(secrets):
    for matrix, prior in random_channels(secrets, 500):
        prior = capped(prior)
        for theta, beta, g, _ in CAPACITY_LINES:
            guess = 1 + beta * (matrix / (prior @ matrix) - 1)
            expected = (matrix * guess ** (-theta * prior[:, None])).sum(axis=1).prod()
            assert expected * math.exp(g * information(matrix, prior)) <= 1 + 1e-12
