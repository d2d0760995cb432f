"""The auditor as a whole: what it finds, its witnesses, and odd outputs."""

import math
from fractions import Fraction

import dp
import numpy as np
import pytest

from pytest_leakage import LeakageError
from pytest_leakage.harness.stats.dp import Auditor, Outputs
from pytest_leakage.harness.stats.dp.conditions import Condition, Quantity, lowest_bit
from pytest_leakage.harness.stats.dp.witness import Event
from pytest_leakage.protocols.mechanisms import MECHANISMS

pytestmark = pytest.mark.filterwarnings("error")


def feed(auditor, draw, most_runs=4000):
    """Run the only pair, where `draw` makes the outputs of a side."""
    while not auditor.refuted and auditor.runs < most_runs:
        _, rounds = auditor.next_batch()
        auditor.add(0, draw(0, rounds), draw(1, rounds))
    return auditor


@pytest.mark.parametrize("name", [*dp.BROKEN.split()[2:], "FloatLaplace"])
def test_a_broken_mechanism_is_refuted_with_a_witness_that_holds_on_fresh_runs(name):
    mechanism = MECHANISMS[name](epsilon=1, seed=0)
    auditor = dp.audit(mechanism, 1, 200_000)
    witness = auditor.witness()
    rates = [witness.event.holds(dp.as_outputs(mechanism(x, 50_000))).mean() for x in mechanism.pairs[witness.pair]]
    assert auditor.refuted
    assert 1 <= auditor.epsilon_lower <= (mechanism.true_epsilon or math.inf)
    assert rates[witness.likelier] > math.e * rates[1 - witness.likelier]


def test_runs_go_to_the_pair_that_breaks_the_claim():
    mechanism = dp.Made(dp.geometric, [(0, 1), (5, 6), (10, 12), (20, 21)], 1.8, 0)
    auditor = dp.audit(mechanism, 1.8, 200_000)
    assert auditor.refuted
    assert auditor.witness().pair == 2
    assert auditor.witness(2) == auditor.witness() != auditor.witness(0)
    assert auditor.rounds[2] > auditor.runs / 4


def test_many_sound_pairs_do_not_hide_a_bad_one():
    mechanism = dp.Made(dp.geometric, [*((i, i + 1) for i in range(40)), (500, 502)], 1.1, 0)
    auditor = dp.audit(mechanism, 1.1, 30_000, tolerance=0.001)
    assert auditor.refuted
    assert auditor.witness().pair == 40


def test_the_refuted_points_lie_just_under_the_true_curve():
    auditor = dp.audit(dp.Made(dp.response, [(0, 1)], 0.5, 0), 0.5, 100_000, until=lambda auditor: False)
    (_, delta), (epsilon, _) = auditor.refuted_points()
    assert 0.9 < epsilon < 1
    assert 0.2 < delta < (math.e - math.exp(0.5)) / (1 + math.e) < auditor.delta_upper() < 0.32
    assert all(limit >= (math.e - math.exp(at)) / (1 + math.e) for at, limit in auditor.upper_curve())


def test_the_same_batches_give_the_same_result():
    mechanism, batches = MECHANISMS["OneTimeRAPPOR"](epsilon=0.5, seed=0), []
    live, replayed = (Auditor([(1, 0), (1, 2)], 0.5) for _ in range(2))
    while live.runs < 3000:
        pair, rounds = live.next_batch()
        batches.append((pair, *(dp.as_outputs(mechanism(data, rounds)) for data in mechanism.pairs[pair])))
        live.add(*batches[-1])
        live.witness(), live.delta_upper()
    for batch in batches:
        replayed.add(*batch)
    assert live.refuted
    assert (live.refuted_points(), live.witness()) == (replayed.refuted_points(), replayed.witness())


def test_a_pass_needs_every_pair():
    auditor, same = Auditor([(0, 1), (1, 2)], 1, tolerance=0.01), dp.as_outputs(np.zeros(30_000))
    auditor.add(0, same, same)
    assert (auditor.within_tolerance, auditor.delta_upper(), auditor.next_batch()[0]) == (False, 1, 1)
    auditor.add(1, same, same)
    assert auditor.within_tolerance


