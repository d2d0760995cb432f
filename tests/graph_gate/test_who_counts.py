"""Groups, chosen people, the count of the exposed, earlier releases and known pairs."""

import hashlib
from dataclasses import replace

import logs
import networkx as nx
import numpy as np
import pytest
from releases import give_up, shuffled, social

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.reading import write_graph, write_truth
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import assert_reidentification, measure_reidentification
from pytest_leakage.reports.text import describe

STARS = nx.Graph((f"s{size}", f"x{size}_{leaf}") for size in range(40, 70) for leaf in range(size))
GRAPH = social()


def measure(published, **options):
    return measure_reidentification(
        published, **{"max_fraction": 0.05, "seed": 0, "trials": 1, "attacker": "blind"} | options
    )


def test_the_worst_group_decides():
    result = measure(STARS)
    shares = {group.name: group.reidentified for group in result.groups}
    assert (result.verdict, result.reidentified, result.exposed) == ("fail", 1, 30)
    assert shares[result.group] == 1
    assert shares["people"] < 0.05
    assert result.group in result.reason


def test_a_group_too_small_to_judge_is_skipped_but_its_people_are_counted():
    few = STARS.subgraph(node for node in STARS if node[1] == "6")
    result = measure(few)
    assert (result.verdict, result.exposed) == ("pass", 10)
    assert "10 people are named more likely than not" in result.reason
    assert result.interval[0] <= result.interval[1] == result.reidentified
    assert [measure(few, max_exposed=count).verdict for count in (9, 10)] == ["fail", "pass"]
    assert assert_reidentification(few, max_exposed=10, seed=0).bound is None


def test_people_by_id_or_by_column(tmp_path):
    leaves = [node for node in STARS if node[0] == "x"]
    result = measure(STARS, people=leaves)
    assert result.reidentified == pytest.approx(30 / len(leaves))
    assert set(result.risk) == set(leaves)
    path = tmp_path / "calls.csv"
    path.write_text("caller,callee\n" + "".join("{},{}\n".format(*sorted(edge)) for edge in STARS.edges))
    results = [measure(path, people=column) for column in ("caller", "Callee", 0)]
    assert [result.verdict for result in results] == ["fail", "pass", "fail"]


def test_people_whose_numbers_are_ids_in_both_graphs():
    rng = np.random.default_rng(0)
    callers = np.repeat(np.arange(20), np.arange(5, 25))
    calls = np.column_stack([callers, 20 + np.arange(len(callers))])
    new = rng.permutation(calls.max() + 1)
    published, original = (logs.graph_of(rows.tolist()) for rows in (rng.permutation(new[calls]), calls))
    options = {"original": original, "truth": {int(node): old for old, node in enumerate(new)}, "attacker": "blind"}
    for people in (range(20), new[:20].tolist()):
        assert measure(published, people=people, **options).reidentified == 1


def test_public_items_are_no_people_once_the_people_are_named():
    rng = np.random.default_rng(0)
    ends = [(f"u{user}", f"m{user % 30}") for user in range(660)]
    release = logs.publish(rng, logs.graph_of(ends), ends, public=lambda node: node[0] == "m")
    release["truth"] |= {f"m{item}": f"m{item}" for item in range(30)}
    assert measure(**release).verdict == "fail"
    result = measure(**release, people=0, attacker="blind")
    assert (result.verdict, result.giveaways) == ("pass", ())
    assert result.reidentified == pytest.approx(1 / 22)


def test_users_and_items_that_share_numbers(tmp_path):
    rng = np.random.default_rng(0)
    seen = [(user, item) for user in range(100) for item in rng.choice(100, 8, replace=False)]
    names = rng.permutation(100)
    shown = sorted((f"p{names[user]}", item) for user, item in seen[::2])
    for name, rows in (("original", seen), ("release", shown), ("truth", [(f"p{names[u]}", u) for u in range(100)])):
        (tmp_path / f"{name}.csv").write_text("".join(f"{left},{right}\n" for left, right in rows))
    files = {name: tmp_path / f"{name}.csv" for name in ("original", "truth")}
    result = measure(tmp_path / "release.csv", two_mode=True, people=0, attacker="blind", **files)
    assert result.reidentified > 0.95
    assert result.files[0].sha256 == hashlib.sha256(files["truth"].read_bytes()).hexdigest()


def test_releases_that_pass_alone_fail_together():
    graph = nx.gnm_random_graph(120, 700, seed=0)
    first, second = (anonymize(graph, "hay", noise=0.6, seed=seed) for seed in (1, 2))
    pseudonym = {old: new for new, old in first.truth.items()}
    earlier = replace(second.arrays, ids=[pseudonym[second.truth[node]] for node in second.arrays.ids])
    options = {"original": graph, "truth": first.truth, "attacker": "seeded", "trials": 1, "max_fraction": 0.3}
    assert measure(first, **options).passed
    together = measure(first, earlier=[earlier], **options)
    assert together.reidentified > 0.9
    assert [graph.role for graph in together.inputs] == ["published", "original", "earlier"]


def test_what_an_earlier_release_gave_away_stays_given_away(tmp_path):
    release = anonymize(GRAPH, "hay", noise=1, seed=0)
    in_order = nx.relabel_nodes(GRAPH, {old: new for new, old in release.truth.items()})
    write_graph(in_order, tmp_path / "earlier.csv")
    result = measure(release, original=GRAPH, truth=release.truth, earlier=tmp_path / "earlier.csv", attack=give_up)
    assert result.reidentified == 1
    assert "in an earlier release" in describe(result)


def test_known_pairs_as_a_dict_or_a_file(tmp_path):
    ring = nx.cycle_graph(30)
    published, truth = shuffled(ring)
    known = {node: old for node, old in truth.items() if old in (0, 7)}
    write_truth(known, tmp_path / "known.csv")
    for source in (known, tmp_path / "known.csv"):
        result = measure(published, original=ring, truth=truth, known=source, attacker="seeded")
        assert (result.reidentified, result.attackers[0].scored) == (1, 28)
        assert "knows 2 given identities" in result.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"people": "nobody"}, "names no column"),
        ({"people": [0, "ghost"]}, "1 of the 2 ids"),
        ({"people": []}, "takes a list"),
        ({"max_exposed": 0.5}, "whole number"),
        ({"max_exposed": -1}, "whole number"),
        ({"earlier": nx.Graph([("a", "b")])}, "shares no ids"),
        ({"known": {0: "ghost"}, "attacker": None}, "not in the original"),
        ({"known": {0: 0}, "attacker": "blind"}, "knows no identities"),
        ({"known": {0: 0}, "known_wrong": 0.5, "attacker": None}, "known_wrong"),
        ({"original_nodes": "nodes.csv"}, "Pass original="),
    ],
)
def test_bad_options_are_errors(options, message):
    with pytest.raises(LeakageError, match=message):
        measure(GRAPH, **options)


@pytest.mark.parametrize("kind", ["published", "original"])
def test_ids_that_fit_both_graphs_are_judged_as_both(kind):
    """Only the hubs of these stars can be told apart."""
    original = nx.convert_node_labels_to_integers(STARS)
    hubs = [node for node, degree in original.degree if degree > 1]
    nx.add_cycle(original, hubs)
    published, truth = shuffled(original)
    people = hubs if kind == "original" else [new for new, old in truth.items() if old in hubs]
    result = measure(published, original=original, truth=truth, people=people, max_fraction=0.9)
    assert (result.verdict, result.group) == ("fail", f"chosen people, if those ids are {kind} ones")
