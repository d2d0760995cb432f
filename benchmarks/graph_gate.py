"""The default graph gate: verdicts, giveaway false alarms, the sweep, and scale.

python benchmarks/graph_gate.py --data DIR [--part synthetic real alarms sweep scale]
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
from peak_memory import in_fresh_process, peak_megabytes

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.graph import Graph, adjacency, edge_list
from pytest_leakage.attacks.reading import load_graph, write_graph, write_truth
from pytest_leakage.attacks.risk.giveaways.search import find_giveaways
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.harness.checks.graph import measure_reidentification
from pytest_leakage.harness.checks.sweep import sweep_defences

LIMIT = 0.05
GATE_COLUMNS = ["graph", "nodes", "edges", "blind %", "seeded %", "giveaways", "verdict at 5%", "CPU s"]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def gate(published, **options):
    started = time.process_time()
    result = measure_reidentification(published, max_fraction=LIMIT, seed=0, **options)
    shares = [f"{100 * attacker.reidentified:.1f}" for attacker in result.attackers]
    shares += ["not run"] * (2 - len(shares))  # On a huge graph, the first attacker to exceed the limit is enough.
    giveaways = ", ".join(found.name for found in result.giveaways) or "none"
    seconds = f"{time.process_time() - started:.1f}"
    return f"{result.nodes:,}", f"{result.edges:,}", *shares, giveaways, result.verdict, seconds


def noisy_gate(name, graph, noise):
    """Hay noise in the release and, independently, in the attacker's copy."""
    release = anonymize(graph, "hay", noise=noise, seed=1)
    row(f"{name}, noise {noise}", *gate(release.arrays, original=graph, truth=release.truth, noise=noise))


def synthetic(arguments):
    header(*GATE_COLUMNS)
    random = nx.gnm_random_graph(5000, 25000, seed=1)
    noisy_gate("random", random, 0.2)
    noisy_gate("6-regular", nx.random_regular_graph(6, 2000, seed=1), 0.05)
    noisy_gate("unrelated", random, 1)
    row("two random graphs, no truth", *gate(random, original=nx.gnm_random_graph(5000, 25000, seed=2)))


def real(arguments):
    header(*GATE_COLUMNS)
    for name, noise in (("arenas", 0.3), ("grqc", 0.4), ("grqc", 1), ("power", 0.1), ("condmat2005", 0.2)):
        noisy_gate(name, arguments.file(name), noise)
    for pair in ("acm-dblp", "foursquare-twitter"):
        published, original = map(arguments.file, pair.split("-"))
        row(pair, *gate(published, original=original, truth=arguments.file(f"{pair}.truth")))
    row("yeast25-yeast0", *gate(arguments.file("yeast25"), original=arguments.file("yeast0")))


def sorted_file(graph):
    """The graph as a sorted edge list reads back, and where each node was before."""
    edges = edge_list(graph.adjacency)
    nodes, firsts = np.unique(edges, return_index=True)
    nodes = nodes[np.argsort(firsts)]
    place = np.zeros(len(graph.ids), np.int32)
    place[nodes] = np.arange(len(nodes))
    return Graph(nodes.tolist(), place[edges]), nodes


def alarms(arguments):
    """Sorting by the new ids is the proper shuffle that looks most like the original's layout."""
    header("graph", "proper shuffles", "false alarms")
    rng = np.random.default_rng(0)
    graphs = {
        "karate club": (nx.karate_club_graph(), 2000),
        "100 pairs": (nx.caveman_graph(100, 2), 2000),
        "12 cliques": (nx.caveman_graph(12, 12), 2000),
        "tree": (nx.barabasi_albert_graph(400, 1, seed=0), 2000),
        "arenas": (arguments.file("arenas"), 500),
        "grqc": (arguments.file("grqc"), 200),
        "facebook": (arguments.file("facebook"), 20),
    }
    for name, (source, draws) in graphs.items():
        original, raised = sorted_file(load_graph(source))[0], 0
        for _ in range(draws):
            new = rng.permutation(len(original.ids))
            published, ids = sorted_file(replace(original, edges=new[original.edges]))
            raised += bool(find_giveaways(Pairing(published, original, np.argsort(new)[ids])))
        row(name, f"{draws:,}", raised)


def sweep(arguments):
    started = time.process_time()
    result = sweep_defences(arguments.file("grqc"), ["hay", "switch", "k-degree"], max_fraction=LIMIT, seed=0)
    header("grqc", "named %", "fresh draw %", "utility")
    for point in result.points:
        again = "" if point.confirmation is None else f"{100 * point.confirmation:.1f}"
        row(point.label, f"{100 * point.reidentified:.1f}", again, f"{point.utility:.2f}")
    print(f"\n{result.reason} {time.process_time() - started:.0f} CPU s.")


def write_large_release(folder, edges):
    """A Chung-Lu graph with a mean degree of 10 and a power-law tail, and its release at noise 0.1."""
    rng, nodes = np.random.default_rng(0), edges // 5
    weights = (np.arange(nodes) + 50.0) ** -0.6
    ends = rng.choice(nodes, (edges, 2), p=weights / weights.sum())
    original = Graph(list(map(str, range(nodes))), edge_list(adjacency(ends, nodes)))
    release = anonymize(original, "hay", noise=0.1, seed=1)
    write_graph(original, folder / "original.csv")
    write_graph(release.arrays, folder / "release.csv")
    write_truth(release.truth, folder / "truth.csv")


def gate_large_release(folder):
    cells = gate(folder / "release.csv", original=folder / "original.csv", truth=folder / "truth.csv")
    return *cells, f"{peak_megabytes():,.0f}"


def scale(arguments):
    header(*GATE_COLUMNS, "peak MB")
    with tempfile.TemporaryDirectory() as folder:
        in_fresh_process(write_large_release, Path(folder), arguments.edges)
        row("power law, noise 0.1, from files", *in_fresh_process(gate_large_release, Path(folder)))


def main():
    parts = {part.__name__: part for part in (synthetic, real, alarms, sweep, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds graphs/")
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--edges", type=int, default=5_000_000, help="for the scale part")
    arguments = parser.parse_args()
    arguments.file = lambda name: arguments.data / "graphs" / f"{name}.txt.gz"
    gate(nx.karate_club_graph(), original=nx.karate_club_graph())  # Loads the compiled kernels.
    for name in arguments.part:
        parts[name](arguments)


if __name__ == "__main__":
    main()
