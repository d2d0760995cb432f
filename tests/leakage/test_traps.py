"""Programs that a plain harness misjudges, each a real process, each beside an honest twin."""

import functools
import itertools
import random
import time

import pytest
from programs import compiled, server, sh

from pytest_leakage import Command, FilesWritten, LeakageError, Mask, analyze_traces, assert_leakage, measure_leakage
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.guards.clock import ticks_to_watch
from pytest_leakage.harness.targets.base import ClockUse

check = functools.partial(measure_leakage, secrets=[0, 1], bound=0.1, seed=0)
FAIR = "print(int(secret) ^ coins.getrandbits(1))"
SEEDED_C = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(int argc, char **argv) { printf("%%d\\n", %s); }
"""


def alarms(result):
    return " ".join(guard.detail for guard in result.guards if guard.alarm)


def test_the_honest_persistent_twin_passes(tmp_path):
    result = check(server(tmp_path, FAIR))
    assert result.passed
    assert [guard.name for guard in result.guards if guard.applies] == ["shuffle", "first run", "replay"]


@pytest.mark.real_clock
def test_the_honest_spawned_twin_passes():
    result = check(sh("echo ok"))
    assert result.passed
    assert result.only_output == r"stdout: ok\n"


def test_a_typo_is_an_error_that_shows_stderr():
    with pytest.raises(LeakageError, match=r"every run failed.*--no-such-flag"):
        check(Command(["sort", "--no-such-flag", "{secret}"]))


def test_a_secret_that_never_arrives_is_an_error():
    with pytest.raises(LeakageError, match="never reaches"):
        check(Command(["echo", "secret"]))


@pytest.mark.parametrize("trouble", ["kill -SEGV $$", "sleep 60"])
def test_a_crash_or_hang_for_one_secret_fails(trouble):
    assert check(sh(f"ulimit -c 0; echo ok; [ $1 = 0 ] || {trouble}", timeout=0.1)).verdict == "fail"


def test_a_banner_is_an_error_until_it_is_declared(tmp_path):
    with pytest.raises(LeakageError, match="Welcome"):
        check(server(tmp_path, "print(secret)", "print('Welcome')"))
    assert check(server(tmp_path, FAIR, "print('Welcome', flush=True)", banner=1)).passed


def test_coins_held_by_a_clock_never_pass(tmp_path):
    # A clock that ticks every 50 runs, so that the test need not last for many seconds.
    result = check(server(tmp_path, "if count % 50 == 0: coin = coins.getrandbits(1)\nprint(int(secret) ^ coin)"))
    assert not result.passed
    assert "clock" in alarms(result) + " ".join(result.notes)


@pytest.mark.real_clock
def test_coins_from_the_real_clock_never_pass_even_if_one_second_shows_no_leak(tmp_path):
    result = check(Command([compiled(tmp_path, SEEDED_C % "(int) (time(0) % 2)"), "{secret}"]))
    assert result.verdict == "inconclusive"
    assert "clock" in result.reason


def test_a_fixed_seed_never_passes(tmp_path):
    persistent = check(server(tmp_path, FAIR, "coins.seed(1)"))
    assert persistent.verdict == "inconclusive"
    assert "fixed seed" in persistent.reason
    spawned = check(Command([compiled(tmp_path, SEEDED_C % "atoi(argv[1]) ^ rand() % 2"), "{secret}"]))
    assert spawned.verdict == "fail"
    assert "fixed seed" in spawned.notes[0]


def test_a_fixed_seed_is_found_beside_a_masked_nonce_or_drawn_public_inputs(tmp_path):
    body = "print(int(secret[0]) ^ coins.getrandbits(1), 'id=' + os.urandom(4).hex())"
    program = server(tmp_path, body, "coins.seed(1)", line="{secret} {public}")
    assert "fixed seed" in check(program, observe=Mask(r"id=(\w+)"), public=[0, 1]).reason


def test_a_fixed_seed_is_found_beside_coins_from_the_operating_system(tmp_path):
    body = "print(int(secret) ^ coins.getrandbits(1), os.urandom(1)[0] % 2)"
    assert "fixed seed" in check(server(tmp_path, body, "coins.seed(1)")).reason


@pytest.mark.real_clock
def test_saved_runs_whose_coins_the_replay_guard_never_saw_do_not_pass(tmp_path):
    saved = tmp_path / "runs.traces"
    assert check(server(tmp_path, FAIR, "coins.seed(1)"), observe="length", runs=600, save_traces=saved).passed
    assert analyze_traces(saved, bound=0.1).passed
    assert "replay guard, which did not run" in analyze_traces(saved, bound=0.1, observe="stdout").reason


@pytest.mark.parametrize(
    ("setup", "body", "cause"),
    [
        ("last = '0'", "print(last); last = secret", "previous secret"),
        ("queue = ['0'] * 3", "queue.append(secret); print(queue.pop(0))", "earlier secret"),
        ("", "print(int(secret) ^ count % 2)", "state"),
        ("start = coins.randrange(5)", "print((int(secret) + start + count) % 5)", "previous run"),
    ],
)
def test_state_never_passes(tmp_path, setup, body, cause):
    result = check(server(tmp_path, body, setup))
    assert not result.passed
    assert cause in alarms(result)


def test_drift_or_a_counter_does_not_read_as_a_leak(tmp_path):
    for body in ("print(count % 2)", "print(count // 150)"):
        result = check(server(tmp_path, body), max_runs=600)
        assert (result.verdict, result.lower) == ("inconclusive", 0)


def test_a_nonce_is_inconclusive_and_the_suggested_mask_settles_it(tmp_path):
    body = "print('status ok nonce', f'{{coins.getrandbits(64):016x}}', {})"
    result = check(server(tmp_path, body.format("0")))
    assert (result.verdict, result.stop, result.more_runs) == ("inconclusive", "outputs never repeat", None)
    assert [field.name for field in result.fields if field.never_repeats] == ["stdout word 4"]
    assert "observe=Mask()" in result.reason
    first, second = result.contrasts[0].runs
    assert (first.before, len(first.differing), first.differing == second.differing) == ("status ok nonce ", 16, False)
    mask = Mask()
    assert check(server(tmp_path, body.format("0")), observe=mask).passed
    assert check(server(tmp_path, body.format("secret")), observe=mask).verdict == "fail"


def test_a_reply_left_in_a_buffer_gets_advice(tmp_path):
    with pytest.raises(LeakageError, match="flush"):
        check(server(tmp_path, "print(secret); continue", timeout=0.5))


def test_a_chatty_program_does_not_stall(tmp_path):
    assert check(server(tmp_path, "print('x' * 1000, file=sys.stderr); print('y' * 1000)"), runs=1500).passed


@pytest.mark.parametrize("workers", [1, 4])
def test_runs_do_not_share_an_output_file(workers):
    assert check(sh("echo $1 > out"), observe=FilesWritten(), workers=workers).verdict == "fail"
    assert check(sh("echo ok > out"), observe="files", workers=workers).passed


def test_an_observer_that_reads_a_shared_file_sees_each_run_in_turn(tmp_path):
    out = tmp_path / "out"
    for program in (sh(f"echo $1 > {out}"), server(tmp_path, f"open({str(out)!r}, 'w').write(secret); print()")):
        assert check(program, observe=lambda run: out.read_text(), runs=600).estimate > 0.99


@pytest.mark.parametrize(("first", "second"), [("ok", "ok "), ("ok\\n", "ok\\r\\n"), ("\\376", "\\377")])
def test_output_is_compared_as_bytes(first, second):
    result = check(sh(f"if [ $1 = 0 ]; then printf '{first}'; else printf '{second}'; fi"))
    assert result.verdict == "fail"
    assert len(set(result.heat_map.outputs)) == 2


def test_a_time_out_of_sight_of_the_observer_is_mentioned():
    result = check(sh("echo ok; [ $1 = 0 ] || exit 9"), observe="stdout")
    assert "exit status" in result.not_observed
    assert f"{result.runs // 2} of {result.runs} runs failed" in result.notes[0]


@pytest.mark.real_clock
def test_the_clock_is_watched_beside_time_and_public_inputs():
    # The sleep makes the guard's runs span more than a second.
    program = Command(["sh", "-c", "sleep 0.003; date +%s | tail -c 2", "{secret}", "{public}"])
    result = check(program, public=[0, 1], observe="stdout,time=10s", bound=0.9, runs=32)
    assert not result.passed
    assert "clock" in alarms(result)


@pytest.mark.real_clock
@pytest.mark.parametrize("reader", ["observe", "setup"])
def test_the_clock_is_watched_if_only_a_users_function_reads_it(reader):
    state = {}

    def read(secret):
        state["shown"] = secret if int(time.time()) > state.setdefault("first", int(time.time())) else 0
        return state["shown"]

    target = (lambda secret: secret) if reader == "observe" else (lambda secret: state["shown"])
    assert not check(target, **{reader: read}).passed


@pytest.mark.real_clock
def test_an_observer_may_use_up_what_a_run_left_in_the_guards_runs_too(tmp_path):
    out = tmp_path / "out"
    assert check(sh(f"echo ok > {out}"), observe=lambda run: (out.read_text(), out.unlink())).passed


def test_a_program_that_names_the_clock_and_a_seed_is_watched_longer(tmp_path):
    clocked = Command([compiled(tmp_path, SEEDED_C % "(srand(time(0)), rand() % 5 ? -1 : atoi(argv[1]))"), "{secret}"])
    plain = Command([compiled(tmp_path, SEEDED_C % "rand()"), "{secret}"])
    script = server(tmp_path, "random.seed(int(time.time())); print(random.random() < 0.1)")
    for program in (clocked, plain, script):
        program.set_up()
    assert [program.code_signs([]).clock is ClockUse.SEEDS for program in (clocked, plain, script)] == [
        True,
        False,
        True,
    ]
    assert 0.9 ** ticks_to_watch(Criteria(0.1), 2, 300) < 0.005


def test_a_leak_on_a_secrets_first_run_alone_never_passes():
    accounts = {"alice"}

    def sign_up(name):
        return "taken" if name in accounts else accounts.add(name) or "welcome"

    result = check(sign_up, secrets={"member": "alice", "stranger": "bob"})
    assert result.verdict == "inconclusive"
    assert "first run of secret stranger" in result.reason


@pytest.mark.parametrize("seed", range(8))
def test_nor_beside_public_inputs_that_are_seldom_drawn(seed):
    first = [True]
    assert not check(lambda secret, _: bool(secret and first and first.pop()), public=range(64), seed=seed).passed


@pytest.mark.parametrize("seed", range(3))
def test_coins_that_run_out_soon_after_a_pass_is_due_are_noticed(seed):
    coins, runs = random.Random(seed), itertools.count()
    assert not check(lambda secret: secret ^ (next(runs) < 200 and coins.getrandbits(1)), max_runs=1000).passed


def test_a_rare_output_that_happens_to_come_first_is_no_alarm(tmp_path):
    coins, first = random.Random(0), [True]
    assert check(lambda secret: first.pop() if first else coins.random() < 0.002).passed
    assert check(server(tmp_path, "print('ok')", "print('starting', file=sys.stderr)")).passed


def test_one_run_that_works_does_not_make_up_for_the_rest(tmp_path):
    with pytest.raises(LeakageError, match="299 of 300 runs failed"):
        assert_leakage(sh("mkdir out && echo $1", cwd=tmp_path), [0, 1], bound=0.1, runs=300)


def test_stderr_that_is_held_back_until_the_end_is_not_lost(tmp_path):
    held = "import atexit; held = []; atexit.register(lambda: os.write(2, {}.encode()))"
    with pytest.raises(LeakageError, match="only as it ended"):
        check(server(tmp_path, "held.append(secret); print()", held.format("' '.join(held)")))
    assert check(server(tmp_path, "held.append(secret); print()", held.format("f'{len(held)} requests'"))).passed


def test_a_pass_that_only_the_final_solve_shows_still_faces_the_replay_guard(tmp_path, monkeypatch):
    look = Limits.look

    def loosely(limits, tolerance):
        look(limits, tolerance)
        limits.upper += tolerance > 1e-7

    monkeypatch.setattr(Limits, "look", loosely)
    assert "fixed seed" in check(server(tmp_path, FAIR, "coins.seed(1)"), max_runs=1000).reason


@pytest.mark.real_clock
def test_saved_runs_whose_clock_the_guard_never_saw_do_not_pass(tmp_path):
    saved = tmp_path / "runs.traces"
    later = functools.cache(lambda: time.time() + 0.9)
    steady, changing = (lambda s: time.time() and "a"), (lambda s: "ab"[time.time() > later()])
    for program, passes in [(steady, True), (changing, False)]:
        assert check(program, observe="length", runs=200, save_traces=saved).passed
        assert analyze_traces(saved, bound=0.1).passed
        assert analyze_traces(saved, bound=0.1, observe="stdout").passed is passes
