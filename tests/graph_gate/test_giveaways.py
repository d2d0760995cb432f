import base64
import hashlib
import random
import uuid
import zlib
from dataclasses import replace
from itertools import product

import networkx as nx
import numpy as np
import pytest
from releases import give_up, shuffled, social

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.defences.methods import METHODS
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.attacks.risk.giveaways.digests import hashed
from pytest_leakage.attacks.risk.giveaways.formulas import scrambled
from pytest_leakage.attacks.risk.giveaways.search import find_giveaways
from pytest_leakage.attacks.risk.truth import pair_by_truth
from pytest_leakage.harness.checks.graph import measure_reidentification

ORIGINAL = social()


def found(published, truth, original=ORIGINAL):
    """The largest share that each kind of giveaway names."""
    findings = find_giveaways(pair_by_truth(load_graph(published), load_graph(original), truth))
    return {finding.name: round(finding.named.mean(), 2) for finding in reversed(findings)}


def as_file(rows):
    """A graph as an edge list gives it, with nodes in order of first appearance."""
    ids = list(dict.fromkeys(node for row in rows for node in row))
    place = {node: at for at, node in enumerate(ids)}
    return Graph(ids, np.array([[place[node] for node in row] for row in rows], np.int32))


def md5(value):
    return hashlib.md5(str(value).encode()).hexdigest()


def with_nodes(**attributes):
    graph = ORIGINAL.copy()
    for name, value in attributes.items():
        nx.set_node_attributes(graph, {node: value(node) for node in graph}, name)
    return graph


def test_kept_ids_fail_whatever_the_attack_makes_of_them():
    published, _ = shuffled(ORIGINAL, names={node: node for node in ORIGINAL})
    result = measure_reidentification(published, original=ORIGINAL, noise=1, attack=give_up, max_fraction=0.5)
    assert (result.verdict, result.reidentified) == ("fail", 1)
    assert [(giveaway.name, giveaway.people) for giveaway in result.giveaways] == [("ids", 300)]
    assert result.most_exposed[0].cause == "given away by ids"


@pytest.mark.parametrize(
    ("rename", "expected"),
    [
        (str, {"ids": 1}),
        (lambda node: hashlib.sha256(str(node).encode()).hexdigest()[:12], {"ids": 1}),
        (lambda node: node if node < 30 else f"x{node * 7919 % 1009}", {"ids": 0.1}),
        (lambda node: f"u_{md5(node)[:10]}", {"ids": 1}),
        (lambda node: int(md5(node), 16), {"ids": 1}),
        (lambda node: zlib.crc32(str(node).encode()), {"ids": 1}),
        (lambda node: uuid.uuid5(uuid.NAMESPACE_DNS, str(node)), {"ids": 1}),
        (lambda node: f"{md5(node + 1)[:2]}-{node:05}", {"id pattern": 1}),
        (lambda node: (node * 131 + 7) % 1009, {"id pattern": 1}),
        (lambda node: node ^ 0x5A5A, {"id pattern": 1}),
        (lambda node: 5000 + 3 * node, {"id rank": 1}),
        (lambda node: f"user{900 - node}", {"id rank": 1}),
        (lambda node: 1000 + sorted(ORIGINAL, key=str).index(node), {"id rank": 1}),
    ],
)
def test_ids_that_follow_the_original(rename, expected):
    assert found(*shuffled(ORIGINAL, names={node: rename(node) for node in ORIGINAL})).items() >= expected.items()


PHONES = dict(zip(ORIGINAL, random.Random(0).sample(range(10**7, 10**8), 300), strict=True))
PLACES = {phone: place for place, phone in enumerate(PHONES.values())}
BY_PHONE = nx.relabel_nodes(ORIGINAL, PHONES)


