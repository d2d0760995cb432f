import hashlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import logs
import msgspec
import numpy as np
import pytest
from releases import give_up, social

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.defences.methods import METHODS, Method
from pytest_leakage.attacks.matching.registry import resolve_attack
from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.attacks.sweep.draws import try_setting
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.checks import sweep_search
from pytest_leakage.harness.checks.graph import assert_reidentification
from pytest_leakage.harness.checks.sweep import sweep_defences
from pytest_leakage.reports.results.sweep import SweepResult
from pytest_leakage.reports.text import describe

GRAPH = social(150)


def sweep(methods, **options):
    return sweep_defences(GRAPH, methods, **{"max_fraction": 0.1, "seed": 0, "attacker": "seeded"} | options)


def test_the_mildest_setting_is_the_most_useful_that_passes_and_holds_on_a_new_release():
    reported = []
    with scope.entered(scope.Scope(publish=reported.append)):
        result = sweep({"relabel": None, "hay": np.array([1, 0.9, 0.1])})
    assert reported == [result]
    assert [point.passed for point in result.points] == [False, True, True, False]
    assert (result.verdict, result.mildest.label) == ("pass", "hay, noise=0.9")
    assert result.mildest.confirmation <= result.mildest.reidentified <= 0.1
    assert result.points[0].utility > result.points[3].utility > result.mildest.utility
    assert "again on a fresh draw" in describe(result)
    assert msgspec.json.decode(msgspec.json.encode(result.stored()), type=SweepResult) == result

    release = anonymize(GRAPH, result.mildest.method, seed=5, **result.mildest.options)
    options = {"max_fraction": 0.1, "seed": 0, "trials": 1}
    assert_reidentification(release.graph, original=GRAPH, truth=release.truth, **options)


def test_a_lucky_first_draw_is_not_recommended():
    calls = []

    def fails_once(problem):
        calls.append(problem)
        return give_up(problem) if len(calls) == 1 else resolve_attack(None)(problem)

    result = sweep({"hay": 0.05}, attack=fails_once, attacker="blind")
    assert (result.verdict, result.mildest) == ("fail", None)
    assert result.points[0].confirmation > 0.5
    assert "No setting passes" in result.reason


def test_every_method_is_swept_by_default_and_no_limit_is_inconclusive():
    result = sweep_defences(social(40), attack=give_up, seed=0)
    assert {point.method for point in result.points} == set(METHODS)
    assert (result.verdict, result.mildest) == ("inconclusive", None)


def test_a_release_with_no_edges_left_has_no_utility(monkeypatch):
    monkeypatch.setitem(METHODS, "erase", Method(lambda edges, nodes, strength, rng: edges[:0], None))
    assert sweep("erase").mildest.utility == 0


@pytest.mark.parametrize(
    "executor",
    [ThreadPoolExecutor, lambda workers: ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))],
)
def test_the_executor_makes_no_difference(executor):
    methods = {"hay": [0.1, 0.3], "switch": [0.2]}
    with executor(2) as pool:
        spread = sweep(methods, executor=pool, max_fraction=1, trials=1)
    assert spread.points == sweep(methods, max_fraction=1, trials=1).points
    assert spread.mildest.confirmation is not None


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        (["hay", "magic"], {}, "no method called 'magic'"),
        ({"hay": [0.1, 2]}, {}, "hay takes noise="),
        ({"relabel": [1]}, {}, "takes no strength"),
        ([], {}, "nothing to sweep"),
        ("hay", {"max_fraction": float("nan")}, "max_fraction must be a share"),
    ],
)
def test_bad_settings_are_refused_before_any_work(methods, options, message):
    with pytest.raises(LeakageError, match=message):
        sweep(methods, attack=lambda problem: pytest.fail("attacked"), **options)


def test_an_unknown_keyword_is_a_short_error():
    with pytest.raises(LeakageError, match=r"^there is no argument 'nosie'\. Did you mean noise\?$"):
        sweep("hay", nosie=0.1)


