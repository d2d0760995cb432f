import json
import shlex

import pytest

ECHO = ["--leakage-cmd=echo {secret}", "--leakage-secrets=0,1"]
QUIET = ["--leakage-cmd=true {secret}", "--leakage-secrets=0,1"]


def checks(pytester):
    return json.loads((pytester.path / "out.json").read_text())["checks"]


def test_a_command_line_check_runs_alone_and_sets_the_exit_status(pytester, run_pytest):
    pytester.makepyfile(test_broken="import nothing_like_this")
    assert run_pytest("--leakage-bound=0.1", *QUIET).ret == 0
    failed = run_pytest("--leakage-bound=0.1", *ECHO, "--leakage-json=out.json")
    assert failed.ret == 1
    failed.stdout.fnmatch_lines(["LEAK leakage-cmd: * to 1 bits at 99%, bound 0.1 (2 secrets, * runs, * s)"])
    (check,) = checks(pytester)
    assert {"id", "kind", "verdict", "reason", "bound", "lower", "estimate", "upper", "runs"} <= set(check)
    run_pytest(*shlex.split(check["rerun"])[1:], "--leakage-json=out.json")
    assert checks(pytester)[0]["history"] == check["history"]


def test_stdin_persistent_observers_and_quoted_secrets(pytester, run_pytest):
    common = ["--leakage-bound=0.1", '--leakage-secrets="a,b", cde', "--leakage-cmd=cat", "--leakage-json=out.json"]
    assert run_pytest(*common, "--leakage-stdin={secret}", "--leakage-observe=length").ret == 0
    assert run_pytest(*common, "--leakage-persistent").ret == 1
    assert checks(pytester)[0]["secrets"] == ["a,b", "cde"]


def test_build_watch_and_saved_traces(pytester, run_pytest):
    more = ["--leakage-build=touch built", "--leakage-watch=shown", "--leakage-save-traces=runs"]
    run_pytest("--leakage-bound=0.1", *ECHO, *more, spawn=True).stdout.fnmatch_lines(["shown", "exit status 0"])
    assert (pytester.path / "built").exists()
    (saved,) = (pytester.path / "runs").iterdir()
    run_pytest("--leakage-bound=0.1", f"--leakage-traces={saved}").stdout.fnmatch_lines(["LEAK leakage-traces: *"])


def test_trace_columns_can_be_chosen(pytester, run_pytest):
    pytester.makefile(".csv", runs="same,who,told\n" + "x,a,a\nx,b,b\n" * 200)
    common = ["--leakage-bound=0.1", "--leakage-traces=runs.csv", "--leakage-secret-column=who"]
    assert (run_pytest(*common).ret, run_pytest(*common, "--leakage-columns=0", "--leakage-header=yes").ret) == (1, 0)


def test_the_graph_gate(pytester, run_pytest):
    pytester.makefile(".txt", release="a b\nb c\nc d\nd e\ne f\nc g\n")
    result = run_pytest(
        "--leakage-graph=release.txt", "--leakage-max-reidentified=0.05", "--leakage-json=out.json", spawn=True
    )
    assert result.ret == 1
    assert {"verdict": "fail", "nodes": 7, "edges": 6}.items() <= checks(pytester)[0].items()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\nleakage_bound = 0.25\nleakage_max_runs = 5000"),
        ("pyproject.toml", "[tool.pytest.ini_options]\nleakage_bound = 0.25\nleakage_max_runs = 5000"),
        ("pyproject.toml", "[tool.pytest]\nleakage_bound = 0.25\nleakage_max_runs = 5000"),
    ],
)
def test_ini_keys_apply_and_options_override_them(pytester, run_pytest, name, text):
    (pytester.path / name).write_text(text)
    run_pytest(*ECHO).stdout.fnmatch_lines(["LEAK * bound 0.25 *"])
    run_pytest(*ECHO, "--leakage-bound=0.5").stdout.fnmatch_lines(["LEAK * bound 0.5 *"])