ODD = {
    "signed zeros": lambda side, noise: dp.as_outputs(np.where(noise > 0, 0.0, -0.0 if side else 0.0)),
    "NaN": lambda side, noise: dp.as_outputs(np.where(noise > 1 + side, np.nan, noise)),
    "infinity": lambda side, noise: dp.as_outputs(np.where(noise > 1 + side, np.inf, np.minimum(noise, 1))),
    "huge": lambda side, noise: dp.as_outputs(np.tanh(noise + 2 * side)[:, None] * [1.7e308, -1.7e308, 1e-310]),
    "parity": lambda side, noise: dp.as_outputs(2 * np.rint(noise * 1e9) + side),
    "codes alone": lambda side, noise: Outputs((noise > 2 * side) + 2**62, np.zeros((len(noise), 0)), []),
    "a column of one side": lambda side, noise: Outputs(noise.view(np.int64), noise[:, None], [f"key {side}"]),
}


@pytest.mark.parametrize("name", ODD)
def test_a_leak_in_odd_outputs_is_found(name):
    coins = np.random.default_rng(0)
    auditor = feed(Auditor([(0, 1)], 0.5), lambda side, runs: ODD[name](side, coins.normal(size=runs)))
    assert auditor.refuted
    assert auditor.witness().event.words()


def test_outputs_with_nothing_to_read_give_no_verdict():
    coins = np.random.default_rng(0)
    auditor = Auditor([(0, 1)], 0.5, tolerance=0.5)
    feed(auditor, lambda side, runs: Outputs(coins.integers(2**62, size=runs), np.zeros((runs, 0)), []))
    assert (auditor.refuted, auditor.within_tolerance, auditor.witness()) == (False, False, None)


def test_low_bits_can_be_left_out():
    assert not dp.audit(MECHANISMS["FloatLaplace"](epsilon=1, seed=0), 1, 5000, low_bits=False).refuted


def test_the_lowest_bit_is_exact():
    values = [1.0, -6.0, 0.1, 5e-324, 3 * 5e-324, 2.0**-1022, 2.0**1023, 1e300, 1 + 2.0**-52]
    for value, bit in zip(values, lowest_bit(np.array(values)), strict=True):
        assert Fraction(value) / Fraction(2) ** int(bit) % 2 == 1
    assert np.isnan(lowest_bit(np.array([0.0, -0.0, np.inf, np.nan]))).all()


@pytest.mark.parametrize(
    ("points", "needed", "words", "holds"),
    [
        ((1, 1, 1), 3, "a is 1 and b is above 2.5 and c is present", [1, 0, 0, 0]),
        ((2, 1, 1), 1, "a is 1 or b is above 2.5 or c is present", [1, 1, 1, 0]),
        ((1, 1, 1), 2, "at least 2 of these hold: a is 1; b is above 2.5; c is present", [1, 1, 0, 0]),
        ((3, 1, 1), 3, "these points add up to at least 3: 3 if a is 1; 1 if b is above 2.5; 1 if c is", [1, 0, 1, 0]),
    ],
)
def test_an_event_says_what_it_tests(points, needed, words, holds):
    a, b, c = (Quantity("value", name) for name in "abc")
    conditions = (
        Condition(a, "is", 1),
        Condition(b, "is at most", 2.5).opposite(may_be_absent=False),
        Condition(c, "is absent").opposite(may_be_absent=True),
    )
    outputs = Outputs(np.arange(4), np.array([[1, 3, 0], [0, 3, 0], [1, 2.5, np.nan], [0, 0, np.nan]]), list("abc"))
    assert Event(conditions, points, needed).words().startswith(words)
    assert Event(conditions, points, needed).holds(outputs).tolist() == holds


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], 1), "at least one pair"),
        (([(0, 0)], 1), "must differ"),
        (([(0, 1)], -1), "epsilon"),
        (([(0, 1)], math.nan), "epsilon"),
        (([(0, 1)], 1, 1), "delta"),
    ],
)
def test_a_bad_claim_is_refused(arguments, message):
    with pytest.raises(LeakageError, match=message):
        Auditor(*arguments)


def test_a_lopsided_batch_is_refused():
    with pytest.raises(LeakageError, match="not 3 and 4"):
        Auditor([(0, 1)], 1).add(0, dp.as_outputs(np.zeros(3)), dp.as_outputs(np.zeros(4)))
