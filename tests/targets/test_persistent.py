import random
from contextlib import closing

import pytest
from programs import server

from pytest_leakage import LeakageError, Persistent, measure_leakage
from pytest_leakage.harness.targets.base import UNTIMED, Mode, NeedsLockStep

SECRETS = random.Random(0).choices("ab", k=60)


def outcomes(program, secrets, **mode):
    program.set_up()
    with closing(program.open(Mode(**mode))) as session:
        runs = list(session.run([program.prepare((secret,)) for secret in secrets]))
        session.finish()
    return runs


@pytest.mark.parametrize("mode", [{}, {"lock_step": True}, {"workers": 3}])
def test_replies_keep_their_bytes_and_order(mode):
    secrets = [b"%d\r \xff\0" % number + b"x" * 100 for number in range(5000)]
    assert [run.stdout for run in outcomes(Persistent(["cat"]), secrets, **mode)] == [s + b"\n" for s in secrets]


@pytest.mark.parametrize(
    "body",
    [
        "if secret == 'a': os.write(2, b'seen')\nprint('ok')",
        "print('ok', flush=True)\nif secret == 'a': sum(range(20000)); os.write(2, b'seen')",
    ],
)
def test_stderr_is_credited_to_its_request(tmp_path, body):
    runs = outcomes(server(tmp_path, body), SECRETS * 6)
    assert [run.stderr for run in runs] == [b"seen" * (secret == "a") for secret in SECRETS * 6]


def test_stderr_after_a_pause_is_credited_with_settle(tmp_path):
    body = "print('ok', flush=True)\nif secret == 'a': time.sleep(0.03); os.write(2, b'seen')"
    assert [run.stderr for run in outcomes(server(tmp_path, body, settle=0.3), "bab")] == [b"", b"seen", b""]


def test_a_flood_on_stderr_does_not_stall(tmp_path):
    runs = outcomes(server(tmp_path, "sys.stderr.write('x' * 200000 + '\\n'); print('ok')"), "abab")
    assert {len(run.stderr) for run in runs} == {200001}


@pytest.mark.parametrize("trouble", ["os.write(2, b'rare')", "os._exit(1)"])
def test_trouble_while_pipelined_is_never_credited_by_guess(tmp_path, trouble):
    program = server(tmp_path, f"if count == 3000: {trouble}\nprint('ok')")
    with pytest.raises(NeedsLockStep):
        outcomes(program, "ab" * 2000)
    runs = outcomes(program, "ab" * 2000, lock_step=True)
    assert [index for index, run in enumerate(runs) if run != runs[0]] == [3000]


def test_the_check_starts_again_in_lock_step(tmp_path):
    program = server(tmp_path, "if secret == 'a' and count == 1000 or count == 1001: os.write(2, b'rare')\nprint('ok')")
    result = measure_leakage(program, ["a", "b"], bound=0.1, runs=2000, seed=0)
    assert "started again" in " ".join(result.notes)
    assert (result.runs, result.distinct_outputs) == (2000, 2)


def test_a_crash_or_hang_is_observed_and_a_new_process_takes_over(tmp_path):
    body = "if secret == 'crash': sys.exit('boom')\nif secret == 'hang': time.sleep(60)\nprint('ok')"
    runs = outcomes(server(tmp_path, body, timeout=1), ["a", "crash", "a", "hang", "a"])
    assert [run.status for run in runs] == [0, "quit with 1", 0, "timed out", 0]
    assert runs[1].stderr == b"boom\n"


def test_a_crash_just_after_the_reply_belongs_to_that_request(tmp_path):
    runs = outcomes(server(tmp_path, "print('ok', flush=True)\nif secret == 'b': os._exit(4)"), "aaaaabab")
    assert [run.exit for run in runs] == [0, 0, 0, 0, 0, 4, 0, 4]


def test_a_declared_banner_is_skipped(tmp_path):
    program = server(tmp_path, "print(secret)", setup="print('hello\\nv1', flush=True)", banner=2)
    assert [run.stdout for run in outcomes(program, "ab")] == [b"a\n", b"b\n"]


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("print('banner')", "print(secret)"),
        ("print('banner', flush=True); time.sleep(0.3)", "print(secret)"),
        ("print('banner', flush=True)", "time.sleep(0.05); print(secret)"),
        ("", "print(secret + '\\n> ', end='')"),
        ("", "print('ok')\nif count == 700: print('checkpoint')"),
    ],
)
def test_a_stray_line_is_an_error(tmp_path, setup, body):
    with pytest.raises(LeakageError, match="no request asked for"):
        outcomes(server(tmp_path, body, setup), "ab" * (500 if "700" in body else 3))


@pytest.mark.parametrize(
    ("make", "secrets", "message"),
    [
        (lambda: Persistent(["sort"], timeout=0.3), "ab", "flush each reply"),
        (lambda: Persistent(["true"]), "ab", "every run failed"),
        (lambda: Persistent(["sh", "-c", "echo broken >&2; exit 2"]), "ab", "every run failed .*broken"),
        (lambda: Persistent(["cat", "{secret}"]), "ab", "take no placeholder"),
        (lambda: Persistent(["cat"], line="fixed"), "ab", "never reaches"),
        (lambda: Persistent(["cat"]), ["a\nb", "c"], "line break"),
        (lambda: Persistent(["cat", "/dev/zero"], max_output=10**5), "ab", "more than 100,000 bytes"),
    ],
)
def test_bad_programs_are_errors(make, secrets, message):
    with pytest.raises(LeakageError, match=message):
        measure_leakage(make(), list(secrets), bound=0.1)


def test_requests_go_ahead_again_once_their_times_are_no_longer_wanted(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.targets.process.conversation.QUICK_NANOSECONDS", 10**10)
    program = Persistent(["cat"])
    program.set_up()
    with closing(program.open(Mode())) as session:
        for wanted in (True, False):
            session.time_every_run(wanted)
            session.nanoseconds.clear()
            list(session.run([program.prepare(("a",))] * 200))
            assert (UNTIMED not in session.nanoseconds) is wanted
