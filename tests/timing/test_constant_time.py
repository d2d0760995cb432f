import asyncio
import itertools
import json
import random

import pytest
from programs import compiled, server

from pytest_leakage import (
    AnyOf,
    CheckFailed,
    Clock,
    LeakageError,
    Mask,
    Native,
    Persistent,
    analyze_traces,
    assert_constant_time,
    measure_constant_time,
    measure_leakage,
)
from pytest_leakage.harness.sampling.copies import fresh_copy
from pytest_leakage.harness.targets.native import why_untraceable
from pytest_leakage.reports.html import render_html
from pytest_leakage.reports.json_file import check_from_data, check_to_data
from pytest_leakage.reports.results.audit import Audit
from pytest_leakage.reports.text import describe

SELF_TIMED = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static volatile unsigned char key[4000], guess[4000];
int main(void) {
    char line[32];
    struct timespec start, end;
    while (fgets(line, sizeof line, stdin)) {
        int wrong = atoi(line), at = 0;
        guess[wrong] = 1;
        clock_gettime(CLOCK_MONOTONIC, &start);
        while (key[at] == guess[at]) at++;
        clock_gettime(CLOCK_MONOTONIC, &end);
        guess[wrong] = 0;
        printf("%ld\\n", (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec);
        fflush(stdout);
    }
}
"""


def reporting(gap, seed=0):
    """A target that returns its own cycles, which drift."""
    coins, runs = random.Random(seed), itertools.count()
    return lambda secret: round(coins.gauss(1000, 30)) + next(runs) // 20 % 100 + gap * secret


def test_equal_times_pass_whatever_is_returned(taking):
    result = assert_constant_time(taking(lambda secret: 0), ["a", "b", "c"], within=100e-9, seed=0)
    assert 0 < result.shift_limit <= 100e-9
    assert (result.runs >= 20_000, len(result.shifts), result.gap) == (True, 9, None)


def test_a_proven_gap_fails_even_within_the_margin(taking):
    target = taking(lambda secret: 40 * secret)
    result = measure_constant_time(target, {"quick": 0, "slow": 1}, within=1e-3, seed=1, runs=20_000)
    assert (result.verdict, result.gap.higher) == ("fail", "slow")
    assert result.gap.median == pytest.approx(40e-9, abs=12e-9)
    assert result.shift_limit > 40e-9
    with pytest.raises(CheckFailed, match="higher for slow than for quick"):
        assert_constant_time(target, {"quick": 0, "slow": 1}, within=1e-3, seed=0)


def test_a_rare_slow_run_is_found_in_the_tail(taking):
    coins = random.Random(1)
    target = taking(lambda secret: 3000 * (secret and coins.random() < 0.02))
    result = measure_constant_time(target, [0, 1], within=1e-6, seed=0)
    assert result.verdict == "fail"
    assert (result.gap.quantile > 0.95, result.gap.size > 1e-6, abs(result.gap.median) < 1e-7) == (True,) * 3


@pytest.mark.parametrize(
    ("step", "options", "reason"),
    [
        (1, {}, "say what shift is harmless"),
        (1, {"within": 10e-9}, "more runs may settle it"),
        (1, {"within": 1.0, "max_runs": 100}, "too few runs"),
        (2500, {"within": 1e-6}, "steps of 2.5 µs"),
        (1, {"within": 100}, "give it in seconds"),
        (1, {"within": 1e-3, "public": AnyOf(range(10**9))}, "List a few of them"),
    ],
)
def test_what_is_not_shown_does_not_pass(taking, step, options, reason):
    result = measure_constant_time(taking(lambda secret: 0, step), [0, 1], **{"max_runs": 2000, "seed": 0, **options})
    assert result.verdict == "inconclusive"
    assert reason in result.reason


def test_a_size_is_zeros_against_random_bytes(taking):
    result = measure_constant_time(taking(lambda secret: 20 * secret.count(0)), 32, seed=0)
    assert (result.verdict, result.gap.higher, result.gap.lower) == ("fail", "zeros", "random")


def test_a_size_finds_an_early_exit_whatever_the_key(taking):
    result = measure_constant_time(taking(lambda guess: 600 * (guess[:2] == b"\xa7\0")), 32, within=1e-7, seed=0)
    assert (result.verdict, result.gap.higher) == ("fail", "first byte a7")


@pytest.mark.parametrize(
    ("readings", "reason"),
    [
        (lambda: itertools.repeat(200), "read the same in every run"),
        (lambda: itertools.chain([20] * 700, [30], itertools.repeat(20)), "steps of 10"),
        (lambda: (at / 1000 for at in itertools.count()), "only ever rise"),
    ],
    ids=["constant", "coarse", "counter"],
)
def test_a_clock_that_does_not_time_the_runs_gives_no_pass(readings, reason):
    clock = readings()
    result = measure_constant_time(lambda secret: next(clock), [0, 1], observe=Clock(), within=1, runs=2000, seed=0)
    assert (result.verdict, reason in result.reason) == ("inconclusive", True)


def test_a_counter_of_exact_cycles_passes_once_it_is_said_to_be_one():
    assert measure_constant_time(lambda secret: 200, [0, 1], observe=Clock(resolution=1), within=1, runs=400).passed


def test_runs_that_often_fail_give_no_pass(taking):
    coins = random.Random(1)
    target = taking(lambda secret: 1 / (coins.random() < 0.5))
    result = measure_constant_time(target, [0, 1], within=1e-3, runs=1000, seed=0)
    assert (result.verdict, "of the runs failed" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize(("gap", "verdict"), [(0, "pass"), (20, "fail")])
def test_secrets_are_compared_for_each_public_input(tmp_path, gap, verdict):
    """Over all public inputs together, every secret has the same times."""
    noise, path = reporting(0), tmp_path / "runs.traces"

    def target(secret, public):
        return noise(0) + gap * (secret == public) * 10 + 30 * (public == "other")

    options = {"observe": Clock(), "within": 80, "max_runs": 6000, "seed": 0, "save_traces": path}
    live = measure_constant_time(target, ["a", "b"], public=["a", "b", "other"], **options)
    again = measure_constant_time(path, within=80)
    assert (live.verdict, again.verdict, again.gap) == (verdict, verdict, live.gap)
    assert not gap or live.gap.name == f"time for the public input {live.gap.higher}"


def test_the_limit_holds_for_each_public_input():
    noise = reporting(0)
    result = measure_constant_time(
        lambda secret, public: noise(0) + 100 * (secret == public), [0, 1], public=[0, 1], observe=Clock(), runs=4000
    )
    assert result.shifts[4].estimate == pytest.approx(100, abs=20)


def test_strong_signs_of_a_leak_rule_out_a_pass():
    """A path is taken often enough to stand out, but not for a proof."""
    coins = random.Random(0)
    times = [(secret, coins.gauss(1000, 30)) for _ in range(2000) for secret in coins.sample([0, 1], 2)]
    assert measure_constant_time(times, within=50).passed
    quick = [at for at, (secret, _) in enumerate(times) if secret][50::100]
    result = measure_constant_time([(s, t - 900 * (at in quick)) for at, (s, t) in enumerate(times)], within=50)
    assert (result.verdict, "strong signs" in result.reason) == ("inconclusive", True)


def test_work_that_is_awaited_is_timed():
    async def wait(seconds):
        await asyncio.sleep(seconds)

    assert measure_constant_time(wait, [0, 0.003], within=1, seed=0).gap.higher == "0.003"


@pytest.mark.parametrize(
    ("target", "secrets", "options", "problem"),
    [
        (lambda secret: 1 / 0, [0, 1], {}, "every run failed"),
        (str, [0, 1], {"expect": "ok"}, "expect= is false"),
        (lambda secret: "soon", [0, 1], {"observe": Clock()}, "found no number"),
        (lambda secret: secret and 5, [None, 1], {"observe": Clock(), "runs": 400}, "200 of 400 runs"),
        (lambda secret: 0, [0, 1], {"observe": Clock(), "runs": 400}, "every time is 0"),
        (str, [0, 1], {"observe": "stdout"}, "one time and nothing else"),
        (str, [0, 1], {"within": 0}, "within must be"),
        (str, [0, 1], {"bound": 0.1}, "for tracing a Native"),
        (str, 0, {}, "as a size"),
        (str, None, {}, "give the secrets"),
        ("./program", [0, 1], {}, "cannot run a str"),
    ],
)
def test_a_broken_set_up_is_an_error(target, secrets, options, problem):
    with pytest.raises(LeakageError, match=problem):
        measure_constant_time(target, secrets, **{"within": 1, **options})


def test_a_program_that_always_crashes_is_an_error():
    with pytest.raises(LeakageError, match="every run failed"):
        measure_constant_time(Persistent(["sh", "-c", "read line; exit 3"]), [0, 1], within=1)


def test_a_real_program_that_prints_its_time(tmp_path):
    program = Persistent([compiled(tmp_path, SELF_TIMED)])
    result = measure_constant_time(program, {"early": 0, "late": 3999}, observe="clock", within=100)
    assert (result.verdict, result.unit, result.gap.higher) == ("fail", "units", "late")


@pytest.mark.parametrize("gap", [0, 5])
def test_saved_runs_give_the_same_findings(tmp_path, gap):
    path = tmp_path / "runs.traces"
    live = measure_constant_time(reporting(gap), [0, 1], observe=Clock(), within=20, seed=0, save_traces=path)
    again = measure_constant_time(path, within=20)
    assert live.verdict == ("fail" if gap else "pass")
    assert (again.verdict, again.gap, again.shifts, again.runs) == (live.verdict, live.gap, live.shifts, live.runs)


def test_saved_times_say_nothing_of_outputs(tmp_path, taking):
    path = tmp_path / "runs.traces"
    measure_constant_time(taking(lambda secret: 0), [0, 1], within=1, runs=600, seed=0, save_traces=path)
    assert measure_constant_time(path, within=1).passed
    with pytest.raises(LeakageError):
        analyze_traces(path, bound=0.1, observe="stdout")


@pytest.mark.parametrize("gap", [0, 30])
def test_the_result_can_be_stored_and_shown(gap):
    result = measure_constant_time(reporting(gap), {"<b>": 0, "b": 1}, observe=Clock(), within=50, runs=2000, seed=0)
    assert check_from_data(json.loads(json.dumps(check_to_data(result)))) == result
    page = render_html(Audit(checks=(result,)))
    assert ("<b>" in page, "The shift at each decile" in page, "The gap" in page) == (False, True, bool(gap))
    assert "time: raw; noise " in describe(result)


@pytest.mark.parametrize("check", [measure_constant_time, measure_leakage])
def test_no_two_timed_runs_share_their_secret(check):
    fixed, seen = bytes(32), []
    secrets = {"fixed": fixed, "drawn": AnyOf(lambda rng: bytes(32))}
    check(seen.append, secrets, observe="time", runs=200, seed=0)
    assert set(seen) == {fixed}
    assert len({id(fixed), *map(id, seen)}) == len(seen) + 1


def test_a_copy_is_equal_and_leaves_other_objects_alone():
    handle, large, circle = object(), bytes(2**17), []
    circle.append(circle)
    value = {"key": (b"abc" * 3, [10**30, "text"]), "handle": handle}
    copy = fresh_copy(value)
    assert copy == value
    assert copy["key"][1][0] is not value["key"][1][0]
    assert (fresh_copy(large) is large, fresh_copy(circle) is circle) == (True, True)


@pytest.mark.parametrize("observe", [None, Clock(), Clock(resolution=10)])
@pytest.mark.parametrize("claim", [{"bound": 0}, {"bound": 0.001, "strict": True}], ids=["zero", "strict"])
def test_the_bet_settles_a_leakage_check_that_allows_nothing(observe, claim):
    result = measure_leakage(reporting(6), [0, 1], observe=observe, max_runs=6000, seed=0, **claim)
    assert (result.verdict, result.gap.higher) == ("fail", "1")
    assert "depends on the secret" in describe(result)


def test_no_bet_is_placed_where_some_leak_is_allowed():
    result = measure_leakage(reporting(6), [0, 1], observe=Clock(resolution=100), bound=0.1, runs=6000, seed=0)
    assert (result.verdict, result.gap) == ("pass", None)


def test_a_clock_may_drift_but_hides_no_leak_inside_a_tick():
    assert measure_leakage(lambda s: (104, 834)[s], [0, 1], observe=Clock(resolution=1000), bound=0.1).verdict == "fail"
    raw = measure_leakage(reporting(0), [0, 1], observe=Clock(), bound=0.1, seed=0)
    assert (raw.verdict, "Clock(resolution=" in raw.reason) == ("inconclusive", True)
    assert "Timing" in render_html(Audit(checks=(raw,)))


def test_what_a_clock_cannot_read_is_seen_whole():
    result = measure_leakage(lambda s: ("0", "error")[s], [0, 1], observe=Clock(resolution=10), bound=0.1)
    assert result.verdict == "fail"


def test_a_clock_beside_other_observers(tmp_path):
    body = "print(json.dumps({'ok': False, 'cycles': coins.randrange(100, 140)}))"
    program = server(tmp_path, body, "import json")
    assert measure_leakage(program, [0, 1], observe=["json=ok", "clock=cycles@50"], bound=0.1, seed=0).passed
    with pytest.raises(LeakageError, match="both time and a Clock"):
        measure_leakage(program, [0, 1], observe=["time", Clock(), Mask("x")], bound=0.1)


def test_timed_runs_are_made_before_any_is_looked_at(tmp_path):
    """The program says how many of its replies had been looked at."""
    looked_at = tmp_path / "looked at"
    looked_at.touch()
    counts = []

    def note(run):
        counts.append(int(run.stdout))
        looked_at.write_bytes(b"." * len(counts))
        return True

    program = server(tmp_path, f"print(os.path.getsize({str(looked_at)!r}))")
    measure_constant_time(program, [0, 1], expect=note, runs=100, seed=0)
    assert counts[::2] == counts[1::2]
    assert counts[-1] > 0


def test_the_set_up_comes_just_before_each_call_and_is_not_timed(taking):
    states, slow = [], taking(lambda secret: 1000 * secret)
    target = taking(lambda secret: 1000 * (states.pop() != secret))
    result = measure_constant_time(
        target, [0, 1], setup=lambda secret: states.append(slow(secret)), within=1e-6, runs=2000, seed=0
    )
    assert (result.verdict, states) == ("pass", [])
    assert max(result.timing.medians.values()) < 5.2e-6


@pytest.mark.skipif(bool(why_untraceable()), reason="needs instruction traces")
def test_a_native_function_is_traced_and_then_timed(tmp_path):
    source = """
    int same(char *s) { return s[0] ^ 7; }
    int slow(char *s) { for (volatile int i = 0; i < 2000 * !s[0]; i++); return 0; }
    """
    library = compiled(tmp_path, source, "-g", "-shared", "-fPIC")
    traced = measure_constant_time(Native(library, "slow"), [b"\0", b"\1"], within=1)
    assert (traced.verdict, traced.timing, traced.location) == ("fail", None, traced.instructions.location)
    assert traced.location
    timed = measure_constant_time(Native(library, "slow"), [b"\0", b"\1"], within=1, trace=False)
    assert (timed.verdict, timed.instructions) == ("fail", None)
    both = measure_constant_time(Native(library, "same"), [b"\0", b"\1"], within=1, runs=20, seed=0)
    assert (both.instructions.verdict, both.verdict) == ("pass", "inconclusive")
    assert "too few runs" in render_html(Audit(checks=(traced, timed, both)))


@pytest.mark.parametrize(
    "configured", ["leakage_observe = clock=1e-6", "leakage_observe = stdout\nleakage_ignore = time"]
)
def test_what_is_configured_for_other_checks_hides_no_time(pytester, configured):
    pytester.makeini(f"[pytest]\n{configured}")
    pytester.makepyfile("""
        from pytest_leakage import measure_constant_time

        def test_it():
            result = measure_constant_time(lambda size: min(range(5, size)), [10, 10_000], within=1e-3, seed=0)
            assert (result.verdict, result.unit) == ("fail", "seconds")
    """)
    pytester.runpytest_inprocess().assert_outcomes(passed=1)


def test_a_clock_can_be_named_by_a_flag(pytester):
    rows = [f"{secret},{1000 + row % 7},{50 * secret + row % 7}" for row in range(200) for secret in (0, 1)]
    pytester.makefile(".csv", times="\n".join(["secret,size,cycles", *rows]))
    flags = "--leakage-traces=times.csv", "--leakage-constant-time", "--leakage-observe=clock=cycles"
    pytester.runpytest_inprocess(*flags).stdout.fnmatch_lines(["*about 50 higher for 1 than for 0*"])
