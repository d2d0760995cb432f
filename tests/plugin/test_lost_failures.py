"""A failure must not be lost, and a secret not shown, by anything that happens around a check."""

import json
import signal
import subprocess
import sys

import pytest
from programs import eventually, running

PASSES = ["--leakage-bound=0.1", "--leakage-cmd=true {secret}", "--leakage-secrets=0,1"]
FILES = ["--leakage-json=out.json", "--leakage-report=out.html", "--leakage-markdown=out.md"]


@pytest.mark.parametrize(("stop", "more"), [(signal.SIGKILL, []), (signal.SIGTERM, ["--leakage-compare=out.json"])])
def test_a_killed_run_leaves_no_passing_report_no_child_and_no_secret(pytester, run_pytest, stop, more):
    assert run_pytest(*PASSES, *FILES).ret == 0
    hangs = "--leakage-cmd=sh -c 'sleep 60 & echo $0 >where; echo $$ $! >pids; wait' {secret_file}"
    pids = pytester.path / "pids"
    argv = [sys.executable, "-m", "pytest", "-p", "leakage", PASSES[0], hangs, PASSES[2], *FILES, *more]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as run:
        assert eventually(lambda: pids.exists() and pids.read_text().endswith("\n"))
        secret_file = pytester.path / (pytester.path / "where").read_text().strip()
        assert secret_file.exists()
        run.send_signal(stop)
    assert eventually(lambda: not running(pids.read_text().split()) and not secret_file.parent.parent.exists())
    audit = json.loads((pytester.path / "out.json").read_text())
    assert ("has not ended" in audit["incomplete"], len(audit["checks"])) == (True, len(more))
    for name in ("out.html", "out.md"):
        assert "check passed" not in (pytester.path / name).read_text().lower()


def test_a_report_keeps_its_mode_and_is_written_through_a_link(pytester, run_pytest):
    real = pytester.path / "real.json"
    real.touch(0o600)
    (pytester.path / "out.json").symlink_to(real)
    run_pytest(*PASSES, FILES[0])
    assert (real.stat().st_mode & 0o777, len(json.loads(real.read_text())["checks"])) == (0o600, 1)


def test_a_report_that_cannot_be_written_is_found_before_any_test_runs(pytester, run_pytest):
    pytester.makepyfile(test_it="def test_it(): open('ran', 'w')")
    assert run_pytest("--leakage-json=test_it.py/out.json").ret == pytest.ExitCode.USAGE_ERROR
    assert not (pytester.path / "ran").exists()


@pytest.mark.parametrize(
    "test",
    [
        "@pytest.fixture\ndef audited(): check()\ndef test_it(audited): pass",
        "@pytest.fixture(scope='module')\ndef audited(): check()\ndef test_it(audited): pass",
        "@pytest.fixture\ndef audited():\n    yield\n    check()\ndef test_it(audited): pass",
        "class Test(unittest.TestCase):\n    def test_it(self): check()",
        "class Test(unittest.TestCase):\n    def setUp(self): check()\n    def test_it(self): pass",
        "def test_it(): assert measure_leakage(targets.pop(), [0, 1], bound=0.1).passed",
    ],
)
def test_the_first_failure_stands_when_a_test_is_run_again(pytester, run_pytest, test):
    pytester.makepyfile(
        "import pytest, unittest\nfrom pytest_leakage import assert_leakage, measure_leakage\n"
        "targets = [lambda secret: 0, lambda secret: 0, lambda secret: secret]\n"
        f"def check(): assert_leakage(targets.pop(), [0, 1], bound=0.1)\n{test}"
    )
    assert run_pytest("-p", "rerunfailures", "--reruns=2").ret == 1


@pytest.mark.parametrize(
    "call",
    [
        "assert_leakage(len, SECRETS, bond=0.1)",
        "assert_leakage(lambda s: print(s) or logging.error(s) or 0, SECRETS, bound=0.1)",
        "assert_leakage(lambda s: pytest.fail(s), SECRETS, bound=0.1)",
    ],
)
def test_pytest_shows_no_labelled_secret(pytester, run_pytest, call):
    pytester.makepyfile(
        "import logging, pytest\nfrom pytest_leakage import assert_leakage\n"
        f"SECRETS = dict(mine='sword' + 'fish', yours='marlin' + 'spike')\ndef test_it(): {call}"
    )
    result = run_pytest("--junitxml=out.xml", "-o", "junit_logging=all")
    shown = result.stdout.str() + (pytester.path / "out.xml").read_text()
    assert result.ret == 1
    assert "swordfish" not in shown
    assert "marlinspike" not in shown


def test_a_long_summary_still_says_what_was_ignored(pytester, run_pytest):
    pytester.makepyfile(
        "import pytest\nfrom pytest_leakage import assert_leakage\n@pytest.mark.parametrize('n', range(11))\n"
        "def test_it(n): assert_leakage(lambda secret: 'ok', [0, 1])"
    )
    assert (
        run_pytest("--leakage-bound=0.1", "--leakage-ignore=time,logs").stdout.str().count("Ignored: time, logs") == 11
    )
