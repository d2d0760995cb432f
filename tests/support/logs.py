"""Releases with columns, each made in one known way, for the tests and the benchmarks of the graph gate.

Every maker takes a generator and a scale, and returns the arguments of `measure_reidentification`.
"""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime

import networkx as nx
import numpy as np

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.graph import Graph

YEAR, START = 31_536_000, 1_600_000_000


def graph_of(ends, **columns):
    """A graph as an edge list gives it."""
    ids = list(dict.fromkeys(node for row in ends for node in row))
    place = {node: at for at, node in enumerate(ids)}
    edges = np.array([[place[node] for node in row] for row in ends], np.int32)
    return Graph(ids, edges, edge_attributes={name: list(values) for name, values in columns.items()})


def publish(rng, original, ends, public=lambda node: False, **columns):
    """These rows in a random order and under fresh ids, apart from the public ones."""
    people = [node for node in dict.fromkeys(node for row in ends for node in row) if not public(node)]
    names = dict(zip(people, (f"p{number}" for number in rng.permutation(len(people))), strict=True))
    order = rng.permutation(len(ends)).tolist()
    rows = [[names.get(node, node) for node in ends[at]] for at in order]
    published = graph_of(rows, **{name: [values[at] for at in order] for name, values in columns.items()})
    return {"published": published, "original": original, "truth": {new: old for old, new in names.items()}}


def posts(rng, people, each=5):
    """Who wrote to which of eight lists, and when. Structure alone names few."""
    rows = people * each
    ends = list(zip(rng.integers(people, size=rows).tolist(), rng.integers(8, size=rows).tolist(), strict=True))
    return [(f"u{user}", f"list{place}") for user, place in ends], rng.integers(START, START + YEAR, rows)


def sampled_log(rng, people=2000, spell=int, name="time"):
    """A fifth of the rows, with times moved by up to a minute."""
    ends, times = posts(rng, people)
    kept = np.flatnonzero(rng.random(len(ends)) < 0.2)
    moved = times[kept] + rng.integers(-60, 61, len(kept))
    shown = {name: list(map(spell, moved.tolist()))}
    return publish(rng, graph_of(ends, time=times.tolist()), [ends[at] for at in kept], **shown)


def as_date(layout, hours=0):
    return lambda seconds: datetime.fromtimestamp(seconds + 3600 * hours, UTC).strftime(layout)


def changed_log(change, people=2000):
    """A maker of a whole log whose times are shown as `change(rng, times, users)`."""

    def make(rng, people=people):
        ends, times = posts(rng, people)
        users = np.array([int(user[1:]) for user, _ in ends])
        return publish(rng, graph_of(ends, time=times.tolist()), ends, shown=list(change(rng, times, users)))

    return make


def payments(rng, people=2000, spell=float):
    """Skewed amounts at four of eight shops, with 5% noise."""
    odds = np.arange(1, 9) / 36
    ends = [(f"c{at}", f"shop{shop}") for at in range(people) for shop in rng.choice(8, 4, replace=False, p=odds)]
    amounts = rng.lognormal(4, 1, len(ends)).round(2)
    blurred = (amounts * rng.normal(1, 0.05, len(ends))).round(2)
    return publish(rng, graph_of(ends, amount=amounts.tolist()), ends, amount=list(map(spell, blurred)))


def totals(rng, people=2000):
    """One row for each pair, with the sum of its payments to within 1%."""
    ends, _ = posts(rng, people, each=12)
    amounts, sums = rng.lognormal(4, 1, len(ends)), {}
    for pair, amount in zip(ends, amounts, strict=True):
        sums[pair] = sums.get(pair, 0) + amount
    shown = np.array(list(sums.values())) * rng.normal(1, 0.01, len(sums))
    return publish(rng, graph_of(ends, amount=amounts.tolist()), list(sums), total=shown.tolist())


def rewired_log(rng, people=2000):
    """Every row keeps its sender and, to ten minutes, its time, but goes to anyone."""
    ends = [(f"u{a}", f"u{b}") for a, b in rng.integers(people, size=(3 * people, 2)).tolist()]
    times = rng.integers(START, START + YEAR, len(ends))
    moved = [(a, f"u{b}") for (a, _), b in zip(ends, rng.permutation([int(b[1:]) for _, b in ends]), strict=True)]
    return publish(
        rng, graph_of(ends, time=times.tolist()), moved, time=(times + rng.normal(0, 600, len(ends))).tolist()
    )


