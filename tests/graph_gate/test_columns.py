"""Everything that a release publishes is attacked, or stands in the way of a pass."""

from dataclasses import replace

import logs
import networkx as nx
import numpy as np
import pytest
from releases import give_up, shuffled, social

from pytest_leakage.attacks.columns import read_column
from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.matching.base import Matching
from pytest_leakage.attacks.matching.belief.informed import matcher
from pytest_leakage.attacks.matching.shuffled import NO_PAIRS
from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.attacks.risk.attacker import Knowledge
from pytest_leakage.attacks.risk.held_out import HeldOutModels
from pytest_leakage.attacks.risk.truth import pair_by_truth
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import measure_reidentification
from pytest_leakage.reports.text import describe


def measure(release, **options):
    defaults = {"max_fraction": 0.05, "seed": 0, "attacker": "blind", "trials": 1}
    return measure_reidentification(**defaults | release | options)


def made(make, people=300):
    return make(np.random.default_rng(0), people)


def states(result):
    return {column.name: column.state for column in result.columns}


@pytest.mark.parametrize("name", logs.LEAKY)
def test_a_release_that_a_short_attack_breaks_fails(name):
    result = measure(made(logs.LEAKY[name], 40 if "subscribers" in name else 300))
    assert result.verdict == "fail"
    assert result.reidentified > (0.3 if "degrees" in name else 0.8)
    assert set(states(result).values()) <= {"linked"}


@pytest.mark.parametrize("name", logs.HONEST)
def test_columns_dealt_out_afresh_pass_and_add_nothing(name):
    release = made(logs.HONEST[name], 200)
    result = measure(release)
    assert result.passed
    assert set(states(result).values()) == {"no link found"}
    assert result.reidentified == measure(release, ignore=list(states(result))).reidentified


def test_the_bits_of_a_column_are_its_mutual_information():
    kept = 0.7 + 0.3 / 8
    exact = 3 + kept * np.log2(kept) + (1 - kept) * np.log2((1 - kept) / 7)
    result = measure(made(logs.answers))
    assert np.mean([column.bits for column in result.columns]) == pytest.approx(exact, abs=0.1)
    assert all(column.source == column.name for column in result.columns)
    assert "gives away 1." in describe(result)


def test_a_model_does_not_depend_on_the_truth_of_those_whom_it_scores():
    release = made(logs.payments)
    pairing = pair_by_truth(release["published"], release["original"], release["truth"])
    holding = Knowledge().draw_graph(pairing, None)

    def held_out(truth):
        return HeldOutModels(pairing.published, None, holding._replace(truth=truth), NO_PAIRS, np.random.default_rng(0))

    right, wrong = held_out(holding.truth), holding.truth.copy()
    wrong[right.scored[0]] = np.roll(wrong[right.scored[0]], 1)
    one, other = right.model(0), held_out(wrong).model(0)
    assert (one.meaning, one.same_way) == (other.meaning, other.same_way)
    assert np.array_equal(one.edge_links[0].ratios(), other.edge_links[0].ratios())
    assert not held_out(wrong).model(1).edge_links


def test_unique_values_under_a_secret_code_name_nobody_and_block_a_pass():
    rng = np.random.default_rng(0)
    true, coded = ([rng.bytes(8).hex() for _ in range(150)] for _ in range(2))
    release = logs.with_node_columns(rng, 150, {"mail": true}, {"mail": coded})
    result = measure(release)
    assert (result.verdict, states(result)) == ("inconclusive", {"mail": "not attacked"})
    assert result.reidentified < 0.03
    assert "'mail'" in result.reason

    ignoring = measure(release, ignore="mail")
    assert (ignoring.verdict, states(ignoring)) == ("pass", {"mail": "ignored"})
    assert "Ignored, as asked: 'mail'" in describe(ignoring)
    with pytest.raises(LeakageError, match="Its columns are: 'mail'"):
        measure(release, ignore="male")


def test_an_edge_column_that_the_original_lacks_blocks_a_pass_unless_it_is_constant():
    release = made(logs.dealt_times)
    published = release["published"]
    release["original"] = replace(release["original"], edge_attributes={})
    release["published"] = replace(
        published, edge_attributes={"kind": ["post"] * len(published.edges), **published.edge_attributes}
    )
    result = measure(release)
    assert (result.verdict, states(result)) == ("inconclusive", {"kind": "constant", "time": "not attacked"})


def test_a_search_that_was_cut_short_is_no_pass(monkeypatch):
    monkeypatch.setattr(matcher, "NODE_WORK", 1)
    monkeypatch.setattr(matcher, "FEWEST_ALIKE", 1)
    result = measure(made(logs.answers, 100), max_fraction=1)
    assert result.verdict == "inconclusive"
    assert "too large" in result.reason


