"""The way in decides nothing: every source meets the same guards and the same decision."""

import cProfile
import datetime
import functools
import gc
import itertools
import json
import random
import time
from pathlib import Path
from time import time as now

import channels
import numpy as np
import pytest
from django.db.models.functions import Random
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.random import RandomState
from programs import compiled, server, sh

from pytest_leakage import (
    Command,
    Design,
    LeakageError,
    Persistent,
    analyze_traces,
    measure_conformance,
    measure_leakage,
)
from pytest_leakage.harness import decide, scope
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.guards.base import REQUIRED
from pytest_leakage.harness.options import Settings
from pytest_leakage.harness.targets.base import ClockUse, Traits
from pytest_leakage.harness.targets.function import Function
from pytest_leakage.reports.results.leakage import Guard, Watched
from pytest_leakage.reports.text import describe

check = functools.partial(measure_leakage, secrets=[0, 1], bound=0.1, seed=0)


@settings(max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.integers(0, 2**16),
    st.sampled_from(list(channels.FAMILIES)[:4]),
    st.sampled_from([0.01, 0.2, 0.5, 0.9]),
    st.sampled_from([{"max_runs": 4000}, {"runs": 240}, {"max_runs": 120}]),
    st.sampled_from(["capacity", "min-entropy"]),
)
def test_the_same_runs_get_the_same_verdict_from_every_source(tmp_path, seed, family, strength, budget, metric):
    matrix, seen = channels.FAMILIES[family](strength), []
    draw = channels.as_target(matrix, seed)
    options = {"bound": 0.2, "metric": metric, "seed": seed}
    saved, table = tmp_path / "runs.traces", tmp_path / "runs.csv"

    def target(secret):
        seen.append((secret, draw(secret)))
        return seen[-1][1]

    live = measure_leakage(target, range(len(matrix)), save_traces=saved, **budget, **options)
    pairs = seen[: live.runs]
    table.write_text("secret,output\n" + "".join(f"{secret},{output}\n" for secret, output in pairs))
    for source in (saved, pairs, table):
        again = analyze_traces(source, **options)
        assert (again.verdict, again.runs) == (live.verdict, live.runs)
        assert (again.lower, again.upper) == pytest.approx((live.lower, live.upper), abs=2e-3)


@pytest.mark.parametrize("order", [list, sorted])
def test_a_first_run_that_differs_bars_a_pass_from_pairs_and_tables(order, tmp_path):
    pairs = order((s, "created" if (i, s) == (0, 1) else "exists") for i in range(1000) for s in (0, 1))
    (tmp_path / "runs.csv").write_text("".join(f"{secret},{output}\n" for secret, output in pairs))
    for source in (pairs, tmp_path / "runs.csv"):
        assert "first run of secret 1" in analyze_traces(source, bound=0.1).reason


def test_warming_up_does_not_hide_a_first_run():
    accounts = {0}
    result = check(lambda name: name in accounts or bool(accounts.add(name)), observe="stdout,time=1s", max_runs=2000)
    assert "first run of secret 1" in result.reason


@pytest.mark.parametrize("row", ["{},{}\n", "{}\t{}.5\n", "[{}, {}]\n", "{};{},5\n"])
def test_numbers_with_no_header_pass_only_once_the_secret_is_confirmed(row, tmp_path):
    coins, path = random.Random(0), tmp_path / "runs.txt"
    path.write_text("".join(row.format(100 + coins.randrange(3), 150 + coins.randrange(3)) for _ in range(3000)))
    assert "secret=0" in analyze_traces(path, bound=0.1).reason
    assert analyze_traces(path, bound=0.1, secret=0).passed
    path.write_text("".join(row.format(secret, secret) for secret in [0, 1] * 50))
    assert analyze_traces(path, bound=0.1).verdict == "fail"


