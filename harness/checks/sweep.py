"""The sweep: what would make a graph pass, and what would that cost?"""

from concurrent.futures import Executor
from dataclasses import replace
from statistics import fmean

import msgspec

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.matching.base import Attack
from pytest_leakage.attacks.matching.shuffled import generator
from pytest_leakage.attacks.reading import GraphSource
from pytest_leakage.attacks.risk.attacker import Knowledge
from pytest_leakage.attacks.matching.inputs import describe_input, load
from pytest_leakage.attacks.risk.settings import Draw, Methods, list_settings, try_setting
from pytest_leakage.attacks.risk.trials import Plan
from pytest_leakage.attacks.utility import Baseline
from pytest_leakage.harness.checks import lifecycle
from pytest_leakage.harness.checks.graph import choose_limit
from pytest_leakage.harness.cluster import ordered_map
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.sweep import SweepPoint, SweepResult
from pytest_leakage.reports.text.graph import share_of


@lifecycle.check("sweep")
def sweep_defences(
    graph: GraphSource,
    methods: Methods = None,
    *,
    max_fraction: float | None = None,
    attacker: str | None = None,
    attack: str | Attack | None = None,
    trials: int | None = None,
    executor: Executor | str | None = None,
    seed: int | None = None,
    **knowledge: float,
) -> SweepResult:
    """Release `graph` under each setting of `anonymize`, attack it, and name the mildest one that passes.

    `methods` is a list of names, or a dict such as {"hay": [0.2, 0.5], "k-degree": [10]}. Each setting gets
    one trial of each attacker. Those that pass are drawn afresh and attacked `trials` times, highest utility
    first, until one passes again. The attacker's options are those of `measure_reidentification`.

    >>> import networkx as nx
    >>> graph = nx.powerlaw_cluster_graph(300, 3, 0.3, seed=1)
    >>> sweep_defences(graph, {"hay": [0.1, 0.9]}, max_fraction=0.1).mildest.options
    {'noise': 0.9}

    The sweep chooses a setting. A release made with it is another draw, and needs its own check.
    """
    limit, seed = choose_limit(max_fraction), lifecycle.choose_seed(seed)
    plan = Plan(attack=attack, attacker=attacker, trials=trials, knowledge=Knowledge(**knowledge))
    original = load(graph, "original")
    read = describe_input(graph, original, "original")
    settings = list_settings(methods, read.nodes, read.edges)
    # Workers get the edges only: no ids and no attributes.
    bare = Baseline(Graph(range(read.nodes), original.edges), seed=seed)
    first_seeds, fresh_seeds = generator(seed).integers(2**63, size=(2, len(settings))).tolist()
    draws = [
        Draw(bare, setting, replace(plan, trials=1), limit, first, with_utility=True)
        for setting, first in zip(settings, first_seeds, strict=True)
    ]

    points: list[SweepPoint] = []
    mildest = None
    with lifecycle.progress("sweeping") as show:
        for (share, measures), setting in zip(ordered_map(executor, try_setting, draws), settings, strict=True):
            points.append(
                SweepPoint(
                    method=setting.method,
                    options=setting.options,
                    label=setting.label,
                    reidentified=share,
                    passed=limit is not None and share <= limit,
                    utility=fmean(measures.values() or [0]),
                    measures=measures,
                )
            )
            show(len(points) / (len(draws) + 1), setting.label)
        for at, point in sorted(enumerate(points), key=lambda entry: -entry[1].utility):
            if limit is None or not point.passed:
                continue
            show(len(draws) / (len(draws) + 1), f"confirming {point.label}")
            fresh = replace(draws[at], plan=plan, seed=fresh_seeds[at], with_utility=False)
            [(share, _)] = ordered_map(executor, try_setting, [fresh])
            points[at] = msgspec.structs.replace(
                point, confirmation=share, reidentified=max(share, point.reidentified), passed=share <= limit
            )
            if points[at].passed:
                mildest = points[at]
                break

    verdict, reason = _judge(points, mildest, limit)
    return SweepResult(
        verdict=verdict,
        reason=reason,
        bound=limit,
        seed=seed,
        points=tuple(points),
        mildest=mildest,
        nodes=read.nodes,
        edges=read.edges,
        attack=plan.attack_name,
        inputs=(read,),
        assumed=(
            *plan.assumptions("the original"),
            f"Tried: an attacker who {', and one who '.join(map(plan.describe, plan.attackers))}.",
            "Each release is a simple undirected graph with fresh ids and no attributes.",
        ),
    )


def _judge(points: list[SweepPoint], mildest: SweepPoint | None, limit: float | None) -> tuple[Verdict, str]:
    if mildest:
        return Verdict.PASS, (
            f"The mildest setting that passes is {mildest.label}: on two draws it names at most "
            f"{share_of(mildest.reidentified, limit)} of the people, at a utility of {mildest.utility:.2f}."
        )
    safest = min(points, key=lambda point: point.reidentified)
    finding = f"the safest, {safest.label}, names {share_of(safest.reidentified, limit)} of the people"
    if limit is None:
        return Verdict.INCONCLUSIVE, f"No limit is set; of the settings tried, {finding}."
    return Verdict.FAIL, f"No setting passes: {finding}, and the limit is {limit * 100:g}%."
