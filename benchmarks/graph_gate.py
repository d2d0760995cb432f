"""Whole graph checks with the default attackers: who is named, and the time and memory that it takes."""

from pathlib import Path

import networkx as nx
import numpy as np
from measuring import in_fresh_process, peak_megabytes, timed
from tables import table

from pytest_leakage import anonymize, measure_reidentification

LARGE_EDGES = 5_000_000


def gate(options):
    measure_reidentification(nx.karate_club_graph(), seed=0)  # Loads or compiles the inner loops.
    result, seconds = timed(measure_reidentification, max_fraction=0.05, seed=0, **options)
    return result.edges, f"{result.reidentified:.1%}", result.verdict, f"{seconds:.0f}", round(peak_megabytes())


def noisy_release(original, noise):
    """Hay noise in the release and, independently, in the attacker's copy."""
    release = anonymize(original, "hay", noise=noise, seed=1)
    return {"published": release.arrays, "original": original, "truth": release.truth, "noise": noise}


def as_files(original, published, new_ids, columns="source,target"):
    """A release in three CSV files, from two arrays whose first columns are the ends of the edges."""
    people = np.unique(published[:, :2])
    files = {
        "original": (original, "u%d,u%d", columns),
        "published": (np.column_stack([new_ids[published[:, :2]], published[:, 2:]]), "p%d,p%d", columns),
        "truth": (np.column_stack([new_ids[people], people]), "p%d,u%d", "published,original"),
    }
    for name, (rows, ends, header) in files.items():
        np.savetxt(f"{name}.csv", rows, ends + ",%d" * (rows.shape[1] - 2), header=header, comments="")
    return {name: Path(f"{name}.csv") for name in files}


def messages(data):
    """One message in fifty is published, with its time moved by about a day."""
    log, rng = np.loadtxt(data / "graphs" / "college-messages.txt.gz", int, skiprows=1), np.random.default_rng(1)
    kept = rng.permutation(log)[: len(log) // 50]
    kept[:, 2] += rng.normal(0, 86_400, len(kept)).astype(int)
    return as_files(log, kept, rng.permutation(log[:, :2].max() + 1), "source,target,time")


def large_release():
    """A Chung-Lu graph with a mean degree of 10 and a power-law tail, with a tenth of its edges drawn anew."""
    rng, nodes = np.random.default_rng(0), LARGE_EDGES // 5
    weights = (np.arange(nodes) + 50.0) ** -0.6
    original = rng.choice(nodes, (LARGE_EDGES, 2), p=weights / weights.sum())
    published = rng.permutation(original)
    published[: LARGE_EDGES // 10] = rng.choice(original.ravel(), (LARGE_EDGES // 10, 2))
    return as_files(original, rng.permutation(published), rng.permutation(nodes))


@table("release", "edges", "named", "verdict", "seconds", "MB")
def whole_checks(inputs):
    # A new process starts with its parent's peak memory, so the large release is made in a process of its own.
    condmat = inputs.data / "graphs" / "condmat2005.txt.gz"
    releases = {
        "sampled messages, blurred times": lambda: messages(inputs.data),
        "condmat2005, 20% noise": lambda: noisy_release(condmat, 0.2),
        "random, 100% noise": lambda: noisy_release(nx.gnm_random_graph(5000, 25_000, seed=1), 1),
        "generated, 10% noise": lambda: in_fresh_process(large_release),
    }
    for name, make in releases.items():
        yield name, *in_fresh_process(gate, make())
