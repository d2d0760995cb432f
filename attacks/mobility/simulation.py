"""Check-ins made up from a known social graph, to try settings against contacts that are known."""

from collections.abc import Hashable

import numpy as np

from pytest_leakage.attacks.graph import edge_list
from pytest_leakage.attacks.reading import GraphSource, load_graph

_FIRST_DAY = 1_704_067_200  # 1 January 2024
_WAKING_HOURS = (8, 22)
_LATENESS = 900


def simulate_checkins(
    social: GraphSource, *, outings: float = 3, alone: float = 30, days: int = 180, seed: int | None = None
) -> list[tuple[Hashable, int, int]]:
    """Make up check-ins for the people of a social graph.

    Friends who go out together check in up to 15 minutes apart. There are as many places as people, visited by Zipf's
    law, so strangers often meet at the most popular ones.

    Args:
        social: Who is friends with whom, in any form that `load_graph` takes.
        outings: How often each pair of friends goes out, on average.
        alone: How often each person checks in alone, on average.
        days: How many days the check-ins are spread over.
        seed: Makes the draw repeatable.

    Returns:
        Rows of (user, seconds since 1970, place), in time order.

    Examples:
        >>> import networkx as nx
        >>> sorted({user for user, time, place in simulate_checkins(nx.path_graph("abc"), seed=0)})
        ['a', 'b', 'c']
    """
    graph, rng = load_graph(social), np.random.default_rng(seed)
    people, friends = len(graph.ids), edge_list(graph.adjacency)
    pairs = np.repeat(friends, rng.poisson(outings, len(friends)), axis=0)
    singles = np.repeat(np.arange(people), rng.poisson(alone, people))
    events = len(pairs) + len(singles)
    popularity = 1 / np.arange(1, people + 1)
    place = rng.choice(people, events, p=popularity / popularity.sum())
    time = _FIRST_DAY + 86_400 * rng.integers(days, size=events) + 3600 * rng.uniform(*_WAKING_HOURS, events)
    users = np.concatenate([pairs[:, 0], singles, pairs[:, 1]])
    places = np.concatenate([place, place[: len(pairs)]])
    times = np.concatenate([time, time[: len(pairs)] + rng.uniform(0, _LATENESS, len(pairs))]).astype(int)
    order = np.argsort(times, kind="stable")
    ids = [graph.ids[user] for user in users[order].tolist()]
    return list(zip(ids, times[order].tolist(), places[order].tolist(), strict=True))
