import hashlib
import io
from dataclasses import replace

import msgspec
import networkx as nx
import numpy as np
import pytest
from releases import give_up, shuffled, social

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.matching.base import Matching
from pytest_leakage.errors import CheckFailed, LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.checks import lifecycle
from pytest_leakage.harness.checks.graph import assert_reidentification, measure_reidentification
from pytest_leakage.reports.results.graph import GraphResult
from pytest_leakage.reports.text import describe
from pytest_leakage.reports.text.graph import share_of


def measure(published, **options):
    return measure_reidentification(published, **{"max_fraction": 0.05, "seed": 0} | options)


@pytest.mark.parametrize(
    ("graph", "noise"),
    [(nx.gnm_random_graph(400, 2000, seed=1), 0.2), (nx.random_regular_graph(6, 300, 1), 0.05)],
)
def test_random_and_regular_graphs_fail_by_default(graph, noise):
    release = anonymize(graph, "hay", noise=noise, seed=1)
    result = measure(release.graph, original=graph, truth=release.truth, noise=noise, trials=1)
    assert result.verdict == "fail"
    assert result.reidentified > 0.9
    assert [attacker.name for attacker in result.attackers] == ["blind", "seeded"]
    assert result.attackers[1].scored == 0.9 * len(graph)


def test_full_noise_scores_chance_and_passes():
    result = assert_reidentification(social(150), noise=1, max_fraction=0.1, seed=0)
    assert result.chance <= result.reidentified < 9 * result.chance
    assert all(len(attacker.trials) == 3 for attacker in result.attackers)
    assert result.reidentified == max(share for attacker in result.attackers for share in attacker.trials)
    assert "evidence, not proof" in describe(result)


def test_a_failure_says_who_is_exposed_and_why():
    with pytest.raises(CheckFailed, match=r"(?s)EXPOSED.*the limit is 5%.*no other node has its degree"):
        assert_reidentification(social(), max_fraction=0.05)


def test_no_limit_is_inconclusive_to_measure_and_an_error_to_assert():
    result = measure_reidentification(social(60))
    assert (result.verdict, result.bound, bool(result)) == ("inconclusive", None, False)
    with pytest.raises(LeakageError, match="max_fraction="):
        assert_reidentification("not even read.txt")
    with scope.entered(scope.Scope(scope.Settings(max_reidentified=0.25))):
        assert measure_reidentification(social(60)).bound == 0.25


def test_the_same_seed_gives_the_same_trials_whoever_else_attacks():
    both, seeded = (measure(social(100), noise=0.4, attacker=attacker) for attacker in (None, "seeded"))
    assert seeded.attackers == both.attackers[1:]
    assert "Only an attacker who knows 10% of the identities" in " ".join(seeded.assumed)


def test_attacks_learn_nothing_from_position():
    def by_position(problem):
        nodes = problem.published.shape[0]
        assert problem.published.has_sorted_indices
        return Matching(np.arange(nodes), np.ones(nodes))

    assert measure(social(), attack=by_position).reidentified < 0.03


def test_known_identities_are_not_scored():
    def repeat_known(problem):
        answer = give_up(problem)
        answer.partner[problem.known[:, 0]] = problem.known[:, 1]
        return answer

    result = measure(social(), attack=repeat_known, attacker="seeded", known=150)
    assert (result.attackers[0].reidentified, result.attackers[0].scored) == (0, 150)


def test_a_large_release_that_has_failed_gets_no_repeats_unless_asked():
    def trials(**options):
        result = measure(nx.cycle_graph(10_000), attack=give_up, attacker="seeded", **options)
        return len(result.attackers[0].trials)

    assert (trials(max_fraction=0), trials(max_fraction=0, trials=2), trials()) == (1, 2, 3)


def test_no_graph_is_safer_than_guessing():
    result = measure(nx.complete_graph(5), attack=give_up)
    assert (result.verdict, result.reidentified) == ("fail", 0.2)


