"""When a program writes each part of its output, beside how long it takes in all."""

import functools
import random

import numpy as np
import pytest

from pytest_leakage import Clock, Command, Persistent, measure_constant_time, measure_leakage
from pytest_leakage.harness.analysis.pauses import PauseBets
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.process.arrivals import PauseRecorder
from pytest_leakage.harness.targets.run import PAUSES, STDOUT, Run

leakage = functools.partial(measure_leakage, secrets=["a", "b"], bound=0.3, confidence=0.9999, seed=0)
MS = 1_000_000


def sleeping(kind, before, between, redirect=""):
    """It writes three parts, and sleeps before the second for the secrets of one pattern and after it for another's."""
    script = (
        f"printf wait; case $s in {before}) sleep 0.005;; esac; printf no {redirect}; "
        f"case $s in {between}) sleep 0.005;; esac; echo 5"
    )
    if kind is Command:
        return Command(["sh", "-c", script], env={"s": "{secret}"})
    return Persistent(["sh", "-c", f"while read s; do {script}; done"])


@pytest.mark.parametrize(("kind", "redirect"), [(Command, ""), (Persistent, ">&2")], ids=["stdout", "stderr"])
def test_an_early_part_leaks_though_the_whole_time_is_padded(kind, redirect):
    result = leakage(sleeping(kind, "a", "b", redirect))
    assert (result.verdict, "through the pauses" in result.reason) == ("fail", True)


@pytest.mark.parametrize("kind", [Command, Persistent])
def test_an_early_part_is_not_constant_time(kind):
    result = measure_constant_time(sleeping(kind, "a", "b"), ["a", "b"], within=0.05, confidence=0.9999)
    assert (result.verdict, result.gap.name.startswith("pause in stdout")) == ("fail", True)


def test_pauses_that_are_alike_for_all_secrets_pass():
    assert leakage(sleeping(Command, "*", "none"), bound=0.5, ignore="files").passed


@pytest.mark.parametrize("tells", [0, 1], ids=["honest", "leaky"])
def test_a_hundred_runs_settle_pauses_that_vary(tells):
    coins = random.Random(0)
    pauses = {
        "A": lambda _: coins.randrange(9) / 1000,
        "B": lambda secret: (coins.randrange(4) + 8 * tells * secret) / 1000,
    }
    target = Command(["sh", "-c", "printf a; sleep $A; printf b; sleep $B; echo"], env=pauses)
    assert leakage(target, secrets=[0, 1], runs=100, ignore="files").passed is not bool(tells)


def test_the_pauses_of_a_program_that_times_itself_are_not_judged():
    script = "while read s; do [ $s = a ] && sleep 0.001; printf 5; [ $s = b ] && sleep 0.001; echo; done"
    target = Persistent(["sh", "-c", script])
    assert measure_constant_time(target, ["a", "b"], observe=Clock(resolution=1), within=2, runs=200).passed


def as_read(text, writes, coins):
    """A run whose writes, each an offset and a time, were read together by chance if they were close."""
    arrivals = []
    for offset, at in writes:
        if not arrivals or at > arrivals[-1][2] + MS or coins.random() < 0.5:
            arrivals.append((STDOUT, offset, at + coins.randrange(1000)))
    return PauseRecorder(Mode(frozenset({PAUSES}))).added(Run(text), arrivals, 0, 20 * MS)


SCRIPTS = {
    "longer word": (
        {0: (b"no\nbye\n", [(0, 0), (2, 1000), (3, 9 * MS)]), 1: (b"yes\nbye\n", [(0, 0), (3, 1000), (4, 9 * MS)])},
        None,
    ),
    "more lines": ({0: (b"abc.", [(0, 0), (3, 9 * MS)]), 1: (b"a\nb.", [(0, 0), (3, 9 * MS)])}, None),
    "one is silent": ({0: (b"", []), 1: (b"no", [(0, MS), (1, 9 * MS)])}, None),
    "early line": (
        {0: (b"a\nno\nc", [(0, 0), (2, 1000), (5, 9 * MS)]), 1: (b"a\nyes\nc", [(0, 0), (2, 9 * MS)])},
        "line",
    ),
    "early byte": ({0: (b"abc", [(0, 0), (1, 1000), (2, 9 * MS)]), 1: (b"abc", [(0, 0), (1, 9 * MS)])}, "byte"),
}


@pytest.mark.parametrize(("scripts", "place"), SCRIPTS.values(), ids=SCRIPTS)
def test_a_pause_counts_by_when_it_comes_and_not_by_what_is_printed(scripts, place):
    coins, secret = random.Random(0), np.random.default_rng(0).random((308, 2)).argsort().ravel()
    bets = PauseBets(2, 0.001, warm_up=16)
    for one in secret:
        bets.add([as_read(*scripts[one], coins)])
    bets.follow(secret[16:], to_the_end=True)
    proven = [name for name, bet in zip(bets.places, bets.bets, strict=True) if bet.proven_at]
    assert (bool(proven), all(place in name for name in proven)) == (place is not None, True)
