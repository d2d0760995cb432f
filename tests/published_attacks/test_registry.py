import numpy as np
import pytest

from pytest_leakage.attacks.graph import adjacency
from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.registry import resolve_attack
from pytest_leakage.errors import LeakageError

PATH = np.array([[0, 1], [1, 2]])
BLIND = Problem(adjacency(PATH, 3), adjacency(PATH, 4), np.empty((0, 2), np.int64), np.random.default_rng(0))


def test_a_users_attack_may_answer_with_lists():
    matching = resolve_attack(lambda problem: Matching([3, -1, -1], [1, 0, 0]))(BLIND)
    assert matching.partner.tolist() == [3, -1, -1]
    assert matching.confidence.dtype == np.float64


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "returned NoneType"),
        ({0: 0, 1: 1}, "returned dict"),
        (([0, 1], [1, 1, 1]), "partner has shape"),
        (([0, 1, 2], 1.0), "confidence has shape"),
        (([0.0, 1.0, 2.0], [1, 1, 1]), "must hold integers"),
        (([0, 1, 4], [1, 1, 1]), "holds 4"),
        (([0, 1, -2], [1, 1, 1]), "holds -2"),
        (([0, 1, 1], [1, 1, 1]), "one to one"),
        (([0, 1, 2], [1, 1, 1.5]), "from 0 to 1"),
        (([0, 1, 2], [1, 1, np.nan]), "from 0 to 1"),
        (([0, 1, 2], ["high"] * 3), "arrays of numbers"),
    ],
)
def test_a_malformed_answer_is_an_error(answer, message):
    with pytest.raises(LeakageError, match=message):
        resolve_attack(lambda problem: answer)(BLIND)


@pytest.mark.parametrize("name", ["svm", "", ["ji"]])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(LeakageError, match="belief, nk-svm"):
        resolve_attack(name)


@pytest.mark.parametrize("name", ["narayanan-shmatikov", "nilizadeh"])
def test_a_seeded_attack_refuses_to_run_blind(name):
    with pytest.raises(LeakageError, match="known pairs, and none were given"):
        resolve_attack(name)(BLIND)
