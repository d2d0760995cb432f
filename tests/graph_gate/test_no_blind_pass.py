"""Releases on which the attack fails only because it cannot see what they give away. None of them may pass."""

import csv
import hashlib
import string

import networkx as nx
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from logs import graph_of, publish, renamed, with_node_columns
from releases import give_up, social

from pytest_leakage import anonymize, contact_graph, measure_reidentification, sweep_defences
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.risk.giveaways.buried import buried
from pytest_leakage.attacks.risk.giveaways.digests import hashed

PEOPLE = 120
ORIGINAL = social(PEOPLE)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def measure(release, **options):
    return measure_reidentification(**{"max_fraction": 0.1, "seed": 0, "attacker": "blind"} | release | options)


def columns(values, prefix="q"):
    return {f"{prefix}{at}": row for at, row in enumerate(values.tolist())}


def test_the_truth_of_another_draw_is_no_pass_unless_vouched_for():
    release, other = (anonymize(ORIGINAL, "switch", noise=0.9, seed=seed) for seed in (1, 2))
    mixed_up = {"published": release, "original": ORIGINAL, "truth": other.truth}
    result = measure(mixed_up)
    assert (result.verdict, "--leakage-trust-truth" in result.reason) == ("inconclusive", True)
    vouched = measure(mixed_up, trust_truth=True)
    assert (vouched.verdict, "taken on trust" in " ".join(vouched.assumed)) == ("pass", True)


@pytest.mark.parametrize("ending", ["csv", "txt", "graphml"])
def test_a_release_that_keeps_nothing_passes_by_the_checksum_in_its_truth(ending, tmp_path):
    path, truth = tmp_path / f"release.{ending}", tmp_path / "truth.csv"
    anonymize(ORIGINAL, "hay", noise=1, seed=1).write(path, truth)
    files = {"published": path, "original": ORIGINAL, "truth": truth, "attack": give_up}
    assert measure(files).verdict == "pass"
    renumbered = nx.relabel_nodes(ORIGINAL, {node: (node + 1) % PEOPLE for node in ORIGINAL})
    assert measure(files, original=renumbered).verdict == "inconclusive"


def test_a_written_truth_is_a_plain_table(tmp_path):
    release = anonymize(ORIGINAL, "relabel", seed=1)
    release.write(tmp_path / "release.csv", tmp_path / "truth.csv")
    rows = csv.DictReader((tmp_path / "truth.csv").read_text().splitlines())
    assert {row["published"]: int(row["original"]) for row in rows} == release.truth


def test_the_checksum_does_not_vouch_for_another_draw_of_a_complete_graph():
    club = nx.complete_graph(40)
    nx.set_node_attributes(club, {node: 7.31 * node for node in club}, "pay")
    release, other = (anonymize(club, "relabel", attributes=["pay"], seed=seed) for seed in (1, 2))
    assert measure({"published": release, "original": club}, truth=release.truth).verdict == "fail"
    assert measure({"published": release, "original": club}, truth=other.truth).verdict == "inconclusive"


@pytest.mark.parametrize("kept", ["edges", "degrees", "a column"])
def test_a_truth_without_a_checksum_is_borne_out_by_what_the_release_keeps(kept, rng):
    ring = nx.random_regular_graph(8, PEOPLE, seed=0)
    original, method, noise = {"edges": (ring, "hay", 0.6), "degrees": (ORIGINAL, "switch", 1)}.get(
        kept, (ring, "hay", 1)
    )
    nx.set_node_attributes(ring, dict(enumerate(rng.integers(3, size=PEOPLE).tolist())), "band")
    release = anonymize(original, method, noise=noise * 0.95, seed=0, attributes=["band"] * (kept == "a column"))
    truth = dict(sorted(release.truth.items()))
    assert measure({"published": release, "original": original, "truth": truth}, max_fraction=0.5).passed


def test_a_truth_that_is_right_only_about_the_shops_is_no_pass(rng):
    ends = [(f"u{user}", f"shop{int(30 * rng.random() ** 3)}") for user in range(PEOPLE) for _ in range(2)]
    release = publish(rng, graph_of(ends), [*ends[::2], *((user, f"shop{rng.integers(3)}") for user, _ in ends)])
    users = [name for name, node in release["truth"].items() if node[0] == "u"]
    stale = release["truth"] | {name: release["truth"][users[at - 1]] for at, name in enumerate(users)}
    result = measure(release, truth=stale, max_fraction=1, ignore=["direction", "repeats"], attack=give_up)
    assert "no better than a shuffle" in result.reason