@pytest.mark.parametrize(
    ("rename", "giveaway"),
    [
        (lambda phone: (phone * 48271 + 11) % (2**31 - 1), "id pattern"),
        (lambda phone: f"u{(phone * 6364136223846793005 + 1) % 2**64}", "id pattern"),
        (lambda phone: f"{phone * 2654435761 % 2**32:08x}", "id pattern"),
        (lambda phone: phone ^ 0x5DEECE6, "id pattern"),
        (lambda phone: (phone * 1580030173 % 2**31) ^ 1163945558, "id pattern"),
        (lambda phone: (PLACES[phone] * 7919 + 3) % 10007, "id pattern"),
        (lambda phone: int(md5(phone), 16) % 10**8, "ids"),
        (lambda phone: int(md5(phone), 16) % 9_000_000 + 1_000_000, "ids"),
        (lambda phone: f"u{int(md5(phone)[:12], 16)}", "ids"),
        (lambda phone: int.from_bytes(bytes.fromhex(md5(phone))[:8], "little", signed=True), "ids"),
        (lambda phone: base64.b32encode(bytes.fromhex(md5(phone))).decode()[:12], "ids"),
        (lambda phone: base64.b64encode(md5(phone).encode()).decode(), "ids"),
        (lambda phone: hashlib.blake2b(b"%d" % phone, digest_size=8).hexdigest(), "ids"),
        (lambda phone: hashlib.shake_128(b"%d" % phone).hexdigest(5), "ids"),
        (lambda phone: md5(phone)[-10:], "ids"),
        (lambda phone: md5(phone)[:5], "ids"),
        (lambda phone: md5(float(phone)), "ids"),
        (lambda phone: md5(PLACES[phone] + 1), "ids"),
        (lambda phone: hashlib.sha256(str(phone).encode("utf-16-le")).hexdigest(), "ids"),
    ],
)
def test_a_formula_hides_no_id_however_far_apart_the_ids_are(rename, giveaway):
    assert found(*shuffled(BY_PHONE, names={phone: rename(phone) for phone in BY_PHONE}), BY_PHONE)[giveaway] == 1


def test_ids_that_are_a_digest_of_several_values():
    original = with_nodes(born=lambda node: 1950 + node % 50, name="Ann{}".format)
    names = {node: md5(f"ann{node}|{1950 + node % 50}") for node in ORIGINAL}
    assert found(*shuffled(ORIGINAL, names=names), original) == {"ids": 1}


def test_a_number_whose_digits_were_swapped_for_others():
    table = str.maketrans("0123456789", "5831902746")
    published = with_nodes(phone=lambda node: int(str(PHONES[node]).translate(table)))
    assert found(*shuffled(published), with_nodes(phone=PHONES.get)) == {"node attribute": 1}


@pytest.mark.parametrize(
    ("disguise", "expected"),
    [
        (lambda number: (number * 48271 + 7) % (2**31 - 1), {"edge attribute": 1}),
        (lambda number: int(md5(number), 16) % 10**9, {"edge attribute": 1}),
        (lambda number: random.Random(number).getrandbits(30), {}),
    ],
)
def test_a_formula_on_the_edges(disguise, expected):
    original, published, rng = ORIGINAL.copy(), ORIGINAL.copy(), random.Random(0)
    for edge in ORIGINAL.edges:
        original.edges[edge]["receipt"] = number = rng.getrandbits(30)
        published.edges[edge]["receipt"] = disguise(number)
    assert found(*shuffled(published), original) == expected


def test_random_numbers_follow_no_formula_whatever_they_have_in_common():
    rng, truth = np.random.default_rng(0), np.arange(64)
    for ours, theirs in product((1, 2, 1000, 2**20), repeat=2):
        published, original = ((rng.permutation(64) * step + 7).tolist() for step in (ours, theirs))
        assert not scrambled(published, original, truth).any()
        assert not hashed(published, original, truth).any()


def test_among_many_random_ids_one_holds_a_piece_of_a_digest_by_accident():
    rng, people = random.Random(0), 110_000
    published = [md5(0)[:6] + "0" * 26, *(rng.randbytes(16).hex() for _ in range(1, people))]
    assert not hashed(published, range(people), np.arange(people)).any()


