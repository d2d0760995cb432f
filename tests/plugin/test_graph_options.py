"""The whole job on a graph with no Python: audit, sweep, write the release and its truth, report."""

import json

import networkx as nx
import pytest

LIMIT = "--leakage-max-reidentified=0.2"
QUICK = ["--leakage-trials=1", "--leakage-seed=1"]


@pytest.fixture
def run(pytester, run_pytest):
    """Run pytest beside a graph whose edges have weights, and return its exit status and its one check."""
    graph = nx.powerlaw_cluster_graph(200, 3, 0.3, seed=1)
    rows = [f"{at},p{a},p{b}" for at, (a, b) in enumerate(graph.edges, 10_000)]
    pytester.makefile(".csv", full="\n".join(["time,one,other", *rows]))
    pytester.makefile(".csv", bare="\n".join(f"p{a},p{b}" for a, b in graph.edges))
    pytester.makefile(".csv", people="\n".join(["id,age", *(f"p{node},{node % 3}" for node in graph)]))

    def run(*args):
        status = run_pytest(*args, "--leakage-json=out.json", spawn=True).ret
        (check,) = json.loads((pytester.path / "out.json").read_text())["checks"]
        return status, check

    return run


FULL = ["--leakage-graph=full.csv", "--leakage-columns=one,other", "--leakage-nodes=people.csv", *QUICK]


def test_from_an_audit_to_a_release_that_passes(run, pytester):
    status, audit = run(*FULL, LIMIT, "--leakage-claim=Nobody is named")
    assert (status, audit["verdict"], audit["claim"]) == (1, "fail", "Nobody is named")
    assert {column["name"] for column in audit["columns"]} == {"time", "age"}

    more = ["--leakage-methods=hay", "--leakage-write-release=out", "--leakage-report=a.html"]
    status, sweep = run("--leakage-graph=bare.csv", "--leakage-attacker=blind", *QUICK, LIMIT, *more)
    assert (status, sweep["kind"]) == (0, "sweep")
    assert all(file["sha256"] in (pytester.path / "a.html").read_text() for file in sweep["written"])

    original = ["--leakage-original=full.csv", "--leakage-original-columns=1,2", "--leakage-original-nodes=people.csv"]
    release = ["--leakage-graph=out/release.csv", "--leakage-truth=out/truth.csv", "--leakage-attacker=blind"]
    status, again = run(*release, *original, *QUICK, "--leakage-max-reidentified=0.6")
    assert (status, again["common"]) == (0, 200)


def test_a_sweep_that_finds_nothing_fails(run, pytester):
    spec = 'name = "it"\ngraph = "bare.csv"\ntrials = 1\nmax_exposed = 0\nmethods = { hay = [0.01] }'
    pytester.makefile(".leakage.toml", a=f'[[check]]\n{spec}\nwrite_release = "out"')
    status, sweep = run()
    assert (status, sweep["verdict"], sweep["written"]) == (1, "fail", [])


def test_who_counts_and_what_is_known(run, pytester):
    pytester.makefile(".csv", pairs="p0,p0\np1,p1\np2,p2")
    more = ["--leakage-people=p5,p6,p7", "--leakage-known=pairs.csv", "--leakage-earlier=full.csv"]
    status, check = run(*FULL, "--leakage-max-exposed=2", *more)
    assert (status, check["exposed"], check["max_exposed"]) == (1, 3, 2)
    assert ("known pairs", "pairs.csv") in [(file["role"], file["source"]) for file in check["files"]]
    assert [file["role"] for file in check["inputs"]] == ["published", "earlier"]


def test_only_a_typed_ignore_excuses_a_column(run, pytester):
    def state(*args):
        _, check = run(*FULL, LIMIT, "--leakage-attacker=blind", *args)
        return {column["name"]: column["state"] for column in check["columns"]}["time"]

    assert state("--leakage-ignore=time") == "ignored"
    pytester.makeini("[pytest]\nleakage_ignore = time")
    assert state() != "ignored"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--leakage-sweep", "--leakage-original=full.csv", LIMIT], "*--leakage-original belongs to the audit*"),
        (["--leakage-sweep"], "*no limit to hold the check to*"),
        (["--leakage-methods=hay", LIMIT], "*--leakage-methods needs --leakage-sweep or*"),
        (["--leakage-report=people.csv", LIMIT], "*would overwrite the file of --leakage-nodes*"),
        (["--leakage-earlier=a,b", "--leakage-report=b"], "*would overwrite the file of --leakage-earlier*"),
    ],
)
@pytest.mark.usefixtures("run")
def test_options_that_do_not_go_together(run_pytest, args, message):
    result = run_pytest(*FULL, *args, spawn=True)
    assert result.ret != 0
    pytest.LineMatcher(result.outlines + result.errlines).fnmatch_lines([message])
