import json
import os
import pty
import subprocess
import sys
from xml.etree import ElementTree

import pytest

SUITE = """
import random
import pytest
from pytest_leakage import Command, assert_leakage

@pytest.mark.parametrize("chance", [0.5, 0.1])
def test_coin(chance):
    coins = random.Random(0)
    assert_leakage(lambda secret: secret ^ (coins.random() < chance), [0, 1])

@pytest.mark.leakage(bound=1.5, max_runs=5000)
def test_marked():
    assert_leakage(lambda secret: secret % 2, range(4))
    assert_leakage(lambda secret: 0, range(4), bound=0.2)

def test_error():
    assert_leakage(Command([]), [0, 1])
"""
OUTPUTS = ["--leakage-json=out.json", "--leakage-report=out.html", "--leakage-markdown=out.md", "--junitxml=out.xml"]


def audit(pytester):
    return json.loads((pytester.path / "out.json").read_text())


def test_an_unrelated_suite_sees_nothing_and_loads_nothing(pytester, run_pytest):
    pytester.makepyfile(
        """
        import sys
        def test_it():
            assert "pytest_leakage.harness.plugin" in sys.modules
            assert not {"numpy", "msgspec", "tqdm", "subprocess_tee", "hypothesis"} & set(sys.modules)
        """
    )
    result = run_pytest("-q", spawn=True)
    result.assert_outcomes(passed=1)
    assert "leakage" not in result.stdout.str()


def test_a_check_of_a_plain_command_loads_no_library_that_it_does_not_use(pytester, run_pytest):
    pytester.makepyfile(
        """
        import sys
        from pytest_leakage import Command, assert_leakage
        def test_it():
            assert_leakage(Command(["true", "{secret}"]), [0, 1], bound=0.1, seed=0)
            assert not {"httpx", "scipy.special", "sklearn", "networkx", "numba"} & set(sys.modules)
        """
    )
    run_pytest("-q", spawn=True).assert_outcomes(passed=1)


def test_every_check_reaches_every_output_and_xdist_changes_nothing(pytester, run_pytest):
    pytester.makepyfile(test_it=SUITE)
    pytester.makeini("[pytest]\nleakage_ignore = time")  # No seed repeats the time that a run takes.
    seen = []
    for extra in ([], ["-p", "xdist", "-n2"]):
        result = run_pytest("--leakage-bound=0.1", "--leakage-seed=3", *OUTPUTS, *extra, spawn=True)
        result.assert_outcomes(passed=2, failed=2)
        result.stdout.fnmatch_lines(
            ["  run again: pytest 'test_it.py::test_coin?0.1?' --leakage-bound=0.1 --leakage-seed=3"]
        )
        result.stdout.fnmatch_lines(["*= leakage =*", "PASS test_it.py::test_coin*", "LEAK *", "ERROR *is empty*"])
        seen.append([check | {"seconds": 0} for check in audit(pytester)["checks"]])
        properties = [p.attrib for p in ElementTree.parse(pytester.path / "out.xml").iter("property")]
        assert {"name": "leakage.2.bound", "value": "0.2"} in properties
        assert all(
            "test_marked" in (pytester.path / name).read_text().replace("\\", "") for name in ("out.html", "out.md")
        )
    assert seen[0] == seen[1]
    assert [(check["verdict"], check["bound"]) for check in seen[0]] == [
        ("pass", 0.1),
        ("fail", 0.1),
        ("pass", 1.5),
        ("pass", 0.2),
        ("error", None),
    ]
    assert seen[0][3]["id"] == "test_it.py::test_marked #2"
    assert (audit(pytester)["format"], audit(pytester)["incomplete"]) == (1, "")


def test_a_command_line_check_works_under_xdist(run_pytest):
    check = ["--leakage-bound=0.1", "--leakage-cmd=echo {secret}", "--leakage-secrets=0,1"]
    run_pytest("-p", "xdist", "-n1", *check, spawn=True).assert_outcomes(failed=1)


