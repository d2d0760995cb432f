"""A wrong truth makes a perfect attack look like a failed one, so none may end in a pass."""

import random
import re

import networkx as nx
import pytest
from releases import give_up, shuffled, social

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import measure_reidentification

ORIGINAL = social()
PUBLISHED, TRUTH = shuffled(ORIGINAL)


def measure(published=PUBLISHED, **options):
    defaults = {"original": ORIGINAL, "max_fraction": 0.05, "seed": 0, "trials": 1}
    return measure_reidentification(published, **defaults | options)


def test_the_right_truth_names_nearly_everyone():
    result = measure(truth=TRUTH)
    assert result.reidentified > 0.95
    assert not result.giveaways


def test_numbers_in_a_file_are_the_numbers_of_a_graph_in_memory(tmp_path):
    (tmp_path / "truth.csv").write_text("".join(f"{new},{old}\n" for new, old in TRUTH.items()))
    nx.write_edgelist(PUBLISHED, tmp_path / "release.txt", data=False)
    assert measure(truth=tmp_path / "truth.csv").reidentified > 0.95
    assert measure(tmp_path / "release.txt", truth=TRUTH).reidentified > 0.95


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (TRUTH | {"ghost": "nobody"}, "not in the published graph: 1 of 301"),
        (TRUTH | {0: "nobody"}, "not in the original graph"),
        (TRUTH | {0: TRUTH[1]}, "not one to one"),
        (TRUTH | {0: str(TRUTH[1])}, "not one to one"),
        ({old: new for new, old in TRUTH.items()}, "swapped"),
        (shuffled(ORIGINAL, seed=9)[1], "truth seems to be wrong"),
        (TRUTH | {0: [TRUTH[0]]}, "one id"),
        (None, "renumbered"),
    ],
)
def test_a_bad_truth_is_an_error(truth, message):
    with pytest.raises(LeakageError, match=message):
        measure(truth=truth)


@pytest.mark.parametrize("options", [{"attacker": "seeded"}, {"attack": give_up}, {"max_fraction": None}])
def test_a_stale_truth_is_caught_whoever_attacks(options):
    with pytest.raises(LeakageError, match="truth seems to be wrong"):
        measure(truth=shuffled(ORIGINAL, seed=9)[1], **options)


def test_fresh_ids_need_a_truth_the_right_way_round():
    release = anonymize(ORIGINAL, "relabel", seed=0)
    with pytest.raises(LeakageError, match="share no ids"):
        measure(release.graph)
    with pytest.raises(LeakageError, match="swapped"):
        measure(release.graph, truth={old: new for new, old in release.truth.items()})


@pytest.mark.parametrize("graph", [nx.gnm_random_graph(300, 1500, seed=1), nx.random_regular_graph(6, 300, 1)])
def test_a_renumbered_random_graph_does_not_pass_for_an_unrelated_one(graph):
    with pytest.raises(LeakageError, match="--leakage-truth"):
        measure(shuffled(graph)[0], original=graph)


def test_a_noisy_random_graph_does_not_pass_for_want_of_its_truth():
    original = nx.gnm_random_graph(150, 600, seed=1)
    release = anonymize(original, "hay", noise=0.4, seed=0)
    numbered = nx.relabel_nodes(release.graph, lambda name: int(name[1:]))
    assert measure(release, original=original, truth=release.truth, attacker="seeded").reidentified > 0.9
    result = measure(numbered, original=original, attacker="seeded")
    assert (result.verdict, "pass its truth" in result.reason) == ("inconclusive", True)


def test_unrelated_graphs_score_chance_and_pass():
    published, truth = shuffled(social(seed=2), seed=5)
    with_truth = measure(published, truth=dict(zip(truth, TRUTH.values(), strict=True)), attacker="seeded")
    first, second = (nx.gnm_random_graph(200, 1000, seed=seed) for seed in (1, 2))
    without = measure(first, original=second, attacker="seeded", trust_truth=True)
    assert with_truth.passed
    assert without.passed
    assert max(with_truth.reidentified, without.reidentified) < 0.04
    assert "taken to be unrelated" in " ".join(without.assumed)


def test_the_share_is_of_the_people_in_both_graphs():
    crowded = nx.disjoint_union(PUBLISHED.subgraph(range(300)), nx.cycle_graph(6000))
    truth = {place: TRUTH[node] for place, node in enumerate(PUBLISHED.subgraph(range(300)))}
    result = measure(crowded, truth=truth, attacker="seeded")
    assert (result.nodes, result.common) == (6300, 300)
    assert result.reidentified > 0.9


def test_a_truth_that_leaves_people_out_cannot_pass_unless_vouched_for():
    part = dict(list(TRUTH.items())[::3])
    assert measure(truth=part, attack=give_up).verdict == "inconclusive"
    assert measure(truth=part, attack=give_up, complete_truth=True).verdict == "pass"
    assert measure(truth=part).verdict == "fail"


@pytest.mark.parametrize("last", ["2,Carol,x", '2,"Carol', "2,Carol\n3,Carol", "2,Carol", "Carol,2"])
def test_errors_quote_no_original_id(last, tmp_path):
    (tmp_path / "truth.csv").write_text(f"published,original\n0,0\n1,1\n4,4\n{last}\n")
    with pytest.raises(LeakageError) as error:
        measure(truth=tmp_path / "truth.csv")
    assert "Carol" not in str(error.value)


def test_the_result_of_anonymize_is_a_graph():
    release = anonymize(ORIGINAL, "relabel", seed=0)
    assert measure(release, truth=release.truth).reidentified > 0.95


def test_only_true_vouches_for_a_truth():
    with pytest.raises(LeakageError, match="True or False"):
        measure(truth=TRUTH, complete_truth="no")


def partly_wrong(truth, share):
    """In a random order, which also breaks the checksum."""
    ids = random.Random(0).sample(sorted(truth), len(truth))
    wrong = ids[: round(share * len(ids))]
    return {node: truth[node] for node in ids} | dict(zip(wrong, map(truth.get, wrong[1:] + wrong[:1]), strict=True))


@pytest.mark.parametrize(("method", "noise"), [("hay", 0.2), ("switch", 0.95)])
@pytest.mark.parametrize(("share", "verdict"), [(0, "pass"), (0.01, "pass"), (0.3, "inconclusive")])
def test_people_whose_pairs_fit_nothing_do_not_count_as_safe(method, noise, share, verdict):
    release = anonymize(ORIGINAL, method, noise=noise, seed=0)
    result = measure(release, truth=partly_wrong(release.truth, share), attack=give_up)
    assert result.verdict == verdict
    if verdict != "pass":
        assert 60 < int(re.search(r"for about (\d+) people", result.reason)[1]) < 110
        assert measure(release, truth=partly_wrong(release.truth, share), attack=give_up, trust_truth=True).passed


def test_people_who_lost_all_their_edges_are_borne_out_by_their_degrees():
    halves = [anonymize(ORIGINAL, "switch", noise=noise, seed=0) for noise in (0.1, 1)]
    published = nx.union(*(half.graph for half in halves), rename="ab")
    truth = {
        side + new: f"{side}{old}" for side, half in zip("ab", halves, strict=True) for new, old in half.truth.items()
    }
    original = nx.union(ORIGINAL, ORIGINAL, rename="ab")
    assert measure(published, original=original, truth=truth, attack=give_up).passed
