"""A masked date or counter drifts, so a leak in it shows only in its steps."""

import random
from datetime import UTC, datetime
from email.utils import formatdate

import pytest

from pytest_leakage import Mask, measure_leakage

START = 1_800_000_000
FORMS = {
    "id": lambda value: f"{value - START + 10**6}",
    "long hex id": lambda value: f"5f1d7f3e9c2b4a00{value:08x}",
    "microseconds": lambda value: f"{value * 10**6}",
    "http date": lambda value: formatdate(value)[:-6],
    "iso date": lambda value: datetime.fromtimestamp(value, UTC).isoformat()[:19],
}


def check(form, *, offset=0, before=0, after=0, **options):
    """The value of secret 1 is further on by `offset`, and its runs move it on `before` or `after` their reply."""
    now, rng = START, random.Random(0)

    def reply(secret):
        nonlocal now
        shown = now = now + rng.randrange(1, 3) + before * secret
        now += after * secret
        return f"denied at={FORMS[form](shown + offset * secret)}"

    return measure_leakage(reply, [0, 1], observe=Mask("at=(.*)", keep_length=False), bound=0.1, seed=0, **options)


@pytest.mark.parametrize("form", FORMS)
def test_an_offset_does_not_pass_and_plain_drift_does(form):
    assert check(form).passed
    assert "steps that depend on the secret" in check(form, offset=2).reason


@pytest.mark.parametrize("skipped", ["before", "after"])
def test_a_counter_that_one_secret_moves_on_does_not_pass(skipped):
    assert "steps that depend on the secret" in check("id", **{skipped: 2}, ignore="time").reason
    assert check("id", **{skipped: 2}, ignore="masked").passed


@pytest.mark.parametrize("excuse", [{"ignore": "time"}, {"setup": id}], ids=["ignored", "set-up"])
def test_a_date_may_show_a_delay_that_is_excused_but_no_offset(excuse):
    assert check("http date", before=2, **excuse).passed
    assert not check("http date", offset=2, **excuse).passed
