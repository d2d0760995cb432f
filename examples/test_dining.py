"""A first check. Three diners learn whether one of them paid, and their announcements should not tell who."""

from pytest_leakage import Persistent, assert_leakage, measure_leakage
from pytest_leakage.protocols import Dining

PAYERS = [0, 1, 2]


def test_fair_coins_hide_the_payer():
    assert_leakage(Persistent(Dining(heads=0.5).argv), PAYERS, bound=0.1)


def test_biased_coins_are_caught():
    assert measure_leakage(Persistent(Dining(heads=0.9).argv), PAYERS, bound=0.1).verdict == "fail"