def test_edges_to_public_items_count_as_kept(rng):
    ends = [(f"u{user}", f"shop{shop}") for user in range(PEOPLE) for shop in rng.choice(30, 3, replace=False)]
    release = publish(rng, graph_of(ends), ends, public=lambda node: node[0] == "s")
    assert measure(release, attack=give_up).edges_kept == 1


def test_a_hub_that_meets_a_hub_by_luck_does_not_bear_a_truth_out(rng):
    friends = nx.gnm_random_graph(PEOPLE, PEOPLE, seed=0)
    friends.add_edges_from(("hub", node) for node in range(PEOPLE))
    release = anonymize(friends, "hay", noise=0.3, seed=0)
    names = [name for name, node in release.truth.items() if node != "hub"]
    wrong = release.truth | dict(zip(names, rng.permutation(PEOPLE).tolist(), strict=True))
    result = measure({"published": release, "original": friends, "truth": wrong}, attack=give_up)
    assert "no better than a shuffle" in result.reason


@pytest.mark.parametrize("ids_follow", ["the degree", "a column"])
def test_ids_that_mean_the_same_in_every_draw_do_not_bear_out_the_truth_of_another(ids_follow, rng):
    original = social(300)
    nx.set_node_attributes(original, {node: node % 4 for node in original}, "region")

    def draw(seed):
        release = anonymize(original, "switch", noise=1, attributes=["region"], seed=seed)
        rough = dict(release.graph.degree if ids_follow == "the degree" else release.graph.nodes("region"))
        order = sorted(rough, key=lambda name: rough[name] + rng.normal(0, 3 if ids_follow == "the degree" else 0.1))
        numbers = {name: 1000 + at for at, name in enumerate(order)}
        return nx.relabel_nodes(release.graph, numbers), {numbers[name]: node for name, node in release.truth.items()}

    (published, right), (_, stale) = draw(1), draw(2)
    release = {"published": published, "original": original, "max_fraction": 1}
    release |= {"attack": give_up, "ignore": "region"} if ids_follow == "the degree" else {}
    assert measure(release, truth=right).passed
    assert "no better than a shuffle" in measure(release, truth=stale).reason


def recoded(rng, values, owners):
    return np.array([rng.permutation(values.max() + 1) for _ in range(PEOPLE)])[owners, values]


@pytest.mark.parametrize("change", ["recoded", "scaled"])
def test_node_values_that_were_changed_once_for_each_person(change, rng):
    true = rng.integers(1, 9, size=(5, PEOPLE))
    shown = recoded(rng, true, np.arange(PEOPLE)) if change == "recoded" else true * rng.lognormal(0, 20, PEOPLE)
    result = measure(with_node_columns(rng, PEOPLE, columns(true), columns(shown)))
    assert (result.verdict, {column.state for column in result.columns}) == ("inconclusive", {"not attacked"})


def test_node_values_with_noise_of_their_own_still_pass(rng):
    true = rng.normal(size=(2, PEOPLE)) * [[1], [1000]]
    shown = rng.normal(true, [[1], [1000]])
    assert measure(with_node_columns(rng, PEOPLE, columns(true), columns(shown))).passed


@pytest.mark.parametrize(("once", "state"), [(True, "not attacked"), (False, "no link found")])
def test_answers_that_were_recoded_once_for_each_person(once, state, rng):
    users = np.repeat(np.arange(PEOPLE), 8)
    ends, true = [(f"u{user}", f"q{at % 8}") for at, user in enumerate(users)], rng.integers(5, size=len(users))
    shown = recoded(rng, true, users) if once else rng.permutation(true)
    release = publish(rng, graph_of(ends, answer=true.tolist()), ends, answer=shown.tolist())
    assert measure(release).columns[0].state == state


def test_the_bits_of_an_embedding_are_not_cleared_by_any_column_of_zeros_and_ones(rng):
    original = {"bio": [f"text {at}" for at in range(PEOPLE)], "member": rng.integers(2, size=PEOPLE).tolist()}
    result = measure(with_node_columns(rng, PEOPLE, original, columns(rng.integers(2, size=(3, PEOPLE)), "e")))
    assert (result.verdict, result.columns[0].state) == ("inconclusive", "not attacked")


def padding(rng, length):
    return "".join(rng.choice(list(string.hexdigits[:16]), length))


