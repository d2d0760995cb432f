"""The plugin in unusual surroundings: CI logs, pipes, subtests, a read-only install and a later pytest."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import compiled

from pytest_leakage.harness.targets.native import why_untraceable
from pytest_leakage.reports.text.escaping import printable

PASSES = ["--leakage-bound=0.1", "--leakage-cmd=true {secret}", "--leakage-secrets=0,1"]


def ci_commands(result):
    return [line for line in result.outlines + result.errlines if "##[" in line or line.lstrip().startswith("::")]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a ##[error]b", r"a \x23#[error]b"),
        ("###vso[task.complete]", r"#\x23#vso[task.complete]"),
        ("  ::error file=a::b", r"  \x3a:error file=a::b"),
        ("::1 std::vector::at ## [1]", "::1 std::vector::at ## [1]"),
    ],
)
def test_only_what_a_ci_service_would_obey_is_escaped(text, shown):
    assert printable(text) == printable(shown) == shown


def test_outputs_labels_and_errors_stay_text_in_a_ci_log(pytester, run_pytest):
    pytester.makepyfile(
        """
        from pytest_leakage import Command, assert_leakage
        LABELLED = {"##[error]a": 0, "##[error]b": 1}
        def test_leak(): assert_leakage(lambda s: f"##[error]{s}\\n::error::x", LABELLED, bound=0.1)
        def test_error():
            assert_leakage(Command(["sh", "-c", "echo '##[error]' >&2; exit 1", "{secret}"]), [0, 1], bound=0.1)
        """
    )
    result = run_pytest()
    result.assert_outcomes(failed=2)
    assert r"for secret \x23#[error]" in result.stdout.str()
    assert ci_commands(result) == []


def test_a_report_is_written_once_through_a_pipe(pytester, run_pytest):
    pipe = pytester.path / "out.json"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as reader:
        received = reader.submit(pipe.read_text)
        assert run_pytest(*PASSES, "--leakage-json=out.json").ret == 0
    assert len(json.loads(received.result())["checks"]) == 1
    assert pipe.is_fifo()


def test_a_check_that_fails_in_a_subtest_is_an_ordinary_failure(pytester, run_pytest):
    pytester.makepyfile(
        """
        from pytest_leakage import assert_leakage
        def test_it(subtests):
            for factor in (1, 0):
                with subtests.test(factor=factor):
                    assert_leakage(lambda secret: secret * factor, [0, 1], bound=0.1)
        """
    )
    assert run_pytest("--leakage-json=out.json").ret == 1
    audit = json.loads((pytester.path / "out.json").read_text())
    assert (audit["incomplete"], [check["verdict"] for check in audit["checks"]]) == ("", ["fail", "pass"])


def test_an_unrelated_suite_needs_no_private_part_of_pytest(pytester, run_pytest, monkeypatch):
    unknown_keys = pytest.Config._get_unknown_ini_keys

    def for_pytest_alone(config):
        assert sys._getframe(1).f_globals["__name__"].startswith("_pytest")
        return unknown_keys(config)

    monkeypatch.setattr(pytest.Config, "_get_unknown_ini_keys", for_pytest_alone)
    pytester.makeini("[pytest]\nxfail_strict = true")
    pytester.makepyfile("def test_it(): pass")
    run_pytest().assert_outcomes(passed=1)


def test_an_epsilon_that_no_check_used_is_an_error(pytester, run_pytest):
    pytester.makepyfile("def test_other(): pass")
    result = run_pytest("--leakage-epsilon=1")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stdout.fnmatch_lines(["*--leakage-epsilon was given, but no check ran*"])


@pytest.mark.parametrize(
    ("flag", "call", "status"),
    [
        ("--leakage-epsilon=1", "measure_dp(lambda value: 0, [(0, 1)], runs=100)", 0),
        ("--leakage-bound=0.1", "measure_constant_time(abs, [0, 1], runs=100)", pytest.ExitCode.USAGE_ERROR),
    ],
)
def test_a_limit_counts_only_the_checks_that_it_applies_to(pytester, run_pytest, flag, call, status):
    pytester.makepyfile(f"from pytest_leakage import *\ndef test_it(): {call}")
    assert run_pytest(flag, spawn=True).ret == status


def test_every_kernel_loads_and_one_runs_where_no_folder_can_be_written():
    script = """
import importlib, pkgutil, numpy
from numba.core.caching import CacheImpl
CacheImpl._locator_classes = []  # As when numba can write neither beside the code nor in a home folder.
import pytest_leakage.attacks as attacks
for module in pkgutil.walk_packages(attacks.__path__, "pytest_leakage.attacks."):
    importlib.import_module(module.name)
from pytest_leakage.attacks.risk.giveaways.in_step import in_step
assert in_step(numpy.arange(100), numpy.arange(100)).all()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_bound_counts_the_instruction_traces_of_a_library(pytester, run_pytest):
    if problem := why_untraceable():
        pytest.skip(problem)
    library = compiled(pytester.path, "int first(const char *secret) { return secret[0]; }", "-shared", "-fPIC")
    flags = [
        f"--leakage-library={library}",
        "--leakage-function=first",
        "--leakage-args=secret",
        "--leakage-secrets=a,b",
    ]
    result = run_pytest(*flags, "--leakage-constant-time", "--leakage-bound=0.1", spawn=True)
    assert result.ret == 0
