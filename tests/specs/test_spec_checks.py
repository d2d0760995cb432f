"""Each kind of check, run from a spec file that is not in the current folder."""

import json
import math
from pathlib import Path

import networkx as nx
import pytest

from pytest_leakage import CheckFailed, LeakageError, read_audit
from pytest_leakage.harness import scope
from pytest_leakage.harness.specs import load_spec


@pytest.fixture
def run(tmp_path):
    """Run one check, given the lines below its name, and return its result."""

    def run(lines, **files):
        for name, content in files.items():
            (tmp_path / name).write_text(content)
        (tmp_path / "a.leakage.toml").write_text(f'[[check]]\nname = "it"\nseed = 1\n{lines}')
        results, before = [], Path.cwd()
        with scope.entered(scope.Scope(publish=results.append)):
            try:
                returned = load_spec(tmp_path / "a.leakage.toml")["it"]()
            except CheckFailed:
                returned = None
        [result] = results
        assert result.passed == (returned is not None)
        assert Path.cwd() == before
        return result

    return run


def test_a_program_is_built_and_run_in_the_folder_of_the_spec(run):
    result = run(
        """
        build = "cp source built"
        command = ["grep", "-qx", "{secret}", "built"]
        secrets = { member = "ann@example.org", stranger = "bo@example.org" }
        ok_exits = [0, 1]
        bound = 0.1
        """,
        source="ann@example.org\n",
    )
    assert (result.verdict, result.secrets) == ("fail", ("member", "stranger"))
    assert "example.org" not in repr(result)


@pytest.mark.parametrize(
    ("observe", "bits"),
    [
        ('"stdout"', 2),
        ('"length"', 0),
        ('"json=user.id"', 2),
        ('{ json = "user.id", resolution = 2 }', 1),
        (r"""['mask=id": (\d)']""", 0),
        (r"[{ mask = ['0|1'], keep_length = false }]", math.log2(3)),
    ],
)
def test_observers(run, observe, bits):
    outputs = [json.dumps({"user": {"id": secret}}) for secret in range(4)]
    rows = "".join(json.dumps({"secret": secret, "out": out}) + "\n" for secret, out in enumerate(outputs))
    result = run(f'traces = "runs"\nobserve = {observe}\nignore = "masked"\nbound = 0.5', runs=rows * 100)
    assert result.estimate == pytest.approx(bits, abs=0.02)
    assert result.verdict == ("fail" if bits else "pass")


def test_a_leak_shows_only_given_the_public_input(run):
    spec = 'command = "expr {secret} = {public}"\nsecrets = [0, 1]\npublic = [0, 1]\nbound = 0.1'
    assert run(spec).verdict == "fail"


def test_a_persistent_program(run):
    result = run('command = "cat"\npersistent = true\nline = "to {secret}"\nsecrets = [0, 1]\nbound = 0.1')
    assert (result.subject.kind, result.heat_map.outputs) == ("persistent", ["to 0", "to 1"])


def test_classes_bytes_and_files_as_secrets(run):
    result = run(
        """
        command = "wc -c"
        stdin = "{secret}"
        runs = 60
        bound = 0.1
        [check.secrets]
        short = { any_of = ["a", "b"] }
        binary = { hex = "00ff" }
        stored = { file = "key" }
        """,
        key="four",
    )
    seen = zip(result.heat_map.secrets, result.heat_map.shares, strict=True)
    lengths = {secret: result.heat_map.outputs[row.index(1)].strip('" ') for secret, row in seen}
    assert lengths == {"short": "1", "binary": "2", "stored": "4"}


@pytest.mark.parametrize(
    "design",
    [
        "{ matrix = [[0.75, 0.25], [0.25, 0.75]], tolerance = 0.01 }",
        '{ protocol = "randomized-response", truth = 0.75, tolerance = 0.01 }',
    ],
)
def test_a_trace_file_against_a_design(run, design):
    rows = "".join(f"{row},{row % 2},{row % 2}\n" for row in range(200))
    spec = f'traces = "runs"\nsecret = "who"\ncolumns = ["said"]\ndesign = {design}'
    result = run(spec, runs=f"row,who,said\n{rows}")
    assert result.bound == pytest.approx(1 + 0.75 * math.log2(0.75) + 0.25 * math.log2(0.25) + 0.01)
    assert (result.verdict, result.runs, result.subject.name) == ("fail", 200, "runs")


def test_a_prism_model_as_the_design(run):
    pytest.importorskip("stormpy")
    model = """
        dtmc
        const int s;
        module coin
            said : [0..2] init 2;
            [] said=2 -> 0.75 : (said'=s) + 0.25 : (said'=1-s);
        endmodule
    """
    design = '{ model = "coin", secret = "s", secrets = [0, 1], observe = "said", tolerance = 0.01 }'
    result = run(f'command = "cat"\npersistent = true\nsecrets = [0, 1]\ndesign = {design}', coin=model)
    assert result.bound == pytest.approx(0.1987, abs=1e-4)


def test_a_graph(run):
    edges = "\n".join(nx.generate_edgelist(nx.florentine_families_graph(), data=False))
    result = run('graph = "release"\nmax_fraction = 0.2\nattacker = "blind"', release=edges)
    assert (result.verdict, result.nodes, result.bound, result.attacker) == ("fail", 15, 0.2, "blind")
    assert result.inputs[0].source == "release"


def test_an_error_while_running_names_the_file_and_the_check(run):
    with pytest.raises(LeakageError, match=r"gone\.csv.*\nin a\.leakage\.toml, check 'it'"):
        run('traces = "gone.csv"\nbound = 0.1')


def test_pytest_collects_a_test_for_each_check_and_reports_each_once(pytester):
    check = '[[check]]\nname = "{}"\ntraces = "{}"\nbound = 0.1\n'
    specs = pytester.mkdir("privacy")
    (specs / "runs.csv").write_text("secret,output\n" + "a,0\nb,0\n" * 500)
    (specs / "a.leakage.toml").write_text(check.format("is safe", "runs.csv") + check.format("lost", "gone"))
    pytester.runpytest_subprocess("--leakage-json=out.json").assert_outcomes(passed=1, failed=1)
    assert [(found.id, found.verdict) for found in read_audit(pytester.path / "out.json").checks] == [
        ("privacy/a.leakage.toml::is safe", "pass"),
        ("privacy/a.leakage.toml::lost", "error"),
    ]