BURIALS = {
    "at one place": lambda rng, text: padding(rng, 7) + text + padding(rng, 5),
    "at any place": lambda rng, text: padding(rng, rng.integers(9)) + text + padding(rng, rng.integers(9)),
    "spread out": lambda rng, text: "".join(digit + padding(rng, 2) for digit in text),
    "far in": lambda rng, text: padding(rng, rng.integers(70, 80)) + text + padding(rng, rng.integers(70, 80)),
    "with other digits": lambda rng, text: text.translate(str.maketrans(string.digits, "7294018365")),
    "cut short": lambda rng, text: padding(rng, 4) + text[1:] + padding(rng, 4),
}


@pytest.mark.parametrize("name", BURIALS)
def test_a_value_that_is_buried_in_an_id(name, rng):
    staff = (100_000 + rng.choice(900_000, PEOPLE, replace=False)).tolist()
    release = with_node_columns(rng, PEOPLE, {"staff": staff}, {})
    result = measure(renamed(release, lambda node: BURIALS[name](rng, str(staff[node]))), attack=give_up)
    assert (result.reidentified > 0.95, result.giveaways[0].name) == (True, "id pattern")


def test_a_value_that_is_buried_in_only_some_ids(rng):
    staff = list(map(str, 100_000 + rng.choice(900_000, PEOPLE, replace=False)))
    ids = [padding(rng, 12) if at % 5 else BURIALS["at one place"](rng, staff[at]) for at in range(PEOPLE)]
    assert np.flatnonzero(buried(ids, staff, np.arange(PEOPLE))).tolist() == list(range(0, PEOPLE, 5))


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_an_address_that_was_tidied_before_it_was_hashed(case):
    addresses = [f"Ann.{number}@Example.org " for number in range(PEOPLE)]
    ids = [hashlib.sha256(case(address.strip()).encode()).hexdigest() for address in addresses]
    assert hashed(ids, addresses, np.arange(PEOPLE)).all()


def test_nothing_is_buried_in_random_ids(rng):
    for size in rng.integers(20, 200, 30):
        ids = [padding(rng, 32) for _ in range(size)]
        for source in (range(size), rng.integers(2, size=size).tolist()):
            assert not buried(ids, source, np.arange(size)).any()


def test_people_without_a_contact_do_not_hide_those_with_one(rng):
    friends = nx.powerlaw_cluster_graph(18, 3, 0.3, seed=1)
    visits = [(node, 0, f"cafe {at}") for at, pair in enumerate(friends.edges) for node in pair]
    visits += [(node, 0, f"home {node}") for node in range(18, 600)]
    friends.add_nodes_from(range(600))
    release = anonymize(contact_graph(visits), "relabel", seed=0)
    result = measure({"published": release, "original": friends, "truth": release.truth})
    assert (result.verdict, result.group, result.reidentified > 0.8) == ("fail", "people with a neighbour", True)


@pytest.mark.parametrize(("order", "verdict"), [(list, "inconclusive"), (sorted, "pass")])
def test_a_parquet_file_whose_categories_kept_the_order_of_the_names(order, verdict, tmp_path, rng):
    pseudonyms, rows = order(padding(rng, 8) for _ in range(40)), rng.permutation(40)
    ends = [pyarrow.DictionaryArray.from_arrays((rows + step) % 40, pseudonyms) for step in (0, 1)]
    pyarrow.parquet.write_table(pyarrow.table(ends, names=["source", "target"]), tmp_path / "ring.parquet")
    assert measure({"published": tmp_path / "ring.parquet"}, max_fraction=1).verdict == verdict


@pytest.mark.parametrize("copies", [1, 2])
def test_a_sweep_keeps_no_rows_that_can_be_recognised_on_their_own(copies, rng):
    ring = np.array(nx.cycle_graph(40).edges, np.int32)
    times = rng.integers(10**9, size=40).tolist() * copies
    log = Graph(range(40), np.vstack([ring, ring[:, ::-1]][:copies]), edge_attributes={"time": times})
    # So high a limit leaves the rows as the only obstacle.
    options = {"max_fraction": 0.99, "attacker": "blind", "seed": 0, "trials": 1}
    mildest = sweep_defences(log, {"hay": [1]}, **options).mildest
    assert (mildest.kept, mildest.coarsened) == ((), {"time": 10})
    assert sweep_defences(log, {"hay": [1]}, ignore="time", **options).mildest.kept == ("time",)