def test_users_and_items_may_each_have_a_formula():
    numbers, kinds = [*PHONES.values()][:40] * 2, np.repeat([0, 1], 40)
    published = [number * (48271, 16807)[kind] % (2**31 - 1) for number, kind in zip(numbers, kinds, strict=True)]
    assert scrambled(published, numbers, np.arange(80), kinds).mean() >= 0.8


def test_ids_handed_out_in_file_order_even_with_people_dropped():
    original, _ = shuffled(ORIGINAL)
    kept = [node for place, node in enumerate(original) if place % 5]
    names = {node: f"n{place}" for place, node in enumerate(kept)}
    assert found(*shuffled(original.subgraph(kept), names=names), original) == {"id rank": 1}


def test_relabelling_in_networkx_keeps_the_order():
    _, truth = shuffled(ORIGINAL)
    published = nx.relabel_nodes(ORIGINAL, {old: new for new, old in truth.items()})
    assert found(published, truth) == {"node order": 1, "edge order": 1}


@pytest.mark.parametrize("change", ["noise", "sorted", "rewired"])
def test_edge_order_shows_through_changes(change):
    rng = random.Random(0)
    rows = rng.sample(list(ORIGINAL.edges), ORIGINAL.number_of_edges())
    fresh = [tuple(rng.sample(range(300), 2)) for _ in rows]
    changed = {
        "noise": [rng.choice(options)[:: rng.choice([1, -1])] for options in zip(rows, fresh, strict=True)],
        "sorted": [row[:: rng.choice([1, -1])] for row in sorted(fresh, key=sorted)],
        "rewired": [(row[0], new[1]) for row, new in zip(rows, fresh, strict=True)],
    }[change]
    names = {old: new for new, old in shuffled(ORIGINAL)[1].items()}
    published = as_file([(names[left], names[right]) for left, right in changed])
    truth = {names[old]: old for old in ORIGINAL if names[old] in published.ids}
    on_the_left = len({left for left, _ in rows}) / 300
    assert found(published, truth, as_file(rows))["edge order"] >= round(on_the_left, 2)


@pytest.mark.parametrize(
    ("published", "original", "share"),
    [
        ({"mail": "{}@example.org".format}, {"mail": "{}@example.org".format}, 1),
        ({"mail": "{}@example.org".format}, {}, 1),
        ({"mail": lambda node: md5(f"{node}@example.org")}, {"mail": "{}@example.org".format}, 1),
        ({"mail": "u{}@...".format}, {"mail": "u{}@example.org".format}, 1),
        ({"old": float}, {}, 1),
        ({"pay": lambda node: str(node * 3.0)}, {"salary": lambda node: node * 3}, 1),
        ({"home": lambda node: f"h{node // 2}"}, {"home": lambda node: f"h{node // 2}"}, 0.5),
        (*[{"sex": lambda node: "mf"[node % 2]}] * 2, None),
        ({"sex": lambda node: "mf"[node % 2]}, {}, None),
        ({"tag": lambda node: random.Random(node).random()}, {"tag": float}, None),
    ],
)
def test_node_attributes(published, original, share):
    assert found(*shuffled(with_nodes(**published)), with_nodes(**original)).get("node attribute") == share


def test_a_label_that_repeats_the_published_id_is_harmless():
    published, truth = shuffled(ORIGINAL)
    nx.set_node_attributes(published, {node: str(node) for node in published}, "label")
    assert found(published, truth) == {}


@pytest.mark.parametrize(
    ("weight", "singles_out"),
    [(random.Random.random, True), (bool, False)],
)
def test_edge_weights(weight, singles_out):
    original, rng = ORIGINAL.copy(), random.Random(0)
    nx.set_edge_attributes(original, {edge: weight(rng) for edge in original.edges}, "weight")
    share = found(*shuffled(original), original).get("edge attribute", 0)
    assert share > 0.8 if singles_out else share == 0