def test_twins_share_their_risk():
    def by_degree(problem):
        left, right = (np.argsort(graph.sum(axis=1)) for graph in (problem.published, problem.auxiliary))
        return Matching(right[np.argsort(left)], np.ones(len(left)))

    result = measure(nx.star_graph(10), attack=by_degree, attacker="blind")
    assert result.risk == pytest.approx({0: 1} | dict.fromkeys(range(1, 11), 0.1))
    assert result.reidentified == pytest.approx(result.twin_cap) == pytest.approx(2 / 11)
    assert [(band.low, band.nodes, round(band.risk, 3)) for band in result.by_degree] == [
        (1, 10, 0.1),
        (10, 1, 1),
    ]
    assert result.most_exposed[0].node == "0"


def test_an_attack_that_needs_seeds_is_not_run_blind():
    result = measure(social(100), attack="narayanan-shmatikov", trials=1)
    assert [attacker.name for attacker in result.attackers] == ["seeded"]
    with pytest.raises(LeakageError, match="known pairs"):
        measure(social(100), attack="narayanan-shmatikov", attacker="blind")


def test_an_untidy_file_works_and_is_described(tmp_path):
    path = tmp_path / "release.txt"
    path.write_text("a b\nb a\nb c\nc c\nd e\n007 7\n")
    result = measure(path)
    (read,) = result.inputs
    assert (read.nodes, read.edges, read.loops, read.repeats) == (7, 4, 1, 1)
    assert read.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert set(result.risk) == {"a", "b", "c", "d", "e", "007", "7"}


def test_reports_carry_no_original_id_and_decode_back():
    original = nx.relabel_nodes(social(80), "secret{}".format)
    published, truth = shuffled(original)
    result = measure(published, original=original, truth=truth)
    encoded = msgspec.json.encode(result.stored())
    assert len(result.risk) == 80
    assert result.stored().risk == {}
    assert "secret" not in encoded.decode() + describe(result)
    assert msgspec.json.decode(encoded, type=GraphResult) == result.stored()


def test_progress_is_drawn(monkeypatch):
    monkeypatch.setattr(lifecycle, "PROGRESS_DELAY_SECONDS", 0)
    terminal = io.StringIO()
    with scope.entered(replace(scope.current(), progress=terminal)):
        measure(social(60))
    assert "re-identifying" in terminal.getvalue()


@pytest.mark.parametrize(
    ("share", "text"), [(0.05, "5.0%"), (0.050002, "5.0002%"), (0.0001, "0.01%"), (0.9999, "99.99%")]
)
def test_a_share_never_reads_as_the_limit_or_as_none_or_all(share, text):
    assert share_of(share, 0.05) == text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"max_fraction": limit}, "max_fraction must be a share") for limit in (float("nan"), 5, -0.1, "0.1", True)),
        ({"noise": float("nan")}, "noise is a share"),
        ({"attacker": "nosy"}, "attacker is"),
        ({"attack": "magic"}, "no attack called"),
        ({"trials": 0}, "trials is"),
        ({"known": 0}, "known must be above 0"),
        ({"known": 1.0}, "nobody left to find"),
        ({"known": 0.5, "attacker": "blind"}, "knows no identities"),
        ({"edge_sample": 0}, "nothing to match"),
        ({"node_sample": 0.01}, "no edges or nobody"),
        ({"truth": {0: 0}}, "Pass original="),
    ],
)
def test_bad_options_are_errors(options, message):
    with pytest.raises(LeakageError, match=message):
        measure(social(60), **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no rows"), ("1 2\n2 3\n4\n3 5\n", "line 3"), ("1 1\n2 2\n", "self-loop")],
)
def test_bad_files_are_errors(tmp_path, text, message):
    (tmp_path / "release.txt").write_text(text)
    with pytest.raises(LeakageError, match=message):
        measure(tmp_path / "release.txt")


def test_a_graph_over_the_limit_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr("pytest_leakage.attacks.inputs.MAX_EDGES", 50)
    nx.write_edgelist(nx.path_graph(61), tmp_path / "large.txt", data=False)
    for source, unit in ((nx.path_graph(61), "edges"), (tmp_path / "large.txt", "lines")):
        with pytest.raises(LeakageError, match=f"{unit}, and the limit is 50"):
            measure(source)


def test_a_mirror_image_is_no_reason_to_pass():
    grid = nx.grid_2d_graph(6, 8)
    shares = [measure_reidentification(grid, attacker="blind", seed=seed).reidentified for seed in range(6)]
    assert min(shares) == pytest.approx(1 / 4)