def with_node_columns(rng, people, original, shown):
    """These columns on a graph whose edges say nothing. The values of both are in the original's order."""
    friends = nx.powerlaw_cluster_graph(people, 2, 0.3, seed=int(rng.integers(2**31)))
    release = anonymize(friends, "hay", noise=0.95, seed=int(rng.integers(2**31)))
    who = [release.truth[node] for node in release.arrays.ids]
    columns = {name: [values[at] for at in who] for name, values in shown.items()}
    held = Graph(range(people), np.array(friends.edges, np.int32), node_attributes=original)
    return {"published": replace(release.arrays, node_attributes=columns), "original": held, "truth": release.truth}


def renamed(release, name):
    """With the id `name(original node)` for each node."""
    ids = [name(release["truth"][node]) for node in release["published"].ids]
    truth = dict(zip(ids, map(release["truth"].get, release["published"].ids), strict=True))
    return release | {"published": replace(release["published"], ids=ids), "truth": truth}


def answers(rng, people=600, redrawn=0.3, letters="abcdefgh", prefix="q"):
    """Sixteen categories, of which a share are drawn afresh."""
    true = rng.integers(8, size=(16, people))
    shown = np.where(rng.random(true.shape) < redrawn, rng.integers(8, size=true.shape), true)
    return with_node_columns(
        rng,
        people,
        {f"q{at}": ["abcdefgh"[value] for value in column] for at, column in enumerate(true)},
        {f"{prefix}{at}": [letters[value] for value in column] for at, column in enumerate(shown)},
    )


def census(rng, people):
    born = rng.integers(-YEAR * 30, YEAR * 30, people)
    return {
        "born": list(map(as_date("%Y-%m-%d"), born.tolist())),
        "income": rng.lognormal(10, 1, people).round().tolist(),
        "town": [f"town {number}" for number in rng.zipf(1.5, people) % 60],
        "name": ["".join(rng.choice(list("abcdefghiklmnoprstu"), 14)) for _ in range(people)],
    }


def coarse_census(rng, people=600):
    """Year of birth, income in bands, and towns under salted codes; a tenth of each is missing."""
    true = census(rng, people)
    shown = {
        "year": [day[:4] for day in true["born"]],
        "band": np.digitize(true["income"], [3000, 8000, 12_000, 20_000, 30_000, 50_000, 90_000, 200_000]).tolist(),
        "place": [hashlib.sha1(f"salt{town}".encode()).hexdigest()[:8] for town in true["town"]],
    }
    gappy = {name: [None if rng.random() < 0.1 else value for value in values] for name, values in shown.items()}
    return with_node_columns(rng, people, true, gappy)


def rotated_homes(rng, people=600):
    """Three coordinates, turned about a random axis and a little blurred."""
    homes = rng.normal(size=(3, people))
    turned = np.linalg.qr(rng.normal(size=(3, 3)))[0] @ homes + rng.normal(0, 0.02, homes.shape)
    return with_node_columns(rng, people, *(dict(zip("xyz", each.tolist(), strict=True)) for each in (homes, turned)))


def misspelt_names(rng, people=600):
    true = census(rng, people)
    typos = [
        name[:at] + "x" + name[at + 1 :] for name, at in zip(true["name"], rng.integers(14, size=people), strict=True)
    ]
    return with_node_columns(rng, people, true, {"alias": typos})


def dealt_afresh(rng, people=600):
    """An honest release: every column has the original's values, each given to anyone."""
    true = census(rng, people)
    return with_node_columns(
        rng, people, true, {name: rng.permutation(values).tolist() for name, values in true.items()}
    )


def dealt_times(rng, people=600):
    """An honest log: nearly every row has new ends, and each has the time of any other."""
    ends = list(nx.powerlaw_cluster_graph(people, 2, 0.3, seed=int(rng.integers(2**31))).edges)
    original = graph_of(ends, time=rng.integers(START, START + YEAR, len(ends)).tolist())
    release = anonymize(original, "hay", noise=0.95, seed=int(rng.integers(2**31)))
    published = replace(
        release.arrays, edge_attributes={"time": rng.permutation(original.edge_attributes["time"]).tolist()}
    )
    return {"published": published, "original": original, "truth": release.truth}


