"""The graph gate on releases with columns, direction and known defences: who is named, and how fast.

python benchmarks/graph_columns.py --data DIR [--part made messages defences honest million]
"""

import argparse
import gzip
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
from graph_gate import header, row
from peak_memory import in_fresh_process, peak_megabytes

from pytest_leakage import anonymize, measure_reidentification

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import logs

COLUMNS = ["release", "named %", "of the", "all nodes %", "verdict at 5%", "CPU s"]


def gate(**options):
    started = time.process_time()
    result = measure_reidentification(max_fraction=0.05, seed=0, **options)
    shares = (f"{100 * share:.1f}" for share in (result.reidentified, result.groups[0].reidentified))
    return next(shares), result.group, next(shares), result.verdict, f"{time.process_time() - started:.1f}"


def made(arguments):
    header(*COLUMNS)
    for name, make in (logs.LEAKY | logs.HONEST).items():
        row(name, *gate(**make(np.random.default_rng(1))))


def read_messages(arguments):
    with gzip.open(arguments.data / "graphs" / "college-messages.txt.gz", "rt") as file:
        rows = [line.split() for line in list(file)[1:]]
    return [tuple(cells[:2]) for cells in rows], np.array([int(cells[2]) for cells in rows])


def messages(arguments):
    header(*COLUMNS)
    ends, times = read_messages(arguments)
    original, rng = logs.graph_of(ends, time=times.tolist()), np.random.default_rng(1)
    for share, noise, kind in (
        (0.02, 600, "uniform"),
        (0.02, 600, "normal"),
        (0.02, 86400, "normal"),
        (0.2, 86400, "normal"),
    ):
        kept = np.flatnonzero(rng.random(len(ends)) < share)
        moves = rng.uniform(-noise, noise, len(kept)) if kind == "uniform" else rng.normal(0, noise, len(kept))
        release = logs.publish(rng, original, [ends[at] for at in kept], time=(times[kept] + moves).round().tolist())
        row(f"{share:.0%} of the rows, {kind} noise of {noise:,} s", *gate(**release))


def defences(arguments):
    header(*COLUMNS)
    graph = nx.Graph(read_messages(arguments)[0])
    for method, options in (
        ("random-walk", {"steps": 2}),
        ("random-walk", {"steps": 3}),
        ("switch", {"noise": 0.95}),
        ("hay", {"noise": 0.8}),
        ("k-degree", {"k": 100}),
        ("edge-dp", {"epsilon": 2.0}),
    ):
        release = anonymize(graph, method, seed=1, **options)
        row(f"{method}, {options}", *gate(published=release, original=graph, truth=release.truth))
    first, second = (anonymize(graph, "hay", noise=0.9, seed=seed) for seed in (1, 2))
    pseudonym = {old: new for new, old in first.truth.items()}
    earlier = replace(second.arrays, ids=[pseudonym[second.truth[node]] for node in second.arrays.ids])
    options = {"published": first, "original": graph, "truth": first.truth}
    row("hay at 0.9", *gate(**options))
    row("the same, with an earlier such release", *gate(earlier=earlier, **options))


def honest(arguments):
    header("release", "draws", "mean rise, points", "largest rise, points", "links found")
    for name, make in logs.HONEST.items():
        rises, links = [], 0
        for draw in range(arguments.draws):
            release = make(np.random.default_rng(draw))
            bare = release | {"published": replace(release["published"], node_attributes={}, edge_attributes={})}
            dressed, plain = (measure_reidentification(seed=draw, trials=1, **each) for each in (release, bare))
            rises.append(100 * (dressed.reidentified - plain.reidentified))
            links += sum(column.state == "linked" for column in dressed.columns)
        row(name, arguments.draws, f"{np.mean(rises):.2f}", f"{max(rises):.2f}", links)


def write_log(folder, rows, people, shuffled_times):
    """Messages between people of very unequal activity; all are published, with ten minutes' noise."""
    rng = np.random.default_rng(0)
    odds = (np.arange(people) + 50.0) ** -0.6
    ends = rng.choice(people, (rows, 2), p=odds / odds.sum())
    times = rng.integers(logs.START, logs.START + logs.YEAR, rows)
    names, order = rng.permutation(people), rng.permutation(rows)
    shown = rng.permutation(times) if shuffled_times else times + rng.integers(-600, 601, rows)
    present = np.unique(ends)
    for name, layout, title, table in (
        ("original", "u%d,u%d,%d", "source,target,time", np.column_stack([ends, times])),
        ("release", "p%d,p%d,%d", "source,target,time", np.column_stack([names[ends], shown])[order]),
        ("truth", "p%d,u%d", "published,original", np.column_stack([names[present], present])),
    ):
        np.savetxt(folder / f"{name}.csv", table, layout, header=title, comments="")


def gate_log(folder):
    cells = gate(published=folder / "release.csv", original=folder / "original.csv", truth=folder / "truth.csv")
    return *cells, f"{peak_megabytes():,.0f}"


def million(arguments):
    header(*COLUMNS, "peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for people, shuffled_times in ((5000, False), (200_000, False), (200_000, True)):
            in_fresh_process(write_log, Path(folder), 1_000_000, people, shuffled_times)
            name = f"a million rows, {people:,} people{', times dealt out afresh' * shuffled_times}"
            row(name, *in_fresh_process(gate_log, Path(folder)))


def main():
    parts = {part.__name__: part for part in (made, messages, defences, honest, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds graphs/")
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--draws", type=int, default=50, help="for the honest part")
    arguments = parser.parse_args()
    gate(**logs.dealt_times(np.random.default_rng(0), 50))  # Loads the compiled kernels.
    for name in arguments.part:
        parts[name](arguments)


if __name__ == "__main__":
    main()
