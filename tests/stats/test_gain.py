"""g-leakage: exact values against closed forms and enumeration, both limits, and bad input."""

import itertools
import math

import calibration
import channels
import numpy as np
import pytest

from pytest_leakage import LeakageError, min_entropy_leakage
from pytest_leakage.harness.metrics import Gain
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Counts
from pytest_leakage.harness.stats.decoder import Decoder
from pytest_leakage.harness.stats.strays import Strays

UNEVEN = [[3, 0, 1], [0, 2, 1], [1, 1, 2]], [0.5, 0.3, 0.2]


@pytest.mark.parametrize("seed", range(5))
def test_the_exact_value_is_that_of_the_best_of_all_strategies(seed):
    rng = np.random.default_rng(seed)
    gains, prior, channel = rng.random((3, 4)), rng.dirichlet(np.ones(4)), rng.dirichlet(np.full(5, 0.3), 4)
    best = max(
        sum(prior[s] * channel[s, o] * gains[strategy[o], s] for s in range(4) for o in range(5))
        for strategy in itertools.product(range(3), repeat=5)
    )
    assert Gain(gains, prior).exact(channel)[0] == pytest.approx(math.log2(best / (gains @ prior).max()), abs=1e-12)
    assert Gain(np.eye(4)).exact(channel)[0] == pytest.approx(min_entropy_leakage(channel))


@pytest.mark.parametrize(("chance", "bits"), [(0.3, 0), (0.2, 0), (0.1, math.log2(0.9 / 0.8))])
def test_an_output_leaks_only_once_it_can_overturn_the_prior(chance, bits):
    assert Gain(np.eye(2), [0.8, 0.2]).exact(channels.flip(chance))[0] == pytest.approx(bits, abs=1e-12)


def test_the_ceiling_is_the_leakage_of_the_secret_itself():
    assert Gain(*UNEVEN).ceiling(3) / BIT == pytest.approx(math.log2((1.5 + 0.6 + 0.4) / (1.5 + 0.2)))


@pytest.mark.parametrize("secrets", [(0, 1, 2), (0, 0, 1, 2), (1, 2, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_no_bet_gains_on_average_at_the_true_leakage(secrets, seed):
    rng, gain = np.random.default_rng(seed), Gain(*UNEVEN)
    channel, earlier = rng.dirichlet(np.full(3, 0.4), 3), np.tile(np.arange(3), 200)
    decoder = Decoder(Counts.of(3, earlier, channels.draw(channel, earlier, rng)))
    truth, mean = gain.exact(channel)[0] * BIT, 0.0
    for outputs in itertools.product(range(3), repeat=len(secrets)):
        estimator = gain.estimator(3, 0.5, 1 / math.e)
        estimator.bet(decoder, Counts.of(3, np.array(secrets), np.array(outputs)))
        mean += channel[secrets, outputs].prod() * math.exp(estimator.evidence(truth))
    assert mean <= 1 + 1e-9
    assert mean > 0.9 or 0 not in secrets


@pytest.mark.parametrize("rounds", [3, 12, 40])
@pytest.mark.parametrize("channel", [[[1, 0], [0.7, 0.3]], [[0.7, 0.3], [1, 0]], [[0.8, 0.2], [0.3, 0.7]]])
def test_the_upper_limit_is_seldom_too_low_by_enumeration(channel, rounds):
    from scipy.stats import binom

    gain, risk, wrong = Gain([[1, 0.2], [0.1, 3]], [0.75, 0.25]), 0.3, 0.0
    estimator, truth = gain.estimator(2, risk, risk), gain.exact(channel)[0] * BIT
    chances = [binom.pmf(np.arange(rounds + 1), rounds, row[1]) for row in channel]
    for ones in itertools.product(range(rounds + 1), repeat=2):
        output = np.concatenate([np.arange(rounds) < count for count in ones]).astype(int)
        observed = estimator.observed(Counts.of(2, np.arange(2).repeat(rounds), output), 0)
        if estimator.upper(observed, rounds, Strays(sum(ones))) < truth:
            wrong += chances[0][ones[0]] * chances[1][ones[1]]
    assert truth > 0.05
    assert wrong <= risk


@pytest.mark.parametrize("name", calibration.GAINS)
def test_intervals_hold_the_truth_and_close_in_on_it(name):
    for truth in (0.02, 0.3):
        gain, matrix = calibration.gain_case(name, truth)
        wrong, missed, _, decided = np.sum([calibration.trial(matrix, truth, [60_000], s, gain)[0] for s in (0, 1)], 0)
        assert (wrong, missed, decided) == (0, 0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 0], [0]],), "rows of equal length"),
        (([1, 0],), "a row for each guess"),
        (([[1, -1], [0, 1]],), "row 0, column 1 of the Gain is -1"),
        (([[1, 0], [math.nan, 1]],), "row 1, column 0"),
        (([[1, 0], [math.inf, 1]],), "must be finite"),
        (([[0, 0], [0, 0]],), "no program could leak"),
        (([[1, 1], [0, 1]],), "no program could leak"),
        ((np.eye(2), [1, 0]), "no program could leak"),
        ((np.eye(2), [0.5, 0.3, 0.2]), "each of its 2 columns"),
        ((np.eye(2), [3, 1]), "sums to 4"),
        ((np.eye(2), [1.5, -0.5]), "not a probability"),
        ((np.eye(2), [math.nan, 0.5]), "not a probability"),
        ((np.eye(2), {"a": 0.5, "b": 0.5}), "prior has labels"),
    ],
)
def test_a_bad_matrix_or_prior_is_refused(arguments, message):
    with pytest.raises(LeakageError, match=message):
        Gain(*arguments)


def test_columns_follow_their_secrets():
    channel = np.array([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]])
    expected, order = pytest.approx(Gain(*UNEVEN).exact(channel)), [2, 0, 1]
    assert Gain(*UNEVEN).exact(channel[order]) != expected
    assert Gain(*UNEVEN, secrets="abc").lined_up_with("cab").exact(channel[order]) == expected
    assert Gain(*UNEVEN).lined_up_with(order, ordered=False).exact(channel[order]) == expected
    assert Gain(*UNEVEN).lined_up_with(order).exact(channel) == expected
    with pytest.raises(LeakageError, match="which secret each column"):
        Gain(*UNEVEN).lined_up_with("cab", ordered=False)
    with pytest.raises(LeakageError, match="not among them"):
        Gain(*UNEVEN, secrets="abc").lined_up_with("abd")
    with pytest.raises(LeakageError, match="3 columns, and the check has 2 secrets"):
        Gain(*UNEVEN).lined_up_with("ab")


def test_different_gains_have_different_names():
    assert Gain(np.eye(2)).name == Gain(5 * np.eye(2), [0.5, 0.5]).name != Gain(np.eye(2), [0.6, 0.4]).name