@pytest.mark.parametrize("method", METHODS)
def test_nothing_is_found_in_our_own_releases(method):
    parameter = METHODS[method].parameter
    options = {parameter.name: parameter.strengths(300, 1200)[0]} if parameter else {}
    release = anonymize(ORIGINAL, method, seed=0, **options)
    assert found(release.graph, release.truth) == found(release.arrays, release.truth) == {}


@pytest.mark.parametrize(
    "graph",
    [
        nx.karate_club_graph(),
        nx.star_graph(200),
        nx.caveman_graph(100, 2),
        nx.caveman_graph(12, 12),
        nx.balanced_tree(6, 3),
        nx.complete_bipartite_graph(20, 20),
        nx.barabasi_albert_graph(400, 1, seed=0),
    ],
)
def test_no_false_alarm_when_both_files_are_sorted(graph):
    original = as_file(sorted(graph.edges))
    for seed in range(15):
        published, truth = shuffled(graph, seed)
        rows = sorted(map(sorted, published.edges))
        assert found(as_file(rows), truth, original) == {}
        assert found(replace(load_graph(published), edge_attributes={}), truth, original) == {}


def test_ids_that_are_the_hash_of_an_attribute():
    published = shuffled(ORIGINAL, names={node: md5(f"{node}@example.org") for node in ORIGINAL})
    assert found(*published, with_nodes(mail="{}@example.org".format)) == {"ids": 1}


def test_an_offset_shows_in_a_release_too_small_to_show_an_order():
    part = ORIGINAL.subgraph(list(nx.bfs_tree(ORIGINAL, 200))[:8])
    assert found(*shuffled(part, names={node: node + 5000 for node in part})) == {"id pattern": 1}


@pytest.mark.parametrize("kind", ["directed", "repeats", "weights"])
def test_a_complete_graph_hides_nobody_whose_edges_differ(kind):
    rng, pairs = random.Random(0), list(nx.complete_graph(40).edges)
    rows = {
        "directed": [pair[:: rng.choice([1, -1])] for pair in pairs],
        "repeats": [pair for pair in pairs for _ in range(rng.randint(1, 3))],
        "weights": pairs,
    }[kind]
    weights = {"weight": [rng.randint(1, 9) for _ in rows]} if kind == "weights" else {}
    original = Graph(range(40), np.array(rows, np.int32), kind == "directed", edge_attributes=weights)
    names, order = rng.sample(range(100, 140), 40), rng.sample(range(len(rows)), len(rows))
    published = replace(
        as_file([[names[end] for end in rows[row]] for row in order]),
        edge_attributes={name: [values[row] / 9 for row in order] for name, values in weights.items()},
    )
    truth = {name: node for node, name in enumerate(names)}
    options = {"max_fraction": 0.05, "seed": 0}
    assert measure_reidentification(published, original=original, truth=truth, **options).reidentified == 1
    assert measure_reidentification(original, **options).reidentified == 1
    assert measure_reidentification(nx.complete_graph(40), **options).passed


@pytest.mark.parametrize("sorted_by", ["id", "joined", None])
def test_two_ends_that_stand_in_the_originals_order(sorted_by):
    """The edges are all new, and so are the ids and the order of the rows."""
    coins, original = random.Random(0), nx.gnm_random_graph(120, 3000, seed=1)
    names = dict(zip(original, coins.sample(range(1000, 1120), 120), strict=True))
    nx.set_node_attributes(original, {node: coins.random() for node in original}, "joined")
    key = {"id": int, "joined": lambda node: original.nodes[node]["joined"], None: lambda _: coins.random()}[sorted_by]
    rows = [sorted(ends, key=key) for ends in nx.gnm_random_graph(120, 3000, 2).edges]
    coins.shuffle(rows)
    named = found(
        as_file([[names[end] for end in row] for row in rows]), {new: old for old, new in names.items()}, original
    )
    assert named.get("edge order", 0) > 0.25 if sorted_by else not named
