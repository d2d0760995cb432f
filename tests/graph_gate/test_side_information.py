"""What a release tells beside its edges: which of them are made up, and who is who."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from releases import give_up, shuffled, social

from pytest_leakage import load_graph, measure_reidentification
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.risk.giveaways.search import find_giveaways
from pytest_leakage.attacks.risk.sifting import sift
from pytest_leakage.attacks.risk.stray_names import lists_people
from pytest_leakage.attacks.risk.truth import Pairing, pair_by_truth
from pytest_leakage.tables.sources import unread_contents

PEOPLE = 120
NAMED = nx.relabel_nodes(social(PEOPLE), lambda node: f"Ann Lee{node}")
ORIGINAL = load_graph(NAMED)
REAL = len(ORIGINAL.edges)


def with_noise(shuffle=True, dummies=0, weights=None):
    """The real rows and five times as many made-up ones, whose weights are `weights(rng, how many)`."""
    rng = np.random.default_rng(0)
    truth = np.append(rng.permutation(PEOPLE), np.full(dummies, -1))
    made_up = rng.integers([0, PEOPLE if dummies else 0], [PEOPLE, PEOPLE + dummies], (5 * REAL, 2))
    edges = rng.permuted(np.vstack([rng.permutation(np.argsort(truth[:PEOPLE])[ORIGINAL.edges]), made_up]), axis=1)
    order = rng.permutation(len(edges)) if shuffle else np.arange(len(edges))
    values = [] if weights is None else [*rng.integers(1, 9, REAL), *weights(rng, len(made_up))]
    columns = {"weight": [values[at] for at in order]} if values else {}
    return Pairing(Graph(range(len(truth)), edges[order].astype(np.int32), edge_attributes=columns), ORIGINAL, truth)


@pytest.mark.parametrize(
    ("options", "clue"),
    [
        ({"shuffle": False}, "their place in the file"),
        ({"dummies": 100}, ("the ids of their ends", "the order of the nodes")),
        ({"weights": lambda rng, count: [None] * count}, "'weight'"),
        ({"weights": lambda rng, count: rng.uniform(1, 8, count)}, "'weight'"),
    ],
)
def test_made_up_rows_that_stand_out_are_sifted(options, clue):
    sifted = sift(with_noise(**options))
    assert sifted.clue in clue
    assert 0.9 * REAL < len(sifted.graph.edges) < 1.2 * REAL


@pytest.mark.parametrize(
    ("arrange", "clue"),
    [
        (lambda edges: edges[np.argsort(edges[:, 0], kind="stable")], "their place among a node's rows"),
        (lambda edges: edges.reshape(6, REAL, 2).swapaxes(0, 1).reshape(-1, 2), "their place in the file"),
    ],
    ids=["node by node, as networkx lists them", "in turns"],
)
def test_made_up_rows_that_follow_each_nodes_real_ones_or_each_real_one(arrange, clue):
    pairing = with_noise(shuffle=False)
    sifted = sift(replace(pairing, published=replace(pairing.published, edges=arrange(pairing.published.edges))))
    assert sifted.clue == clue
    assert replace(pairing, published=sifted.graph).shared(pairing.truth) > 0.8 * REAL
    assert len(sifted.graph.edges) < 3.5 * REAL


@pytest.mark.parametrize("weights", [None, lambda rng, count: rng.integers(1, 9, count)])
def test_made_up_rows_that_look_real_stay(weights):
    assert sift(with_noise(weights=weights)) is None


def test_noise_that_is_appended_protects_nobody():
    pairing = with_noise(shuffle=False)
    truth = {node: ORIGINAL.ids[person] for node, person in enumerate(pairing.truth)}
    result = measure_reidentification(
        pairing.published, original=ORIGINAL, truth=truth, attack="ji", attacker="blind", max_fraction=0.3, seed=0
    )
    assert (result.verdict, "their place in the file" in result.learned[0]) == ("fail", True)


@pytest.mark.parametrize(
    ("about", "verdict"),
    [
        (lambda truth: {name: node for node, name in truth.items()}, "inconclusive"),
        (lambda truth: np.array([truth[node] for node in sorted(truth)][:-1]), "inconclusive"),
        (lambda truth: "Collected by Ann Lee in 2019 and 2020, with 120 people and 1 site.", "pass"),
    ],
)
def test_a_key_that_is_left_in_the_metadata(about, verdict):
    published, truth = shuffled(NAMED)
    published = replace(load_graph(published), graph_attributes={"about": about(truth)})
    result = measure_reidentification(published, original=NAMED, truth=truth, attack=give_up, max_fraction=0.1, seed=0)
    assert (result.verdict, "list people" in result.reason) == (verdict, verdict != "pass")


@pytest.mark.parametrize("holder", [list, pd.Index, lambda ids: "\n".join(ids).encode()])
@pytest.mark.parametrize("form", ["{:08x}-0f3c-4b1e-9d2a-5c7e", "ann.lee{}@mail.example.org"])
def test_long_ids_that_are_left_in_the_metadata(form, holder):
    original = replace(ORIGINAL, ids=[form.format(node) for node in range(PEOPLE)])
    assert lists_people(replace(ORIGINAL, graph_attributes={"key": holder(original.ids[:9])}), original)


def test_ids_that_were_handed_out_by_degree():
    names = {node: place for place, node in enumerate(sorted(NAMED, key=NAMED.degree, reverse=True))}
    published, truth = shuffled(NAMED, names=names)
    [found] = find_giveaways(pair_by_truth(load_graph(published), ORIGINAL, truth))
    assert (found.name, found.named.mean()) == ("id rank", 1)


@pytest.mark.parametrize(("leftovers", "causes"), [([], []), (["Ann"], ["categories that no row has"])])
def test_a_parquet_file_keeps_the_names_whose_rows_are_gone(leftovers, causes, tmp_path):
    ids = [f"n{at:02}" for at in range(40)]
    frame = pd.DataFrame({"source": ids[:-1], "target": ids[1:]}, dtype=pd.CategoricalDtype(leftovers + ids))
    frame.to_parquet(tmp_path / "path.parquet")
    assert unread_contents(tmp_path / "path.parquet") == causes


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize(
    ("categories", "causes"),
    [
        (lambda frame: [f"n{at}" for at in range(40)], []),
        (lambda frame: pd.unique(frame.to_numpy().ravel()), []),
        (lambda frame: pd.concat([frame.source, frame.target]).unique(), []),
        (lambda frame: [f"n{at * 7 % 40}" for at in range(40)], ["categories in an order of their own"]),
        (lambda frame: ["Ann", *sorted(f"n{at}" for at in range(40))], ["categories that no row has"]),
    ],
)
def test_categories_that_both_ends_share_whether_or_not_the_file_calls_them_so(
    categories, causes, store_schema, tmp_path
):
    ends = np.random.default_rng(0).permutation(120).reshape(-1, 2) % 40
    frame = pd.DataFrame(ends, columns=["source", "target"]).map("n{}".format)
    frame.astype(pd.CategoricalDtype(categories(frame))).to_parquet(tmp_path / "a.parquet", store_schema=store_schema)
    assert unread_contents(tmp_path / "a.parquet") == causes