@pytest.mark.parametrize(("marker", "message"), [("bond=0.1", "Did you mean bound"), ("-1", "from 0 up")])
def test_a_bad_marker_is_an_error(pytester, run_pytest, marker, message):
    pytester.makepyfile(f"import pytest\n@pytest.mark.leakage({marker})\ndef test_it(): pass")
    result = run_pytest()
    assert result.ret == 1
    assert message in result.stdout.str()


def test_an_interrupted_run_is_written_and_says_so(pytester, run_pytest):
    stop = "\ndef stop(secret): raise KeyboardInterrupt\ndef test_stop(): assert_leakage(stop, [0, 1])"
    pytester.makepyfile(SUITE + stop)
    assert run_pytest("--leakage-bound=0.1", *OUTPUTS, spawn=True).ret == pytest.ExitCode.INTERRUPTED
    assert "interrupted" in audit(pytester)["incomplete"]
    assert [check["verdict"] for check in audit(pytester)["checks"]][::5] == ["pass", "error"]


def test_a_test_that_breaks_before_its_check_leaves_the_audit_incomplete(pytester, run_pytest):
    pytester.makepyfile("def test_it(missing_fixture): pass")
    run_pytest("--leakage-json=out.json")
    assert "failed without reaching a check" in audit(pytester)["incomplete"]


def test_a_failed_check_is_not_retried_until_it_passes(pytester, run_pytest):
    pytester.makepyfile(
        """
        from pytest_leakage import assert_leakage
        targets = [lambda secret: 0, lambda secret: secret]
        def test_it():
            assert_leakage(targets.pop(), [0, 1], bound=0.1)
        """
    )
    assert run_pytest("-p", "rerunfailures", "--reruns=2", spawn=True).ret == 1


def test_moved_checks_are_flagged(pytester, run_pytest):
    check = ["--leakage-bound=0.1", "--leakage-secrets=0,1", "--leakage-json=out.json"]
    run_pytest(*check, "--leakage-cmd=true {secret}")
    run_pytest(*check, "--leakage-cmd=echo {secret}", "--leakage-compare=out.json").stdout.fnmatch_lines(["MOVED *"])
    assert audit(pytester)["changes"][0]["worse"]


def test_output_cannot_drive_the_terminal(run_pytest):
    result = run_pytest("--leakage-bound=0.1", "--leakage-cmd=printf '\\033[2J%s' {secret}", "--leakage-secrets=0,1")
    assert "\\x1b[2J" in result.stdout.str()
    assert "\x1b" not in result.stdout.str()


def test_a_long_check_draws_a_progress_bar_on_a_terminal(pytester):
    pytester.makepyfile(
        """
        from pytest_leakage import measure_leakage
        from pytest_leakage.harness.checks import lifecycle
        def test_it():
            lifecycle.PROGRESS_DELAY_SECONDS = 0
            assert measure_leakage(lambda secret: 0, [0, 1], bound=0.1)
        """
    )
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-m", "pytest", "-q"], stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.write(theirs, b".")
    assert b"leakage   0%|" in os.read(ours, 10000)
    os.close(ours)
    os.close(theirs)


def test_a_check_that_fails_in_a_thread_fails_its_test(pytester, run_pytest):
    pytester.makepyfile(
        """
        import threading
        from pytest_leakage import assert_leakage
        def test_it():
            thread = threading.Thread(target=assert_leakage, args=(abs, [0, 1]))
            thread.start()
            thread.join()
        """
    )
    run_pytest("--leakage-bound=0.1").assert_outcomes(failed=1)


@pytest.mark.parametrize(("flags", "detailed"), [((), 0), (("-v",), 2)])
def test_many_passes_are_shortened_unless_pytest_is_verbose(pytester, run_pytest, monkeypatch, flags, detailed):
    monkeypatch.setattr("pytest_leakage.harness.plugin.publishing.DETAILED_PASSES", 1)
    pytester.makepyfile("""
        from pytest_leakage import assert_traces

        def test_twice():
            for _ in range(2):
                assert_traces([(0, "ok"), (1, "ok")] * 100, bound=0.1)
    """)
    result = run_pytest(*flags)
    result.assert_outcomes(passed=1)
    assert result.stdout.str().count("  observed: ") == detailed