def test_values_are_found_in_a_graph_too_large_to_compare_all_pairs(monkeypatch):
    monkeypatch.setattr(matcher, "NODE_WORK", 1)
    monkeypatch.setattr("pytest_leakage.attacks.matching.belief.informed.core.CORE_SIZE", 10)
    assert measure(made(logs.answers, 1000)).reidentified > 0.8


def test_an_attacker_with_a_poor_copy_has_its_columns_too():
    assert measure(made(logs.payments), node_sample=0.9, edge_sample=0.9, noise=0.1).reidentified > 0.6


def test_with_no_original_the_attacker_holds_the_columns_of_the_release():
    assert measure({"published": made(logs.dealt_times)["published"]}).reidentified > 0.95


@pytest.mark.parametrize(
    ("method", "options", "least"), [("random-walk", {"steps": 2}, 0.8), ("switch", {"noise": 0.95}, 0.06)]
)
def test_our_defences_are_attacked_as_by_someone_who_knows_them(method, options, least):
    graph = social()
    release = anonymize(graph, method, seed=0, **options)
    result = measure({"published": release, "original": graph, "truth": release.truth}, attacker="seeded")
    assert result.reidentified > least
    assert len(result.learned) == 1


def test_kept_degrees_name_one_person_for_each_degree():
    graph = nx.barabasi_albert_graph(1000, 2, seed=0)
    release = anonymize(graph, "switch", noise=1, seed=0)
    options = {"published": release, "original": graph, "truth": release.truth, "max_fraction": 0.01}
    assert 1 <= measure(options).groups[0].reidentified * 1000 / len(set(dict(graph.degree).values())) + 1e-9 < 1.4


def test_an_attack_of_your_own_gets_the_whole_graphs_and_says_what_it_uses():
    def by_name(problem):
        ours, theirs = (graph.node_attributes for graph in (problem.published_graph, problem.auxiliary_graph))
        assert list(problem.published_graph.ids) == list(range(300))
        assert (problem.published_graph.adjacency != problem.published).nnz == 0
        place = {name[:3] + name[-3:]: at for at, name in enumerate(theirs["name"])}
        return Matching(np.array([place.get(name[:3] + name[-3:], -1) for name in ours["alias"]]), np.ones(300))

    release = made(logs.misspelt_names)
    assert measure(release, attack=give_up, max_fraction=0.9).verdict == "inconclusive"
    by_name.uses = {"columns"}
    result = measure(release, attack=by_name, max_fraction=0.9)
    assert result.passed
    assert 0.45 < result.reidentified < 0.7
    by_name.uses = {"colours"}
    with pytest.raises(LeakageError, match="uses"):
        measure(release, attack=by_name)


def test_an_attack_that_leaves_direction_out_cannot_pass_a_directed_release():
    release = made(logs.kept_degrees, 80)
    assert "'direction' could not be attacked" in measure(release, attack=give_up).reason
    assert measure(release, attack=give_up, ignore="direction").passed


def test_numbers_that_are_equal_by_accident_do_not_mislead_the_attack():
    original = social()
    release = anonymize(original, "hay", noise=0.2, seed=0)
    published, names = shuffled(release.graph)
    part = {new: release.truth[old] for new, old in list(names.items())[::5]}
    assert measure({"published": published, "original": original, "truth": part}).reidentified > 0.9


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", " 2.5", None, "NA"], [1, 2.5, np.nan, np.nan]),
        (["$1,200.50", "$3"], [1200.5, 3]),
        (["12,5 kg", "1.000,25 kg"], [12.5, 1000.25]),
        (["30-39", "40-49"], [30, 40]),
        (["1970-01-02", "1970-01-01T00:01:00"], [86400, 60]),
        (["02/01/1970", "03/01/1970"], [86400, 172800]),
        (["2 Jan 1970", "January 3, 1970"], [86400, 172800]),
        (["00:01", "1:00:30 PM"], [60, 46830]),
        ([19700102, 19700103], [86400, 172800]),
    ],
)
def test_a_column_is_read_as_people_write_it(cells, numbers):
    assert any(np.array_equal(reading, numbers, equal_nan=True) for reading in read_column(cells).numbers)


def test_a_published_degree_gives_away_what_the_noise_hid():
    graph = nx.barabasi_albert_graph(150, 4, seed=0)
    release = anonymize(graph, "hay", noise=1, seed=0)
    degrees = {"friends": [graph.degree[release.truth[node]] for node in release.arrays.ids]}
    published = replace(release.arrays, node_attributes=degrees)
    result = measure({"published": published, "original": load_graph(graph), "truth": release.truth})
    assert result.reidentified >= 0.7 * len(set(degrees["friends"])) / 150
    assert result.columns[0].source == "the degree"