CLEAR = [Guard(name, False, "") for name in REQUIRED]
PASSING = decide.Findings(Criteria(0.1), 0.0, 0.09, CLEAR, [Watched("logs", 100, True, 0.01, 0.05)])
BLOCKED = {
    decide.guard_raised_an_alarm: PASSING._replace(guards=[*CLEAR[1:], Guard(REQUIRED[0], True, "it drifts")]),
    decide.source_cannot_pass: PASSING._replace(obstacles=["The secret is in doubt."]),
    decide.limits_have_crossed: PASSING._replace(lower=0.095),
    decide.upper_limit_is_too_high: PASSING._replace(upper=0.1001),
    decide.guard_has_not_run: PASSING._replace(guards=CLEAR[:-1]),
    decide.watch_is_unsettled: PASSING._replace(watches=[Watched("logs", 100, True, 0.01, 0.11)]),
    decide.watch_was_cut_short: PASSING._replace(watches=[Watched("logs", 40, True, too_short=True)]),
}


@pytest.mark.parametrize("rule", BLOCKED, ids=lambda rule: rule.__name__)
def test_each_rule_blocks_a_pass_that_no_other_would(rule, monkeypatch):
    assert set(decide.RULES) == set(BLOCKED)
    assert [decide.decide(findings).verdict for findings in (PASSING, BLOCKED[rule])] == ["pass", "inconclusive"]
    monkeypatch.setattr(decide, "RULES", [other for other in decide.RULES if other is not rule])
    assert decide.decide(BLOCKED[rule]).verdict == "pass"


def test_a_file_that_ends_before_its_guards_cannot_pass(tmp_path):
    path = tmp_path / "runs.traces"
    assert check(lambda secret: "ok", save_traces=path).passed
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    assert "needs the clock guard, which did not run" in analyze_traces(path, bound=0.1).reason


def test_a_target_that_declares_nothing_gets_the_strictest_guards(tmp_path):
    class Undeclared(Persistent):
        noun = "service"
        traits = Traits()

    seeded = server(tmp_path, "print(coins.getrandbits(1))", "coins.seed(1)")
    assert "fixed seed" in check(Undeclared(seeded.argv, pipeline=False)).reason


@pytest.mark.real_clock
@pytest.mark.parametrize("beside", [lambda: 0, functools.partial(random.Random(0).getrandbits, 1)])
def test_a_function_whose_coins_come_from_the_clock_does_not_pass(beside):
    time.sleep(1.05 - now() % 1)
    start = int(now())
    result = check(lambda secret: (beside(), secret * ((int(now()) - start) % 2)))
    assert result.verdict == "inconclusive"
    assert "changes with the clock" in result.reason


@pytest.mark.real_clock
@pytest.mark.parametrize("tick_after", [70, 258])
def test_a_tick_just_before_or_during_the_clock_guard_hides_nothing(tick_after, monkeypatch):
    calls, slept = [0], [0.0]

    def clock():
        return 1000.5 + slept[0] + (calls[0] > tick_after) * 0.5 + calls[0] * 1e-6

    def target(secret):
        calls[0] += 1
        return int(time.time()) % 2

    monkeypatch.setattr(time, "time", clock)
    monkeypatch.setattr(time, "sleep", lambda seconds: slept.__setitem__(0, slept[0] + seconds))
    # Watching files waits for the real clock, which would move this one by a random amount.
    result = check(target, bound=0.5, runs=72 if tick_after == 70 else 248, ignore="files")
    assert "clock" in [guard.name for guard in result.guards if guard.alarm]


def rarely(secret):
    return secret == "never" and datetime.datetime.now()


@pytest.mark.parametrize(
    ("function", "use"),
    [
        (lambda s: random.random(), ClockUse.NEVER),
        (lambda s: time.sleep(0) or json.dumps(s), ClockUse.NEVER),
        (lambda s: __import__("logging").getLogger("clock").error("x"), ClockUse.NEVER),
        (lambda s: __import__("subprocess").run(["true"]).returncode, ClockUse.UNKNOWN),
        (lambda s: now(), ClockUse.READS),
        (functools.partial(lambda clock, s: clock(), time.time_ns), ClockUse.READS),
        (lambda s: np.datetime64("now"), ClockUse.READS),
        (lambda s: s and rarely(s), ClockUse.READS),
        (lambda s: random.Random(int(time.time())).random(), ClockUse.SEEDS),
        (lambda s: RandomState(int(time.time())).rand(), ClockUse.SEEDS),
        (lambda s: Random() if s else now(), ClockUse.READS),
    ],
)
def test_a_function_waits_only_if_it_may_read_the_clock(function, use):
    target = Function(function)
    assert target.code_signs([target.prepare((0,))]).clock is use