@pytest.mark.parametrize(
    "ini", ["leakage_cmd = true {secret}\nleakage_secrets = 0,1", "addopts = " + shlex.join(QUIET)]
)
def test_a_configured_check_joins_the_suite(pytester, run_pytest, ini):
    pytester.makeini(f"[pytest]\nleakage_bound = 0.1\n{ini}")
    pytester.makepyfile("def test_other(): assert False")
    run_pytest().assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--leakage-bound=-1"], "--leakage-bound must be a number of bits from 0 up"),
        (["--leakage-bound=nan"], "--leakage-bound must be"),
        (["--leakage-confidence=99"], "such as 0.99"),
        (["-o", "leakage_bound=much"], "ini key leakage_bound must be"),
        (["-o", "leakage_bund=0.1"], "Did you mean leakage_bound?"),
        (["-o", "lekage_bound=0.1"], "Did you mean leakage_bound?"),
        (["--leakage-secrets=0,1"], "--leakage-secrets needs --leakage-cmd"),
        (["--leakage-cmd=true"], "--leakage-cmd needs --leakage-secrets"),
        (["--leakage-json=."], "names the folder"),
        (["--leakage-traces=a.csv", "--leakage-json=a.csv"], "would overwrite"),
        (["--leakage-compare=absent.json"], "cannot read"),
        (["--leakage-bound=0.1"], "no check ran"),
        (["--leakage-max-reidentified=0.1"], "no check ran"),
        (["--leakage-bound=0.1", *ECHO, "-k", "nothing"], "no check ran"),
        (["--leakage-bound=0.1", *QUIET, "--leakage-json=test_it.py/out.json"], "cannot write"),
        (ECHO, "no bound"),
        (["--leakage-traces=a.csv", "--leakage-traces=b.csv"], "given twice"),
        (["-o", "leakage_bound=0.1", *ECHO, "-k", "other", "test_it.py"], "was deselected"),
        (["--leakage-bound=0.1", "--leakage-cmd=./absent {secret}", "--leakage-secrets=0,1"], "does not exist"),
        (["--leakage-bound=0.1", "--leakage-cmd=echo", "--leakage-secrets=0,1"], "never reaches"),
        (["--leakage-bound=0.1", "--leakage-cmd=false {secret}", "--leakage-secrets=0,1"], "every run failed"),
        (["--leakage-bound=0.1", ECHO[0], "--leakage-secrets=0"], "at least two"),
        (["--leakage-bound=0.1", ECHO[0], "--leakage-secrets=0,0"], "repeated"),
        (["--leakage-bound=0.1", ECHO[0], "--leakage-secrets=0,1,"], "empty item"),
    ],
)
def test_bad_input_is_a_short_error_and_never_a_pass(pytester, run_pytest, args, message):
    pytester.makepyfile(test_it="def test_other(): pass")
    result = run_pytest(*args)
    shown = result.stdout.str() + result.stderr.str()
    assert result.ret in (1, 4)
    assert message in shown
    assert "Traceback" not in shown
    assert "raise " not in shown


def test_a_misspelt_key_in_a_file_is_an_error(pytester, run_pytest):
    pytester.makeini("[pytest]\nleakage-bound = 0.1")
    run_pytest().stderr.fnmatch_lines(["*unknown ini key leakage-bound*"])


def test_a_path_after_a_space_cannot_lose_the_configuration(pytester, run_pytest, tmp_path):
    pytester.makeini("[pytest]\nleakage_confidence = 0.9999")
    (tmp_path / "pytest.ini").write_text("")
    (tmp_path / "runs.csv").write_text("a,x\nb,x\n")
    result = run_pytest("--leakage-bound=0.1", "--leakage-traces", tmp_path / "runs.csv")
    assert "equals sign" in result.stderr.str() or "at 99.99%" in result.stdout.str()


def test_a_credential_that_goes_to_the_wrong_flag_is_not_repeated(pytester):
    outcome = pytester.runpytest("--leakage-header=Authorization: Bearer sesame77")
    outcome.stderr.fnmatch_lines(["*--leakage-header must be yes or no."])
    assert "sesame77" not in str(outcome.stderr)
