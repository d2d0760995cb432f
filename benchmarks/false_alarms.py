"""How often a whole check of an honest program is held up, by a guard or by something that it watches."""

import logging
import math
import os
import random
import time
from dataclasses import replace

import channels
import networkx as nx
import numpy as np
from speed import build_dining
from tables import detail, share, table

from pytest_leakage import Batched, Command, Mask, measure_dp, measure_leakage
from pytest_leakage.attacks.graph import Graph, edge_list
from pytest_leakage.attacks.reading import load_graph
from pytest_leakage.attacks.risk.giveaways.search import find_giveaways
from pytest_leakage.attacks.risk.truth import Pairing

log = logging.getLogger("benchmark")


def with_side_effect(effect):
    def make(seed):
        coins = random.Random(seed)
        return lambda secret: effect(coins) or "ok"

    return make


def simulated(matrix):
    return lambda seed: channels.as_target(matrix, seed)


def burn(coins):
    """Takes up to half a millisecond, whatever the secret."""
    end = time.perf_counter() + coins.random() / 2000
    while time.perf_counter() < end:
        pass


def held_up(name, trials, make, secrets=2, **options):
    """For each of so many checks of a program that leaks nothing, whether it did not pass."""
    results = [measure_leakage(make(seed), range(secrets), bound=0.1, seed=seed, **options) for seed in range(trials)]
    detail(name, held_up=[result.reason for result in results if not result.passed])
    return [not result.passed for result in results]


def random_outputs():
    yield from held_up("a fair coin", 250, simulated(channels.flip(0.5)))
    yield from held_up("1 run in 50 differs", 250, simulated([[0.98, 0.02]] * 2))
    yield from held_up("1 run in 200 differs", 250, simulated([[0.995, 0.005]] * 4), secrets=4)
    yield from held_up("four outputs", 250, simulated(np.full((3, 4), 1 / 4)), secrets=3)


def random_side_effects():
    fair = build_dining("fair")
    yield from held_up("random time", 100, with_side_effect(burn))
    yield from held_up("a log of one of 4 lines", 100, with_side_effect(lambda c: log.debug("%d", c.randrange(4))))
    yield from held_up("a log with a nonce", 25, with_side_effect(lambda c: log.debug("%x", c.getrandbits(64))))
    yield from held_up("a masked nonce", 50, lambda _: lambda secret: os.urandom(8).hex(), observe=Mask(r"\w+"))
    yield from held_up("the fair C binary", 25, lambda _: Command([fair, "--payer", "{secret}"]), secrets=3)


def dp_alarms(trials=50):
    """Randomized response that spends exactly its claim."""
    mechanism = Batched(lambda bit, runs: bit ^ (np.random.default_rng().random(runs) < 1 / (1 + math.e)))
    for _ in range(trials):
        result = measure_dp(mechanism, [(0, 1)], epsilon=1, tolerance=0.03, max_runs=20_000)
        yield any(guard.alarm for guard in result.guards)


def sorted_file(graph):
    """The graph as a sorted edge list reads back, and where each node was before."""
    edges = edge_list(graph.adjacency)
    nodes, firsts = np.unique(edges, return_index=True)
    nodes = nodes[np.argsort(firsts)]
    place = np.zeros(len(graph.ids), np.int32)
    place[nodes] = np.arange(len(nodes))
    return Graph(nodes.tolist(), place[edges]), nodes


def giveaways(trials=250):
    """Sorting by the new ids is the proper shuffle that looks most like the original's layout."""
    rng, tree = np.random.default_rng(0), nx.barabasi_albert_graph(400, 1, seed=0)
    for source in nx.karate_club_graph(), nx.caveman_graph(100, 2), nx.caveman_graph(12, 12), tree:
        original = sorted_file(load_graph(source))[0]
        for _ in range(trials):
            new = rng.permutation(len(original.ids))
            published, ids = sorted_file(replace(original, edges=new[original.edges]))
            yield bool(find_giveaways(Pairing(published, original, np.argsort(new)[ids])))


@table("honest subject", "false alarms")
def honest_subjects(_):
    yield "programs with random output", share(random_outputs())
    yield "programs with random times, logs or tokens", share(random_side_effects())
    yield "a private mechanism", share(dp_alarms())
    yield "graphs with shuffled ids", share(giveaways())