def test_no_defence_is_recommended_that_falls_to_someone_who_knows_it():
    result = sweep_defences(social(), {"random-walk": 2, "switch": 0.95}, max_fraction=0.05, seed=0, trials=1)
    assert (result.verdict, result.mildest) == ("fail", None)


def lists_with_columns():
    """Each of 600 people posts once to one of three lists, at a telling time and in a harmless language."""
    rng = np.random.default_rng(0)
    ends = [(f"u{user}", f"list{user % 3}") for user in range(600)]
    times = rng.integers(10**9, 2 * 10**9, 600).tolist()
    return logs.graph_of(ends, time=times, language=rng.choice(["en", "fr"], 600).tolist())


def test_the_sweep_coarsens_the_telling_column_keeps_the_other_and_writes_what_passed(tmp_path):
    original, folder = lists_with_columns(), tmp_path / "out"
    options = {"max_fraction": 0.08, "attacker": "blind", "people": 0, "seed": 0}
    result = sweep_defences(original, "relabel", write_release=folder, **options)
    assert (result.mildest.kept, result.mildest.coarsened) == (("language",), {"time": 3})
    assert {"relabel", "relabel, no time", "relabel, no language"} <= {point.label for point in result.points}
    assert {column.name: round(column.bits) for column in result.columns} == {"time": 9, "language": 1}
    assert (folder / "truth.csv").stat().st_mode & 0o777 == 0o600
    assert [file.sha256 for file in result.written] == [
        hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in ("release.csv", "truth.csv")
    ]
    audit = assert_reidentification(folder / "release.csv", original=original, truth=folder / "truth.csv", **options)
    assert audit.columns[0].state == "linked"
    assert len(set(load_graph(folder / "release.csv").edge_attributes["time"])) == 3

    # The seed is in the report, so it must not give the release away.
    again = sweep_defences(original, "relabel", write_release=tmp_path / "again", **options)
    assert again.written[1].sha256 != result.written[1].sha256


def test_columns_that_only_pass_apart_are_added_one_by_one():
    original = lists_with_columns()
    names = {"name": [f"{node}@example.org" for node in original.ids]}
    result = sweep_defences(
        replace(original, node_attributes=names), "relabel", max_fraction=0.06, attacker="blind", people=0, seed=0
    )
    assert "language" in result.mildest.kept
    assert not {"name", "time"} & set(result.mildest.kept)


@pytest.mark.parametrize("name", ["truth.csv", "release.csv", "release.nodes.csv"])
def test_an_earlier_release_and_its_truth_are_never_replaced(name, tmp_path):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(LeakageError, match=f"{name} already exists"):
        sweep({"hay": [1]}, write_release=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_nothing_is_written_unless_a_release_passes(tmp_path):
    assert "No release was written" in sweep("relabel", write_release=tmp_path / "out").reason
    assert not (tmp_path / "out").exists()
    (tmp_path / "file").touch()
    with pytest.raises(LeakageError, match="a file is in the way"):
        sweep("relabel", write_release=tmp_path / "file" / "out")
    with pytest.raises(LeakageError, match="no limit is set"):
        sweep("relabel", write_release=tmp_path, max_fraction=None)


@pytest.mark.parametrize(("wide", "chosen"), [([0.95], 0.95), ([], 0.8)])
def test_a_written_release_has_a_margin_if_any_setting_gives_one(wide, chosen, tmp_path, monkeypatch):
    def with_margin(draw):
        return replace(try_setting(draw), has_margin=draw.setting.options["noise"] in wide)

    monkeypatch.setattr(sweep_search, "try_setting", with_margin)
    result = sweep({"hay": [0.8, 0.95, 0.1]}, max_fraction=0.3, trials=1, write_release=tmp_path)
    assert (result.mildest.options["noise"], result.mildest.passed, len(result.written)) == (chosen, True, 2)
