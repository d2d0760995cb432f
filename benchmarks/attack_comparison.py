"""Redraw the de-anonymization paper's comparison: accuracy against noise for every attack.

    python benchmarks/attack_comparison.py --data DIR --image docs/images/attack-comparison.png

As in the paper, both copies of the graph get their own Hay noise. Every attack sees the same two copies.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from threadpoolctl import threadpool_limits

from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.graph import Graph, edge_list
from pytest_leakage.attacks.matching.api import match_graphs
from pytest_leakage.attacks.matching.registry import ATTACKS, DEFAULT_ATTACK
from pytest_leakage.attacks.reading import load_graph

COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7"]


def run(graph, known, seed, cell):
    """The share of the nodes not known beforehand that are matched rightly, and the CPU seconds."""
    attack, noise = cell
    rng, nodes = np.random.default_rng(seed), len(graph.ids)
    copies = [Graph(range(nodes), hay_noise(edge_list(graph.adjacency), nodes, noise, rng)) for _ in range(2)]
    # Well-connected people are the easiest to recognise, and the best seeds.
    hubs = np.argsort(-np.diff(graph.adjacency.indptr), kind="stable")[: max(known, nodes // 10)]
    seeds = {node: node for node in rng.choice(hubs, known * ATTACKS[attack].seeded, replace=False).tolist()}
    with threadpool_limits(1):
        start = time.process_time()
        pairs = match_graphs(*copies, attack=attack, known=seeds, seed=seed).pairs
    right = sum(node == guess and node not in seeds for node, guess in pairs.items())
    return right / (nodes - len(seeds)), time.process_time() - start


def label(attack, known):
    knowledge = f"seeded: {known:,} known pairs" if ATTACKS[attack].seeded else "blind"
    return f"{attack} ({'default, ' * (attack == DEFAULT_ATTACK)}{knowledge})"


def draw(accuracy, args):
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.subplots()
    for attack, shares in accuracy.items():
        place, seeded = list(ATTACKS).index(attack), ATTACKS[attack].seeded
        axes.plot(
            args.noise,
            shares,
            label=label(attack, args.known),
            color=COLOURS[place],
            marker="os^vD"[place],
            linestyle="--" if seeded else "-",
            markerfacecolor="white" if seeded else None,
            clip_on=False,
        )
    axes.set(
        title=f"Re-identification on {args.graph}",
        xlabel="Hay noise, added to both graphs",
        ylabel="nodes matched rightly",
        xticks=args.noise,
        ylim=(0, 1),
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(handlelength=3)
    figure.savefig(args.image, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds graphs/")
    parser.add_argument("--graph", default="condmat2005")
    parser.add_argument("--attacks", nargs="+", choices=ATTACKS, default=list(ATTACKS))
    parser.add_argument("--noise", nargs="+", type=float, default=[0.05, 0.1, 0.2, 0.3, 0.4])
    parser.add_argument("--known", type=int, default=100, help="pairs given to the seeded attacks")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--image", type=Path, help="where to draw the picture")
    args = parser.parse_args()

    graph = load_graph(args.data / "graphs" / f"{args.graph}.txt.gz")
    print(f"| attack | {' | '.join(map(str, args.noise))} | median CPU s |")
    print(f"|{' --- |' * (len(args.noise) + 2)}")
    accuracy = {}
    with ProcessPoolExecutor(args.workers) as pool:
        results = pool.map(partial(run, graph, args.known, args.seed), product(args.attacks, args.noise))
        for attack in args.attacks:
            accuracy[attack], seconds = np.transpose([next(results) for _ in args.noise])
            cells = " | ".join(f"{share:.1%}" for share in accuracy[attack])
            print(f"| {label(attack, args.known)} | {cells} | {np.median(seconds):.1f} |", flush=True)
    if args.image:
        draw(accuracy, args)


if __name__ == "__main__":
    main()
