"""Redraw the de-anonymization paper's comparison: accuracy against noise for every attack.

As in the paper, both copies of the graph get their own Hay noise. Every attack sees the same two copies.
"""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from tables import detail

from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.graph import Graph, edge_list
from pytest_leakage.attacks.matching.api import match_graphs
from pytest_leakage.attacks.matching.registry import ATTACKS, DEFAULT_ATTACK
from pytest_leakage.attacks.reading import load_graph

COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7"]
GRAPH = "condmat2005"
NOISES = [0.05, 0.1, 0.2, 0.3, 0.4]
KNOWN = 100
"""The pairs that a seeded attack is given."""


def accuracy_of(attack, graph, noise, seed=0):
    """The share of the nodes not known beforehand that are matched rightly."""
    rng, nodes = np.random.default_rng(seed), len(graph.ids)
    copies = [Graph(range(nodes), hay_noise(edge_list(graph.adjacency), nodes, noise, rng)) for _ in range(2)]
    # Well-connected people are the easiest to recognise, and the best seeds.
    hubs = np.argsort(-np.diff(graph.adjacency.indptr), kind="stable")[: max(KNOWN, nodes // 10)]
    seeds = {node: node for node in rng.choice(hubs, KNOWN * ATTACKS[attack].seeded, replace=False).tolist()}
    pairs = match_graphs(*copies, attack=attack, known=seeds, seed=seed).pairs
    right = sum(node == guess and node not in seeds for node, guess in pairs.items())
    return right / (nodes - len(seeds))


def label(attack):
    knowledge = f"seeded: {KNOWN} known pairs" if ATTACKS[attack].seeded else "blind"
    return f"{attack} ({'default, ' * (attack == DEFAULT_ATTACK)}{knowledge})"


def draw(accuracy, path):
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.subplots()
    for attack, shares in accuracy.items():
        place, seeded = list(ATTACKS).index(attack), ATTACKS[attack].seeded
        axes.plot(
            NOISES,
            shares,
            label=label(attack),
            color=COLOURS[place],
            marker="os^vD"[place],
            linestyle="--" if seeded else "-",
            markerfacecolor="white" if seeded else None,
            clip_on=False,
        )
    axes.set(
        title=f"Re-identification on {GRAPH}",
        xlabel="Hay noise, added to both graphs",
        ylabel="nodes matched rightly",
        xticks=NOISES,
        ylim=(0, 1),
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(handlelength=3)
    figure.savefig(path, dpi=130)


def picture(inputs):
    graph, accuracy = load_graph(inputs.data / "graphs" / f"{GRAPH}.txt.gz"), {}
    for attack in ATTACKS:
        accuracy[attack] = [accuracy_of(attack, graph, noise) for noise in NOISES]
        detail(attack, right=" ".join(f"{share:.1%}" for share in accuracy[attack]))
    draw(accuracy, inputs.images / "attack-comparison.png")
    return f"![Accuracy of each attack against noise, on {GRAPH}](../images/attack-comparison.png)"