def test_a_garbage_collection_is_no_habit_of_the_function():
    target = Function(lambda s: len([[] for _ in range(2 * gc.get_threshold()[0])]))
    gc.callbacks.append(lambda phase, details: time.time())
    try:
        assert target.code_signs([target.prepare((0,))]).clock is ClockUse.NEVER
    finally:
        gc.callbacks.pop()


@pytest.mark.parametrize(("call", "use"), [('puts("ok")', ClockUse.NEVER), ("time(0)", ClockUse.UNKNOWN)])
def test_so_does_a_small_binary(call, use, tmp_path):
    binary = compiled(tmp_path, f"#include <stdio.h>\n#include <time.h>\nint main() {{ return {call} < 0; }}")
    command = Command([binary, "{secret}"])
    command.set_up()
    assert command.code_signs([]).clock is (
        use if Path(binary).read_bytes().startswith(b"\x7fELF") else ClockUse.UNKNOWN
    )


@pytest.mark.parametrize("source", ["live", "pairs", "matrix"])
def test_a_bound_that_cannot_be_exceeded_is_an_error(source, tmp_path):
    (tmp_path / "matrix").write_text("(2,2) | a | b\nx | 1 | 0\ny | 0 | 1\n")
    traces = tmp_path / "matrix" if source == "matrix" else [(0, 0), (1, 1)] * 50
    run = (
        functools.partial(measure_leakage, abs, [0, 1])
        if source == "live"
        else functools.partial(analyze_traces, traces)
    )
    with pytest.raises(LeakageError, match="hold only 1 bits"):
        run(bound=1)
    assert run(bound=Design(np.eye(2))).passed


def test_a_pass_tells_of_a_proven_leak_and_strict_fails_it():
    def flipped():
        return channels.as_target(channels.flip(0.4), 0)

    lenient = check(flipped(), runs=5000)
    assert lenient.passed
    assert "a leak of at least 0.0" in describe(lenient)
    assert "is proven" in lenient.reason
    assert check(flipped(), runs=5000, strict=True).verdict == "fail"
    assert check(lambda secret: 0, strict=True).passed
    assert check(lambda secret: 0, strict=True, max_runs=20).verdict == "inconclusive"


def test_a_run_that_is_not_as_expected_is_an_error():
    calls = itertools.count()
    with pytest.raises(LeakageError, match="expect= is false"):
        check(lambda secret: 429 if next(calls) > 50 else 401, expect=lambda status: status == 401)
    with pytest.raises(LeakageError, match=r"expect= is false .*usage"):
        check(sh("echo usage"), expect="denied")
    with pytest.raises(LeakageError, match="expect= raised AttributeError"):
        check(lambda secret: 0, expect=lambda run: run.exit == 0)
    assert check(sh("echo denied"), expect=lambda run: run.stdout == b"denied\n").passed


@pytest.mark.parametrize("outputs", [(0, False), (0.0, -0.0), (0, "0")])
def test_conformance_keeps_apart_what_python_calls_equal(outputs):
    assert measure_conformance(outputs.__getitem__, [[1.0], [1.0]], runs=2000).verdict == "fail"


def test_the_configured_observer_applies_to_conformance_and_traces():
    with scope.entered(scope.Scope(Settings(observe="length"))):
        assert analyze_traces([(0, "a"), (1, "b")] * 100, bound=0.1).passed
        assert measure_conformance(lambda secret: "x", [[0, 1.0], [0, 1.0]], runs=4000).passed
    with scope.entered(scope.Scope(Settings(observe="stdout,time"))), pytest.raises(LeakageError, match="configured"):
        analyze_traces([(0, "a"), (1, "a")] * 100, bound=0.1)


def test_a_check_runs_under_a_profiler():
    with cProfile.Profile():
        assert measure_leakage(lambda s: "ok", [0, 1], bound=0.1).passed
