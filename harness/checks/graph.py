"""The graph gate: how many people in a release can be named?"""

from typing import Any

import numpy as np

from pytest_leakage.attacks.matching.base import Attack
from pytest_leakage.attacks.matching.shuffled import generator
from pytest_leakage.attacks.reading import GraphSource, TruthSource
from pytest_leakage.attacks.risk.assessment import Assessment, assess
from pytest_leakage.attacks.risk.attacker import Knowledge, check_share
from pytest_leakage.attacks.risk.exposure import most_exposed, risk_by_degree
from pytest_leakage.attacks.risk.fingerprints import twin_classes, unique_by_level
from pytest_leakage.attacks.risk.giveaways.finding import Finding, Named, by_any
from pytest_leakage.attacks.risk.giveaways.search import find_giveaways, find_own_giveaways, not_used
from pytest_leakage.attacks.risk.inputs import describe_input, load
from pytest_leakage.attacks.risk.trials import Plan
from pytest_leakage.attacks.risk.truth import (
    Pairing,
    cross_examine,
    pair_by_ids,
    pair_by_truth,
    pair_with_itself,
)
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.checks import lifecycle
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.graph import Giveaway, GraphResult, Uniqueness
from pytest_leakage.reports.text.graph import share_of

NO_LIMIT = "Pass max_fraction=, or set --leakage-max-reidentified or the leakage_max_reidentified ini key."


@lifecycle.check("graph")
def measure_reidentification(
    published: GraphSource,
    *,
    original: GraphSource | None = None,
    truth: TruthSource | None = None,
    complete_truth: bool = False,
    max_fraction: float | None = None,
    attacker: str | None = None,
    attack: str | Attack | None = None,
    trials: int | None = None,
    noise: float | None = None,
    node_sample: float = 1.0,
    edge_sample: float = 1.0,
    overlap: float = 1.0,
    known: float = Knowledge.known,
    known_wrong: float = 0.0,
    seed: int | None = None,
) -> GraphResult:
    """Attack a release, and hold the share of people who are named to `max_fraction`.

    The attacker holds `original`, by default the release itself, exactly or as `noise`, `node_sample`,
    `edge_sample` and `overlap` degrade it. `truth` maps published ids to original ids, by default equal ones;
    `complete_truth` vouches that nodes it leaves out are in one graph only. The worst of `trials` counts, and
    the worse of the "blind" attacker and the "seeded" one, who knows `known` of the identities, a share
    `known_wrong` of them wrongly. With `original`, ids, order and attributes that give people away count too.

    >>> import networkx as nx
    >>> measure_reidentification(nx.florentine_families_graph(), max_fraction=0.2).verdict
    <Verdict.FAIL: 'fail'>

    A pass is evidence, not proof: it says that this attack failed, not that every attack would.
    """
    limit, seed = choose_limit(max_fraction), lifecycle.choose_seed(seed)
    if complete_truth not in (True, False):
        raise LeakageError(f"complete_truth is True or False, not {complete_truth!r}.")
    knowledge = Knowledge(
        noise=0.0 if noise is None else noise,
        node_sample=node_sample,
        edge_sample=edge_sample,
        overlap=overlap,
        known=known,
        known_wrong=known_wrong,
    )
    plan = Plan(attack=attack, attacker=attacker, trials=trials, knowledge=knowledge)
    with lifecycle.progress("re-identifying") as show:
        show(0, "reading")
        pairing = _pair(published, original, truth)
        searched = original is not None and not pairing.coincidence
        findings = find_giveaways(pairing) if searched else []
        outcome = assess(pairing, plan, seed, limit, _given_away(findings), show)
        if original is None and knowledge.is_exact and limit is not None and outcome.reidentified <= limit:
            # An exact copy has the weights, direction and attributes too, so a pass must withstand them.
            searched, findings = True, find_own_giveaways(pairing)
            if findings:
                outcome = assess(pairing, plan, seed, limit, _given_away(findings), show)
        if limit is None or outcome.reidentified <= limit:
            show(1, "checking the truth")
            cross_examine(pairing, generator(seed))

    graph, common = pairing.published, len(pairing.common)
    giveaways = tuple(
        Giveaway(
            name=found.name,
            description=found.description,
            fix=found.fix,
            people=round(found.named.sum()),
            share=float(found.named.sum() / common),
        )
        for found in findings
    )
    verdict, reason = _judge(outcome, giveaways, limit, common, 0 if complete_truth else pairing.unlisted)
    inputs = [describe_input(published, graph, "published")]
    if original is not None:
        inputs.append(describe_input(original, pairing.original, "original"))
    unique = unique_by_level(graph.adjacency)
    by_degree, by_neighbours, at_two_hops = unique.sum(axis=1).tolist()
    scored = np.flatnonzero(~np.isnan(outcome.risks))
    return GraphResult(
        verdict=verdict,
        reason=reason,
        bound=limit,
        seed=seed,
        reidentified=outcome.reidentified,
        nodes=inputs[0].nodes,
        edges=inputs[0].edges,
        common=common,
        chance=outcome.chance,
        attack=plan.attack_name,
        attacker=outcome.strongest.name,
        attackers=outcome.attackers,
        giveaways=giveaways,
        by_degree=risk_by_degree(graph, outcome.risks),
        most_exposed=most_exposed(graph, outcome.risks, unique, findings),
        unique=Uniqueness(degree=by_degree, neighbour_degrees=by_neighbours, two_hops=at_two_hops),
        twin_cap=int(twin_classes(graph.adjacency).max() + 1) / len(graph.ids),
        inputs=tuple(inputs),
        assumed=(
            *plan.assumptions("the release itself" if original is None else "the original"),
            *_trusted(pairing, by_ids=original is not None and truth is None),
        ),
        not_used=tuple(not_used(graph, pairing.original if searched else None, own=original is None)),
        risk=dict(zip((graph.ids[node] for node in scored.tolist()), outcome.risks[scored].tolist(), strict=True)),
    )


