"""Tables that could mean two graphs are refused, and ordinary edge lists are not."""

import networkx as nx
import numpy as np
import pytest
from graph_views import pairs

from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.errors import LeakageError


def lines(rows, header=""):
    return header + "".join(",".join(map(str, row)) + "\n" for row in rows)


def meetings(people, rows):
    rng = np.random.default_rng(0)
    return [rng.choice(people, 2, replace=False).tolist() for _ in range(rows)]


def ratings(users, items, each, seed=0):
    rng = np.random.default_rng(seed)
    popular = 1 / (5 + rng.permutation(items))
    chosen = (rng.choice(items, each, replace=False, p=popular / popular.sum()) for _ in range(users))
    return [(user, item + 1, rng.integers(1, 6)) for user, some in enumerate(chosen, 1) for item in some]


@pytest.mark.parametrize(
    "time",
    [lambda t: 140 + 20 * t, lambda t: t // 20, lambda t: t, lambda t: t / 8, lambda t: f"2024-01-{t % 28 + 1:02}"],
)
@pytest.mark.parametrize("roles", [(), ("MED", "ADM")])
def test_time_in_the_first_column(saved, time, roles):
    path = saved(lines((time(t), *pair, *roles) for t, pair in enumerate(meetings(30, 600))))
    with pytest.raises(LeakageError, match=r"columns=\(1, 2\)"):
        load_graph(path)
    graph = load_graph(path, columns=(1, 2))
    assert (len(graph.ids), len(graph.edges), len(graph.edge_attributes)) == (30, 600, 1 + len(roles))


@pytest.mark.parametrize("start", [0, 1_600_000_000])
def test_time_before_a_user_and_an_item(saved, start):
    with pytest.raises(LeakageError, match=r"column 0 looks like a time.*columns="):
        load_graph(saved(lines((start + t // 2, f"u{a}", f"i{b}") for t, (a, b) in enumerate(meetings(30, 90)))))


@pytest.mark.parametrize(
    "content",
    [
        "Id,Label\nann-a,Ann A\nbo-b,Bo B\n",
        "id,label\nann,ann\nbo,bo\n",
        "name,age,city\nann,30,Oslo\nbo,41,Oslo\ncy,30,Bern\n",
        "1,Ann\n2,Bo\n3,Cy\n",
        lines((1000 + node, 20 + node % 7) for node in range(30)),
    ],
)
def test_a_node_table_given_as_edges(saved, content):
    with pytest.raises(LeakageError, match="nodes="):
        load_graph(saved(content))
    assert len(load_graph(saved(content), columns=(0, 1)).edges) > 1


@pytest.mark.parametrize(("users", "items", "each"), [(300, 500, 20), (500, 60, 5), (200, 200, 10), (20, 12, 4)])
@pytest.mark.parametrize("header", ["", "student,course,score\n"])
def test_users_and_items_that_share_numbers(saved, users, items, each, header):
    rows = ratings(users, items, each)
    path = saved(lines(rows, header))
    with pytest.raises(LeakageError, match="two_mode="):
        load_graph(path)
    graph = load_graph(path, two_mode=True)
    assert pairs(graph) == [(f"left {user}", f"right {item}") for user, item, _ in rows]
    assert [node.startswith("right") for node in graph.ids] == graph.sides.tolist()
    assert graph.plain_ids == [node.split()[1] for node in graph.ids]
    merged = load_graph(path, two_mode=False)
    assert (merged.sides, len(merged.ids)) == (None, len({end for row in rows for end in row[:2]}))


@pytest.mark.parametrize("header", ["", "source,target,rating\n"])
def test_a_few_ratings_in_which_users_seem_to_rate_themselves(saved, header):
    with pytest.raises(LeakageError, match="two_mode="):
        load_graph(saved(header + "1,1,5\n1,2,3\n2,1,4\n2,3,1\n3,2,2\n3,3,5\n"))


def test_sides_that_share_no_ids_keep_them(saved):
    graph = load_graph(saved("Customer,Shop\nann,s1\nann,s2\nbo,s1\n"))
    assert (graph.ids, graph.sides.tolist()) == (["ann", "s1", "s2", "bo"], [0, 1, 1, 0])
    assert (graph.end_names, graph.plain_ids) == (("Customer", "Shop"), graph.ids)
    assert load_graph(saved("source,target\nann,s1\nann,s2\n")).sides is None


def test_sides_of_networkx_graphs():
    graph = load_graph(nx.complete_bipartite_graph(1, 2))
    assert (graph.sides.tolist(), graph.node_attributes) == ([0, 1, 1], {})
    assert load_graph(load_graph(graph, two_mode=False)).node_attributes == {"bipartite": [0, 1, 1]}
    with pytest.raises(LeakageError, match="nodes at both ends"):
        load_graph(nx.path_graph(3), two_mode=True)


@pytest.mark.parametrize("cell", ["bo@x; cy@x", "bo@x cy@x", "Bo <bo@x>, Cy <cy@x>", "ann, di", "ed;flo", "['x', 'y']"])
def test_a_cell_that_lists_several_people(saved, cell):
    path = saved(f'from,to\nann,di\nann,"{cell}"\n')
    for options in ({}, {"columns": (0, 1)}, {"nodes": saved("id,age\nann,3\n", "few.csv")}):
        with pytest.raises(LeakageError, match=r"several people.*nodes="):
            load_graph(path, **options)
    assert load_graph(path, nodes=saved(f'id,age\nann,3\n"{cell}",4\n', "nodes.csv")).ids == ["ann", cell, "di"]


def test_a_name_with_a_comma_is_one_person(saved):
    assert len(load_graph(saved('from,to\n"Li, Bo",Li\n"Fox, Di",R&amp;D\n')).ids) == 4


ORDINARY = {
    "attachment": lambda seed: nx.barabasi_albert_graph(200, 2, seed),
    "clustered": lambda seed: nx.powerlaw_cluster_graph(40, 3, 0.3, seed),
    "ring": lambda seed: nx.watts_strogatz_graph(100, 4, 0.2, seed),
    "sparse": lambda seed: nx.gnm_random_graph(300, 200, seed),
    "directed": lambda seed: nx.gnm_random_graph(100, 600, seed, directed=True),
    "growing": lambda seed: nx.gn_graph(200, seed=seed),
    "scale-free": lambda seed: nx.scale_free_graph(300, seed=seed),
    "both ways": lambda seed: nx.karate_club_graph().to_directed(),
    "tree": lambda seed: nx.random_labeled_tree(50, seed=seed),
    "star": lambda seed: nx.star_graph(20),
    "two egos": lambda seed: nx.Graph([(0, 1), *((1, alter) for alter in range(2, 40))]),
    "two-mode": lambda seed: nx.bipartite.random_graph(30, 50, 0.2, seed),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_edge_lists_are_not_refused(saved, kind):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        edges = list(ORDINARY[kind](seed).edges())
        renamed = rng.permutation(np.max(edges) + 1)[rng.permutation(edges)].tolist()
        for rows in (edges, renamed):
            times = [(*row, 1_600_000_000 + rng.integers(10**7)) for row in rows]
            for table in (rows, times, [(*row, rng.integers(1, 30)) for row in rows]):
                assert pairs(load_graph(saved(lines(table)))) == [(str(a), str(b)) for a, b in rows]
