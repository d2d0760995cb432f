"""Accuracy, time and memory of the default graph matcher, beside its peers.

    python benchmarks/matcher.py --data DIR [--baseline FILE] [--parts condmat arenas ...]

DIR holds the edge lists named below as NAME.txt.gz. FILE is any Python file with `match(A, B, rng)`, which
takes two scipy matrices and returns each node's partner. Both copies of a graph get Hay noise and shuffled
ids. Each run has a fresh process, and is timed after a small run that loads or compiles the code.
"""

import argparse
import runpy
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from peak_memory import in_fresh_process, peak_megabytes

from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.graph import adjacency, edge_list
from pytest_leakage.attacks.matching.base import Matching, Problem
from pytest_leakage.attacks.matching.registry import resolve_attack

BASELINE, FAQ = "baseline", "quadratic_assignment"
CONFIDENT = 0.9


@dataclass(frozen=True)
class Case:
    graph: str
    """A file, two files joined by a plus, or a generator of `generate` and its number of nodes."""
    noise: float = 0
    known: float = 0
    peers: tuple[str, ...] = (BASELINE,)
    draw: int = 0


PARTS = {
    "condmat": [Case("condmat2005", noise, peers=(BASELINE, "nk-svm")) for noise in (0.05, 0.1, 0.2, 0.3, 0.4)],
    "arenas": [Case("arenas", noise, peers=(BASELINE, FAQ)) for noise in (0.05, 0.3)],
    "pairs": [Case("acm+dblp"), Case("yeast0+yeast25"), Case("foursquare+twitter")],
    "social": [
        Case("facebook", 0.2),
        Case("enron", 0.2),
        *(Case("grqc", 0.3, draw=draw) for draw in range(3)),
    ],
    "exact": [Case(graph) for graph in ("regular 2000", "power", "condmat2005")],
    "seeded": [
        Case("random 5000", 0.2, 0.1, ()),
        Case("regular 2000", 0.05, 0.1, ()),
        Case("grqc", 0.4, 0.1, ()),
    ],
    "unrelated": [Case("arenas", 1), Case("arenas", 1, 0.1, ())],
    "random": [Case("random 5000", 0.2, draw=draw) for draw in range(3)],
    "costar": [Case("actor-costar", 0.2)],
    "movie": [Case("actor-movie", 0.2, peers=())],
    "scale": [Case(f"skewed {nodes}", noise, peers=()) for noise in (0, 0.1) for nodes in (100_000, 1_000_000)],
}


def generate(kind: str, nodes: int, rng: np.random.Generator) -> np.ndarray:
    """A 6-regular graph, or about five edges a node between even or heavy-tailed ends."""
    if kind == "regular":
        import networkx as nx

        return np.array(nx.random_regular_graph(6, nodes, seed=rng).edges)
    weights = np.arange(1, nodes + 1) ** {"random": 0.0, "skewed": -0.6}[kind]
    return edge_list(adjacency(rng.choice(nodes, (5 * nodes, 2), p=weights / weights.sum()), nodes))


def pose(case: Case, data: Path, seed: int) -> tuple[Problem, np.ndarray]:
    """The problem, and the true pairs that the attacker is not given."""
    rng = np.random.default_rng([seed, case.draw])

    def read(name: str) -> np.ndarray:
        return np.loadtxt(data / f"{name}.txt.gz", dtype=np.int64)

    truth = None
    if "+" in case.graph:
        copies = [read(name) for name in case.graph.split("+")]
        sizes = [int(edges.max()) + 1 for edges in copies]
        if (data / f"{(name := case.graph.replace('+', '-'))}.truth.txt.gz").exists():
            truth = read(f"{name}.truth")
    else:
        kind, _, nodes = case.graph.partition(" ")
        edges = generate(kind, int(nodes), rng) if nodes else read(kind)
        sizes = [int(edges.max()) + 1] * 2
        copies = [hay_noise(edges, size, case.noise, rng) for size in sizes]
    if truth is None:
        truth = np.column_stack([np.arange(min(sizes))] * 2)
    left, right = (rng.permutation(size) for size in sizes)
    truth = rng.permutation(np.column_stack([left[truth[:, 0]], right[truth[:, 1]]]))
    known, rest = np.split(truth, [round(case.known * len(truth))])
    return Problem(adjacency(left[copies[0]], sizes[0]), adjacency(right[copies[1]], sizes[1]), known, rng), rest


def load_matcher(name: str, baseline: Path | None) -> Callable[[Problem], Matching]:
    """Peers that give no confidence get one of zero."""

    def unsure(partner: np.ndarray) -> Matching:
        return Matching(partner, np.zeros(len(partner)))

    if name == BASELINE:
        match = runpy.run_path(str(baseline))["match"]
        return lambda p: unsure(match(sp.csr_matrix(p.published), sp.csr_matrix(p.auxiliary), p.rng))
    if name == FAQ:
        from scipy.optimize import quadratic_assignment

        return lambda p: unsure(
            quadratic_assignment(p.published.toarray(), p.auxiliary.toarray(), options={"maximize": True}).col_ind
        )
    return resolve_attack(name)


def measure(case: Case, name: str, options: argparse.Namespace) -> list[str]:
    matcher = load_matcher(name, options.baseline)
    for noise in (0, 0.05):
        matcher(pose(Case("skewed 200", noise), options.data, 0)[0])
    problem, truth = pose(case, options.data, options.seed)
    wall, cpu = time.perf_counter(), time.process_time()
    partner, confidence = matcher(problem)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = peak_megabytes()
    right, confident = partner[truth[:, 0]] == truth[:, 1], confidence[truth[:, 0]] > CONFIDENT
    calibration = f"{right[confident].mean():.1%} of {confident.sum():,}" if confident.any() else ""
    return [f"{right.mean():.1%}", f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.0f}", calibration]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of edge lists, or its parent")
    parser.add_argument("--baseline", type=Path, help="a matcher to run beside ours")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--alone", action="store_true", help="run no peers")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    if (options.data / "graphs").is_dir():
        options.data /= "graphs"
    print("| graph | noise | known | matcher | accuracy | wall s | CPU s | peak MB | right above 0.9 |")
    print("| --- " * 9 + "|")
    for case in (case for part in options.parts for case in PARTS[part]):
        peers = [peer for peer in case.peers if not options.alone and (peer != BASELINE or options.baseline)]
        for name in ("belief", *peers):
            figures = in_fresh_process(measure, case, name, options)
            cells = [case.graph, f"{case.noise:g}", f"{case.known:.0%}", name, *figures]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