def assert_reidentification(
    published: GraphSource, *, max_fraction: float | None = None, **options: Any
) -> GraphResult:
    """Do as `measure_reidentification` does, and fail the test unless the verdict is a pass."""
    __tracebackhide__ = True
    if max_fraction is None and scope.current().settings.max_reidentified is None:
        _refuse_without_limit()
    return lifecycle.require_pass(measure_reidentification(published, max_fraction=max_fraction, **options))


@lifecycle.check("graph")
def _refuse_without_limit() -> GraphResult:
    """A check of its own, so that the error reaches the reports."""
    raise LeakageError(f"no limit to hold the check to. {NO_LIMIT}")


def choose_limit(max_fraction: float | None) -> float | None:
    """The argument, else the configured limit, else None."""
    limit = scope.current().settings.max_reidentified if max_fraction is None else max_fraction
    if limit is None:
        return None
    check_share("max_fraction", limit)
    return float(limit)


def _given_away(findings: list[Finding]) -> Named | None:
    return by_any(found.named for found in findings) if findings else None


def _pair(published: GraphSource, original: GraphSource | None, truth: TruthSource | None) -> Pairing:
    if original is None:
        if truth is not None:
            raise LeakageError("the truth names nodes of the original. Pass original= or --leakage-original too.")
        return pair_with_itself(load(published, "published"))
    graphs = load(published, "published"), load(original, "original")
    return pair_by_ids(*graphs) if truth is None else pair_by_truth(*graphs, truth)


def _judge(
    outcome: Assessment, giveaways: tuple[Giveaway, ...], limit: float | None, common: int, unlisted: int
) -> tuple[Verdict, str]:
    share, strongest = share_of(outcome.reidentified, limit), outcome.strongest
    if giveaways and round(giveaways[0].share, 12) >= outcome.reidentified:
        finding = f"{share} of the people are named with no matching, because {giveaways[0].description}"
    elif outcome.chance == outcome.reidentified > strongest.reidentified:
        finding = f"No attack beats guessing, which names {share} of the people"
    else:
        helped = ", with the giveaways" if outcome.reidentified > strongest.reidentified else ""
        finding = f"An attacker who {strongest.description} names {share} of the people{helped}"
    if limit is None:
        return Verdict.INCONCLUSIVE, f"{finding}, and no limit is set."
    if outcome.reidentified > limit:
        return Verdict.FAIL, f"{finding}; the limit is {limit * 100:g}%."
    if unlisted and (outcome.reidentified * common + unlisted) / (common + unlisted) > limit:
        return Verdict.INCONCLUSIVE, (
            f"{finding}, but the truth covers only {common:,} and may leave out {unlisted:,} more: "
            "complete it or, if no one else is in both graphs, pass complete_truth=True "
            "or --leakage-complete-truth."
        )
    return Verdict.PASS, f"{finding}, within the limit of {limit * 100:g}%."


def _trusted(pairing: Pairing, by_ids: bool) -> list[str]:
    sentences = []
    if pairing.coincidence:
        sentences.append(
            "The graphs are taken to be unrelated: their ids are equal, but nothing lines them up. "
            "If the release was renumbered from the original, this result is void: pass the truth."
        )
    elif by_ids:
        sentences.append("No truth was given, so equal ids are taken to be the same person.")
    elif pairing.shared(pairing.truth) <= pairing.chance_shared < pairing.most_shared:
        sentences.append("The truth is taken on trust: under it, the graphs share no more edges than by chance.")
    if len(pairing.common) < len(pairing.truth):
        sentences.append(
            f"Shares are of the {len(pairing.common):,} people in both graphs, out of {len(pairing.truth):,} published."
        )
    return sentences