def public_items(rng, people=400):
    """Three of each user's twelve items and two false ones. The items keep their ids."""
    seen = [(f"u{user}", f"m{item}") for user in range(people) for item in rng.choice(people, 12, replace=False)]
    false = [(f"u{user}", f"m{item}") for user in range(people) for item in rng.choice(people, 2)]
    shown = sorted({*(row for at, row in enumerate(seen) if at % 12 < 3), *false})
    return publish(rng, graph_of(seen), shown, public=lambda node: node[0] == "m")


def kept_degrees(rng, people=600):
    """A directed graph whose edges all lead elsewhere, with a twentieth of them lost."""
    sources, targets = (
        rng.choice(people, 12 * people, p=(odds := rng.lognormal(0, 0.8, people)) / odds.sum()).tolist() for _ in "st"
    )
    follows = sorted({(a, b) for a, b in zip(sources, targets, strict=True) if a != b})
    others = rng.permutation([b for _, b in follows]).tolist()
    rewired = {(a, b) for (a, _), b in zip(follows, others, strict=True) if a != b and rng.random() < 0.95}
    return publish(rng, graph_of(follows), sorted(rewired))


def subscribers(rng, people=150):
    """Each calls a different number of numbers that nobody else calls."""
    degrees = rng.choice(np.arange(5, 50 + people), people, replace=False)
    calls = nx.Graph((f"s{at}", f"x{at}_{call}") for at, degree in enumerate(degrees) for call in range(degree))
    release = anonymize(calls, "relabel", seed=int(rng.integers(2**31)))
    return {"published": release.arrays, "original": calls, "truth": release.truth}


def _spell_or_forget(rng, times, users):
    return ["unknown" if rng.random() < 0.1 else as_date("%m/%d/%y %I:%M %p")(time) for time in times.tolist()]


def _blank_half(rng, times, users):
    return [None if rng.random() < 0.5 else time for time in (times + rng.laplace(0, 300, len(times))).tolist()]


LEAKY = {
    "a fifth of a log, times moved by a minute": sampled_log,
    "the same, renamed and as ISO dates": lambda rng, people=2000: sampled_log(
        rng, people, as_date("%Y-%m-%dT%H:%M:%SZ"), "sent"
    ),
    "the same, day first and in another zone": lambda rng, people=2000: sampled_log(
        rng, people, as_date("%d/%m/%Y %H:%M", 5)
    ),
    "times cut to the day, as 5 Jan 2021": changed_log(
        lambda rng, times, users: map(as_date("%d %b %Y"), times.tolist())
    ),
    "times in days from another epoch, with noise": changed_log(
        lambda rng, times, users: (times - 1e9) / 86400 + rng.normal(0, 0.01, len(times))
    ),
    "dates as 1/5/21 3:07 PM, some of them unknown": changed_log(_spell_or_forget),
    "half the times missing, Laplace noise": changed_log(_blank_half),
    "times shifted for each person": changed_log(
        lambda rng, times, users: times + rng.integers(10 * YEAR, size=users.max() + 1)[users]
    ),
    "every row rewired, times kept to ten minutes": rewired_log,
    "payments with 5% noise": payments,
    "the same, as $1,234.50": lambda rng, people=2000: payments(rng, people, "${:,.2f}".format),
    "totals for each pair, 1% noise": totals,
    "16 categories, 30% redrawn": answers,
    "the same, renamed and recoded": lambda rng, people=600: answers(rng, people, letters="ZYXWVUTS", prefix="v"),
    "year, income band and coded town": coarse_census,
    "coordinates, rotated": rotated_homes,
    "misspelt names": misspelt_names,
    "people and public items": public_items,
    "rewired, in- and out-degrees kept": kept_degrees,
    "subscribers among the numbers called": subscribers,
}
HONEST = {"node columns dealt out afresh": dealt_afresh, "times dealt out afresh": dealt_times}
