import random

import pytest
import shipped_faults as faults

from pytest_leakage import Number, Time, measure_leakage

CASES = [
    # mechanism, secrets, the fault's leak, the twin's, a bound between them, the twin's observer
    (faults.unary, 4, 0.2222, 0.0335, 0.1, None),
    (faults.response, 2, 0.4731, 0.1887, 0.3, None),
    (faults.shuffle, 4, 0.0079, 0, 0.004, None),
    (faults.float_noise, 2, None, None, 0.17, Number(0.5)),
    (faults.two_coordinates, 2, 1, 0.1601, 0.5, None),
    (faults.change_position, 2, 1, 0, 0.1, None),
    (faults.login_words, 2, 1, 0, 0.1, None),
]


def run(mechanism, secrets, faulty, **options):
    coins = random.Random(0)
    return measure_leakage(lambda secret: mechanism(secret, coins, faulty), range(secrets), seed=0, **options)


@pytest.mark.parametrize(("mechanism", "secrets", "leak", "twin_leak", "bound", "observe"), CASES)
def test_the_fault_fails_and_its_twin_passes(mechanism, secrets, leak, twin_leak, bound, observe):
    fault = run(mechanism, secrets, True, bound=bound)
    twin = run(mechanism, secrets, False, bound=bound, observe=observe)
    assert (fault.verdict, twin.verdict) == ("fail", "pass")
    if leak:
        assert fault.lower <= leak <= fault.upper
        assert twin.lower <= twin_leak <= twin.upper


def test_a_float_twin_is_not_failed_and_not_passed_on_raw_output():
    assert run(faults.float_noise, 2, False, bound=0.17).stop == "outputs never repeat"


def test_a_skipped_password_hash_fails_on_time():
    assert run(faults.login_time, 2, True, bound=0.1, observe=["stdout", "time"]).verdict == "fail"
    assert run(faults.login_time, 2, False, bound=0.1, observe=["stdout", Time(0.002)]).passed
