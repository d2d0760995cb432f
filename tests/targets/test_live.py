"""Build steps, watching a run, and being interrupted."""

import signal
import subprocess
import sys

import pytest
from programs import eventually, running, sh

from pytest_leakage import Command, LeakageError, Persistent, measure_leakage, watch

HANG = "sleep 60 & echo $$ $! >> pids; wait"


def test_a_build_step_runs_once_and_is_shown(tmp_path, capsys):
    script = "echo building; echo >> builds; printf '#!/bin/sh\\necho $1' > made; chmod +x made"
    target = Command(["./made", "{secret}"], cwd=tmp_path, build=["sh", "-c", script])
    for _ in range(2):
        assert measure_leakage(target, [0, 1], bound=0.1).verdict == "fail"
    assert (tmp_path / "builds").read_text() == "\n"
    assert capsys.readouterr().out == "building\n"


def test_a_failed_build_is_an_error():
    with pytest.raises(LeakageError, match="ended with status 2: no rule"):
        measure_leakage(sh("true", build=["sh", "-c", "echo no rule >&2; exit 2"]), [0, 1], bound=0.1)


@pytest.mark.parametrize("target", [Command(["cat"], stdin="{secret}"), Persistent(["cat"])])
def test_watching_shows_all_output_as_text(target, capsys):
    assert watch(target, b"\xff\x1b[2J and on") == 0
    assert capsys.readouterr().out == "\\xff\\x1b[2J and on\n"


def test_watching_keeps_the_time_out(capsys):
    assert watch(sh("sleep 60", timeout=0.1), 0) == 128 + signal.SIGKILL
    assert "timed out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("target", "stop"),
    [
        (f"Command(['sh', '-c', {HANG!r}, '{{secret}}']), workers=2", signal.SIGINT),
        (f"Command(['sh', '-c', {HANG!r}, '{{secret_file}}'])", signal.SIGTERM),
        (f"Command(['sh', '-c', {HANG!r}, '{{secret}}']), executor=ThreadPoolExecutor(2)", signal.SIGTERM),
        (f"Command(['sh', '-c', {HANG!r}, '{{secret}}']), executor=ThreadPoolExecutor(2)", signal.SIGINT),
        (f"Persistent(['sh', '-c', {HANG!r}]), workers=2", signal.SIGINT),
        (f"Command(['true', '{{secret}}'], build=['sh', '-c', {HANG!r}])", signal.SIGINT),
    ],
)
def test_an_interrupt_leaves_no_child(target, stop, tmp_path):
    code = f"""
import signal, tempfile
tempfile.tempdir = '.'
from concurrent.futures import ThreadPoolExecutor
signal.signal(signal.SIGINT, signal.default_int_handler)
from pytest_leakage import Command, Persistent, measure_leakage
measure_leakage({target}, secrets=[0, 1], bound=0.1)
"""
    pids = tmp_path / "pids"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stderr=subprocess.DEVNULL) as check:
        assert eventually(lambda: pids.exists() and running(pids.read_text().split() or ["0"]))
        check.send_signal(stop)
    assert check.returncode == -stop
    assert not list(tmp_path.glob("leakage-*"))
    assert eventually(lambda: not running(pids.read_text().split()))
