"""The steps of the proofs in docs/methods/differential-privacy.md, by enumeration, and a quick calibration."""

import math

import dp
import numpy as np
import pytest
from scipy.stats import binom

from pytest_leakage.harness.stats.dp.passing import OutputCounts, delta_upper
from pytest_leakage.harness.stats.dp.refuting import Bets, Claims
from pytest_leakage.harness.stats.dp.staking import best_bets


@pytest.mark.parametrize("epsilon", [0, 0.1, 1, 8])
@pytest.mark.parametrize("delta", [0, 1e-3, 0.3])
def test_no_bet_gains_on_average_if_the_claim_holds(epsilon, delta):
    rng, rounds = np.random.default_rng(0), 3
    epsilon, delta = np.array(float(epsilon)), np.array(float(delta))
    believed = np.minimum(rng.random((2, 200, 1)) ** [[[1]], [[12]]], 0.999)
    stake, centre, _ = best_bets(*believed, epsilon, delta)
    bets, hits = Bets(epsilon, delta, stake, centre, np.full((200, 1), 0.9)), np.arange(rounds + 1.0)
    factors = np.exp(bets.gain(hits[:, None, None, None], hits[:, None, None], np.array(rounds)))

    def mean(rate, other_rate):
        return np.einsum("x,y,xyb->b", binom.pmf(hits, rounds, rate), binom.pmf(hits, rounds, other_rate), factors)

    for other_rate in np.append(0, np.geomspace(1e-6, 1, 40)):
        for room in (1, 0.5, 0):
            assert mean(room * min(1, math.exp(epsilon) * other_rate + delta), other_rate).max() <= 1 + 1e-12
    assert mean(1, 0).max() > 1.0001


def test_the_reserve_never_pays_in_more_than_the_capital():
    claims = Claims(1.0, 0.0, 0.01, 3)
    for runs in (0, 10, 10, 5, 10**3, 10**30):
        claims.pay_in(runs)
        assert claims.wealth.max() <= 0
    assert claims.wealth == pytest.approx(0, abs=1e-6)
    assert np.exp(-claims.needed[[0, -1]]).sum() + 3 * math.exp(-claims.needed_alone) == pytest.approx(0.01)


def test_only_an_unbroken_stretch_of_refuted_claims_counts():
    claims = Claims(1.0, 0.0, 0.01, 3)
    claims.refuted[:] = ~np.isclose(claims.epsilon, 0.5) & ~np.isclose(claims.epsilon, 1.02**4) & (claims.delta < 0.1)
    assert claims.epsilon_lower == pytest.approx(1.02**3)
    assert 0.08 <= claims.delta_lower < 0.1
    claims.refuted[0] = False
    assert (claims.epsilon_lower, claims.delta_lower) == (pytest.approx(0.48), 0)


@pytest.mark.parametrize(("first", "second", "epsilon"), [(0.9, 0.2, 0.5), (0.1, 0, 1), (0.3, 0.7, 0), (0.5, 0.01, 3)])
def test_the_upper_limit_is_seldom_too_low_at_any_time_by_enumeration(first, second, epsilon):
    risk, factor = 0.5, math.exp(epsilon)
    truth = max(p - factor * q for p, q in ((first, second), (second, first), (1 - second, 1 - first)))
    alive, wrong = np.ones((1, 1)), 0.0
    for rounds in range(1, 26):
        alive = np.pad(alive, (0, 1))
        alive = (1 - first) * alive + first * np.roll(alive, 1, axis=0)
        alive = (1 - second) * alive + second * np.roll(alive, 1, axis=1)
        for x, y in np.argwhere(alive > 1e-7):
            if delta_upper(np.array([x, rounds - x]), np.array([y, rounds - y]), epsilon, risk) < truth:
                wrong, alive[x, y] = wrong + alive[x, y], 0
    assert wrong <= risk


@pytest.mark.parametrize("epsilon", [0, 0.1, 1, 10, 100])
def test_one_output_never_rules_out_a_leak_that_could_have_hidden(epsilon):
    limit = delta_upper(np.array([1000]), np.array([1000]), epsilon, 0.005)
    assert 1 - 0.005 ** (1 / 1000) < limit < (0.15 if epsilon < 1 else 0.03)


@pytest.mark.parametrize("epsilon", [0, 0.5, 0.9, 1.1])
def test_the_upper_limit_closes_in_on_the_true_delta(epsilon):
    chances = np.array([math.e, 1]) / (1 + math.e)
    counts = np.random.default_rng(0).multinomial(10**7, [chances, chances[::-1]])
    truth = max(0, chances[0] - math.exp(epsilon) * chances[1])
    assert truth < delta_upper(*counts, epsilon, 0.005) < truth + 0.003


def test_outputs_that_never_repeat_prove_nothing_and_batches_do_not_matter():
    codes = np.random.default_rng(0).integers(-3, 4, (2, 5000)) * 2**60
    whole, pieces, unique = OutputCounts(), OutputCounts(), OutputCounts()
    whole.add(*codes)
    for piece in np.split(codes, [1, 3, 50], axis=1):
        pieces.add(*piece)
        limit = pieces.delta_upper(0.5, 0.01)
    unique.add(np.arange(5000), -1 - np.arange(5000))
    assert limit == whole.delta_upper(0.5, 0.01) < 0.02
    assert unique.delta_upper(0.5, 0.01) == 1


@pytest.mark.parametrize("name", dp.TIGHT)
def test_a_tight_claim_is_seldom_refuted(name):
    assert sum(dp.wrong_fail(name, seed, 1000, risk=0.1) for seed in range(8)) <= 2


@pytest.mark.parametrize("name", dp.BEYOND)
def test_a_mechanism_just_beyond_the_tolerance_is_seldom_passed(name):
    assert sum(dp.wrong_pass(name, seed, 5000, risk=0.1) for seed in range(10)) <= 2
