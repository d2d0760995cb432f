import secrets

import pytest

from pytest_leakage import Mask, measure_leakage


@pytest.mark.parametrize(("step", "verdict"), [(0, "pass"), (1, "fail")])
def test_a_mask_blanks_text_inside_a_tuple_and_keeps_the_rest(step, verdict):
    def reply(secret):
        return 200 + step * secret, f"id={secrets.token_hex(4)} ok"

    assert measure_leakage(reply, [0, 1], observe=Mask(r"id=(\S+)"), bound=0.1).verdict == verdict
