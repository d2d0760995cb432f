import os
from contextlib import closing
from pathlib import Path

import pytest
from programs import eventually, running, sh

from pytest_leakage import Command, FilesWritten, LeakageError, Run, measure_leakage
from pytest_leakage.harness.targets.base import Mode

AWKWARD = ["$(touch pwned)", "*", "{a,b}", "two words", "{secret}", "{secret_file}", "'\"\\", "-n", "é\n", ""]


def outcomes(command, secrets, **mode):
    command.set_up()
    with closing(command.open(Mode(**mode))) as session:
        return list(session.run([command.prepare((secret,)) for secret in secrets]))


@pytest.mark.parametrize(
    "command",
    [
        Command(["printf", "%s", "{secret}"]),
        Command("printf %s {secret}"),
        Command(["printf", "%s", lambda secret: secret]),
        Command(["cat"], stdin="{secret}"),
        Command(["sh", "-c", 'printf %s "$S"'], env={"S": "{secret}"}),
        Command(["cat", "{secret_file}"]),
        Command(["cat", "in/put"], files={"in/put": "{secret}"}),
    ],
)
@pytest.mark.parametrize("workers", [1, 3])
def test_secrets_arrive_literally_by_every_route(command, workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [run.stdout.decode() for run in outcomes(command, AWKWARD, workers=workers)] == AWKWARD
    assert not list(tmp_path.iterdir())


def test_parts_of_a_secret_have_placeholders():
    command = Command(["echo", "{secret.user}", "{secret.pin}", "{secret}"])
    assert outcomes(command, [{"user": "a", "pin": 7}])[0].stdout == b'a 7 {"user": "a", "pin": 7}\n'


def test_large_binary_input_and_output_do_not_stall():
    data = bytes(range(256)) * 4000
    assert outcomes(Command(["tee", "/dev/stderr"], stdin=lambda secret: secret), [data]) == [Run(data, data)]


def test_exit_status_signal_and_time_out_are_observations():
    command = sh("echo so far; case $1 in a) exit 3;; b) kill -TERM $$;; c) sleep 60;; esac", timeout=0.5)
    failed, killed, hung = outcomes(command, "abc")
    assert (failed.status, killed.exit, hung.status, hung.stdout) == (3, -15, "timed out", b"so far\n")


def test_a_program_that_closes_its_pipes_and_hangs_times_out():
    assert outcomes(sh("exec >&- 2>&-; sleep 60", timeout=0.2), [0])[0].timed_out


@pytest.mark.parametrize("script", ["sleep 60 & echo $!; wait", "sleep 60 & echo $!", "sleep 60 >&- 2>&- & echo $!"])
def test_a_grandchild_is_not_left_running(script):
    (run,) = outcomes(sh(script, timeout=0.5), [0])
    assert eventually(lambda: not running([run.stdout.decode().strip()]))


def test_output_of_a_background_process_is_not_lost():
    assert outcomes(sh("(sleep 0.1; echo $1) &"), ["late"])[0].stdout == b"late\n"


def test_a_fresh_directory_shows_what_was_written_and_is_removed():
    command = sh("pwd; echo $1 >> out; mkdir empty; rm gone", files={"kept": "1", "gone": "2"})
    first, second = outcomes(command, "ab")
    assert first.files == {"empty/": b"", "out": b"a\n", "gone (removed)": b""}
    assert second.files["out"] == b"b\n"
    assert not Path(first.stdout.decode().strip()).exists()


def test_a_relative_program_is_found_from_cwd(tmp_path):
    (tmp_path / "here").write_text("#!/bin/sh\nls; echo $1")
    (tmp_path / "here").chmod(0o755)
    assert outcomes(Command(["./here", "{secret}"], cwd=tmp_path), [1])[0].stdout == b"here\n1\n"


def test_no_descriptor_is_left_open():
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    outcomes(Command(["cat"], stdin="{secret}"), range(20), workers=2)
    with pytest.raises(LeakageError):
        outcomes(Command(["yes", "{secret}"], max_output=1000), range(20), workers=2)
    assert len(os.listdir("/dev/fd")) == before  # noqa: PTH208


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Command(["./absent", "{secret}"]), "does not exist"),
        (lambda: Command(["no-such-program", "{secret}"]), "not on PATH"),
        (lambda: Command(["plain", "{secret}"]), r"write \./plain"),
        (lambda: Command(["./plain", "{secret}"]), "not executable"),
        (lambda: Command(["./headless", "{secret}"]), "#! line"),
        (lambda: Command(["echo", "{secrets}"]), "never reaches"),
        (lambda: Command(["echo", lambda secret: "same"]), "never reaches"),
        (lambda: Command(["echo"], stdin="{secret}"), "stdin, which no run read"),
        (lambda: Command(["echo", lambda secret: f"\0{secret}"]), "NUL"),
        (lambda: Command(["echo", "{secret.name}"]), "part 'name'"),
        (lambda: Command(["echo", "{secret}", "{public}"]), "no public input"),
        (lambda: Command(["echo", "{secret}", "{secret[0]}"]), "not a placeholder"),
        (lambda: Command(["echo", "{secret}", "{secret.a-b.c}"]), "part 'a-b'"),
        (lambda: sh("true", timeout=None), "timeout must be"),
        (lambda: sh("true", env={"A=B": "x"}), "environment variable"),
        (lambda: sh("true", files={"a": "", "a/b": ""}), "in place of its directory"),
        (lambda: Command("echo {secret} | wc"), "no shell"),
        (lambda: Command("echo '{secret}"), "closing quotation"),
        (lambda: Command(["yes", "{secret}"]), "more than 16,777,216 bytes"),
        (lambda: Command(["cat"], files={"../out": "{secret}"}), "outside"),
        (lambda: sh("echo no such flag >&2; exit 2"), "every run failed .*status 2; stderr: no such flag"),
        (lambda: sh("sleep 60", timeout=0.05), "every run failed .*timed out"),
    ],
)
def test_bad_commands_are_errors(make, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plain").write_text("echo")
    Path("headless").write_text("echo")
    Path("headless").chmod(0o755)
    with pytest.raises(LeakageError, match=message):
        measure_leakage(make(), [0, 1], bound=0.1)


def test_failing_in_a_way_that_the_observer_cannot_see_is_still_an_error():
    with pytest.raises(LeakageError, match="every run failed"):
        measure_leakage(sh("echo unknown flag $1 >&2; exit 2"), [0, 1], bound=0.1, observe="stdout")


def test_a_status_can_be_declared_normal():
    assert measure_leakage(sh("echo denied; exit 1", ok_exits=[1]), [0, 1], bound=0.1).passed


def test_observing_files_that_are_never_written_is_an_error():
    with pytest.raises(LeakageError, match="no run left a file"):
        measure_leakage(sh("echo $1 > out.txt"), [0, 1], bound=0.5, observe=FilesWritten("*.log"))


def test_secrets_that_are_spelled_alike_are_repeated():
    with pytest.raises(LeakageError, match="give the program the same input"):
        measure_leakage(sh("true"), [1, "1", 2], bound=0.1)
