"""Django's password reset gives everyone the same reply, but sends its mail before it answers, so the time tells."""

import sys
from pathlib import Path

from pytest_leakage import AnyOf, Http, Mask, Service, measure_leakage

SITE = [sys.executable, Path(__file__).with_name("django_site.py"), "{port}"]
USERS = {"known": AnyOf(["ann", "beatrice"]), "unknown": AnyOf(["nobody", "zoe"])}


def test_the_password_reset_tells_by_its_time():
    with Service(SITE, env={"ITERATIONS": 1000}) as site:
        reset = Http("POST", f"{site.url}/accounts/password_reset/", data={"email": "{secret}@example.org"}, form=True)
        result = measure_leakage(reset, USERS, observe=Mask(), bound=0.3)
    assert (result.verdict, result.leaks_through) == ("fail", "time")
