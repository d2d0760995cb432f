"""The graph gate: how many people in a release can be named?"""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import IdIndex, checked_pairs, load, refuse_in_doubt, unread_parts
from pytest_leakage.attacks.matching.base import Attack
from pytest_leakage.attacks.reading import GraphSource, NodeSource, TruthSource, load_truth
from pytest_leakage.attacks.risk.assessment import Assessment, assess
from pytest_leakage.attacks.risk.attacker import Knowledge
from pytest_leakage.attacks.risk.coverage import LINKED, column_risks, columns_set_aside, describe_models
from pytest_leakage.attacks.risk.exposure import most_exposed, risk_by_degree
from pytest_leakage.attacks.risk.fingerprints import twin_classes, unique_by_level
from pytest_leakage.attacks.risk.groups import People, choose_groups
from pytest_leakage.attacks.risk.plan import AttackPlan
from pytest_leakage.attacks.risk.records import describe_files, describe_input
from pytest_leakage.attacks.risk.stray_names import lists_people
from pytest_leakage.attacks.risk.target import AttackedRelease, ReleaseSeries, checked_ignore, without_columns
from pytest_leakage.attacks.risk.truth import (
    Pairing,
    check_truth_by_edges,
    pair_by_ids,
    pair_by_truth,
    pair_with_itself,
)
from pytest_leakage.attacks.risk.truth_by_values import check_truth_by_values
from pytest_leakage.attacks.risk.truth_evidence import is_confirmed
from pytest_leakage.attacks.risk.truth_in_part import doubted_pairs
from pytest_leakage.attacks.risk.verdict import Allowance, judge, not_attacked
from pytest_leakage.attacks.seal import is_sealed
from pytest_leakage.attacks.seeding import generator
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.checks import lifecycle
from pytest_leakage.reports.results.graph import Giveaway, GraphResult, Uniqueness

P = ParamSpec("P")
R = TypeVar("R")

NO_LIMIT = "Pass max_fraction=, or set --leakage-max-reidentified or the leakage_max_reidentified ini key."
UNCONFIRMED_TRUTH = (
    "{whom}the release fits the truth no better than a shuffle of it, as it would if the truth were wrong: make sure "
    "that it was written with this very release, and then pass trust_truth=True or --leakage-trust-truth"
)
STRAY_NAMES = "the comments or graph attributes of the release list people of the original: remove them"
UNCONFIRMED_IDS = (
    "equal ids do not line the graphs up, as they would not if the release was renumbered: pass its truth or, "
    "if the graphs are meant to be unrelated, trust_truth=True or --leakage-trust-truth"
)


@lifecycle.check("graph")
def measure_reidentification(
    published: GraphSource,
    *,
    original: GraphSource | None = None,
    truth: TruthSource | None = None,
    complete_truth: bool = False,
    trust_truth: bool = False,
    max_fraction: float | None = None,
    attacker: str | None = None,
    attack: str | Attack | None = None,
    trials: int | None = None,
    noise: float | None = None,
    node_sample: float = 1.0,
    edge_sample: float = 1.0,
    overlap: float = 1.0,
    known: float | TruthSource = Knowledge.known,
    known_wrong: float = 0.0,
    people: People = None,
    max_exposed: int | None = None,
    earlier: GraphSource | Sequence[GraphSource] = (),
    ignore: str | Iterable[str] | None = None,
    columns: Sequence[str | int] | None = None,
    original_columns: Sequence[str | int] | None = None,
    nodes: NodeSource = None,
    original_nodes: NodeSource = None,
    two_mode: bool | None = None,
    claim: str | None = None,
    seed: int | None = None,
) -> GraphResult:
    """Attack everything that a release publishes, and hold the share of people who are named to `max_fraction`.

    A pass is evidence, not proof: it says that this attack failed, not that every attack would. With neither limit set,
    the verdict is inconclusive. `noise`, `node_sample`, `edge_sample` and `overlap` change the attacker's copy of the
    original. They never change the release, and do not weaken the giveaways.

    Args:
        published: The release, in any form that `load_graph` takes.
        original: The graph that the attacker holds, with names. By default it is the release itself.
        truth: A dict or two-column file of published id, original id. An id matches its own text, so `7` in memory is
            `7` in a file, and `007` is not. By default equal ids are the same node.
        complete_truth: Vouches that the nodes which the truth leaves out are in one graph only.
        trust_truth: Vouches that the truth belongs to this release, although the release keeps too little of the
            original to show it. A truth that `anonymize` made needs no such word. With no truth, it vouches that two
            random graphs which number their nodes alike are unrelated.
        max_fraction: The share of the worst group that may be named. It defaults to `--leakage-max-reidentified`.
        attacker: `"blind"` tries only the attacker who knows no identities, and `"seeded"` only the one who knows
            some. By default, or with `"both"`, both are tried.
        attack: The matching method: `"belief"`, which is the default, `"nk-svm"`, `"ji"`, `"narayanan-shmatikov"`,
            `"nilizadeh"`, or a function from a `Problem` to a `Matching`. One that needs known pairs is not run blind.
        trials: How often each attacker is drawn and run. The worst trial counts. The default is 3, but a blind attacker
            with an exact copy then runs once, and a graph of 10,000 edges or more gets no repeats once it has failed.
            From 500,000 edges, the first attack that exceeds the limit ends the check, so the share of a failure is a
            lower bound.
        noise: The share of the attacker's edges that are deleted, with as many inserted at random.
        node_sample: The share of the original's nodes that the attacker holds, with the edges among them.
        edge_sample: The share of the original's edges that the attacker holds.
        overlap: The share of the attacker's nodes that are real. The rest become strangers, whose edges are dealt out
            afresh among them.
        known: The identities that the seeded attacker knows: a share, a count if it is an `int`, or the very pairs, as
            a dict or file like `truth`.
        known_wrong: The share of the known identities that are mistaken, if they are drawn.
        people: The only nodes that count: a list of published or of original ids, or the name or position, counted as
            for `columns`, of a column that holds an edge's ends. Ids that could be either are judged as both, unless
            only one reading puts them all on one side of a two-mode graph.
        max_exposed: How many people may be named more likely than not. With this limit the blind attacker is repeated
            too, so that one lucky guess does not decide. It defaults to `--leakage-max-exposed`.
        earlier: One or several earlier releases under the same pseudonyms. The attacker tries this release alone and
            all of them together, and has their giveaways. Only the people of this release count.
        ignore: Published columns that are not attacked and do not stand in the way of a pass. Every report names them.
            It also takes `"direction"`, `"repeats"` and `"ids"`, for an attack that does not use those.
        columns: The two columns that hold an edge's ends, by name or by position from 0.
        original_columns: The same for the original, if they are not `columns`.
        nodes: A table with a row for each node of the release, or a list of such tables.
        original_nodes: The same for the original.
        two_mode: Whether the two ends of an edge are different kinds of node, such as users and items.
        claim: What the check is meant to show, as a sentence for the reports.
        seed: Makes the draws repeatable. It defaults to `--leakage-seed`, or else is fresh.

    Returns:
        The verdict, the share that was named, who is exposed, and what each column gave away.

    Raises:
        LeakageError: If a graph cannot be read, is empty or has more than 20 million edges, or if the truth is seen to
            be wrong.

    Examples:
        >>> import networkx as nx
        >>> measure_reidentification(nx.florentine_families_graph(), max_fraction=0.2).verdict
        <Verdict.FAIL: 'fail'>
    """
    allowance, seed = choose_allowance(max_fraction, max_exposed), lifecycle.choose_seed(seed)
    for name, word in (("complete_truth", complete_truth), ("trust_truth", trust_truth)):
        if word not in (True, False):
            raise LeakageError(f"{name} is True or False, not {word!r}.")
    if original is None and any(option is not None for option in (truth, original_nodes, original_columns)):
        raise LeakageError("the truth and the original's options need it. Pass original= or --leakage-original too.")
    degrading = {"noise": noise, "node_sample": node_sample, "edge_sample": edge_sample, "overlap": overlap}
    choices: dict[str, Any] = {
        "attack": attack,
        "attacker": attacker,
        "trials": trials,
        "known_wrong": known_wrong,
        **degrading,
    }
    choices["counts_people"] = allowance.exposed is not None
    # Bad options are refused before any file is read.
    choose_plan(None, known, **choices)
    earlier = list(earlier) if isinstance(earlier, list | tuple) else [] if earlier is None else [earlier]

    with lifecycle.progress("re-identifying") as show:
        show(0, "reading")
        release = load(published, "published", columns=columns, nodes=nodes, two_mode=two_mode)
        releases = [release, *(load(source, "earlier", columns=columns, two_mode=two_mode) for source in earlier)]
        ignored = checked_ignore(ignore, releases)
        series = ReleaseSeries([without_columns(graph, ignored) for graph in releases])
        sealed = False
        if original is None:
            pairing = pair_with_itself(series.union)
        else:
            ends = original_columns or columns
            held = load(original, "original", columns=ends, nodes=original_nodes, two_mode=two_mode)
            pairs = None if truth is None else load_truth(truth)
            pairing = pair_by_ids(series.union, held) if pairs is None else pair_by_truth(series.union, held, pairs)
            sealed = is_sealed(pairs or (), release, held, pairing.truth[: len(release.ids)])
        plan = choose_plan(pairing, known, **choices)
        groups = choose_groups(pairing, people, np.arange(len(pairing.truth)) < len(release.ids))
        findings = [] if original is None or pairing.coincidence else series.giveaways(pairing)
        target = AttackedRelease(pairing, groups, findings, series.alone, own=original is None)
        outcome = assess(target, plan, seed, allowance.certain_above, show)
        doubts, unconfirmed = [], ""
        if not allowance.is_exceeded(outcome):
            refuse_in_doubt(*releases, pairing.original)
            show(1, "checking the truth")
            check_truth_by_edges(pairing, generator(seed))
            if original is not None and pairing.published.edge_attributes:
                check_truth_by_values(outcome.held_out.learner, outcome.held_out.truth)
            if truth is not None and not sealed:
                unconfirmed = _doubt_about_the_truth(target, outcome, allowance)
            doubts = _unread_files(releases)
            if original is not None and any(lists_people(graph, pairing.original) for graph in releases):
                doubts.append(STRAY_NAMES)
            if (unconfirmed or pairing.coincidence) and not trust_truth:
                doubts.append(unconfirmed or UNCONFIRMED_IDS)

    unattacked = not_attacked(target, plan, outcome, ignored)
    verdict, reason = judge(target, outcome, allowance, unattacked, complete_truth, doubts)
    inputs = [describe_input(published, release, "published")]
    if original is not None:
        inputs.append(describe_input(original, pairing.original, "original"))
    inputs += [describe_input(source, graph, "earlier") for source, graph in zip(earlier, releases[1:], strict=True)]
    graph, read = pairing.published, (*column_risks(target, plan, outcome), *columns_set_aside(release, ignored))
    linked = [column.name for column in sorted(read, key=lambda column: -column.bits) if column.state == LINKED]
    unique = unique_by_level(graph.adjacency)
    by_degree, by_neighbours, at_two_hops = unique.sum(axis=1).tolist()
    scored = np.flatnonzero(~np.isnan(outcome.risks))
    return GraphResult(
        verdict=verdict,
        reason=reason,
        bound=allowance.share,
        seed=seed,
        reidentified=outcome.reidentified,
        nodes=inputs[0].nodes,
        edges=inputs[0].edges,
        common=len(pairing.common),
        chance=outcome.chance,
        attack=plan.attack_name,
        attacker=outcome.strongest.name,
        attackers=outcome.attackers,
        giveaways=_giveaways(target),
        by_degree=risk_by_degree(graph, outcome.risks),
        most_exposed=most_exposed(graph, outcome.risks, unique, findings, linked),
        unique=Uniqueness(degree=by_degree, neighbour_degrees=by_neighbours, two_hops=at_two_hops),
        twin_cap=int(twin_classes(graph.adjacency).max() + 1) / len(graph.ids),
        inputs=tuple(inputs),
        assumed=(
            *plan.assumptions("the release itself" if original is None else "the original"),
            *_trusted(
                pairing, by_ids=original is not None and truth is None, on_trust=bool(unconfirmed) and trust_truth
            ),
        ),
        not_used=_not_covered(unattacked, ignored, own=original is None),
        group=outcome.group,
        groups=outcome.groups,
        interval=outcome.interval,
        exposed=outcome.exposed,
        max_exposed=allowance.exposed,
        columns=read,
        learned=() if original is None else tuple(describe_models(target, plan, outcome)),
        edges_kept=None if original is None else target.with_public_pairs.edges_kept,
        files=describe_files(
            ("truth", truth),
            ("known pairs", known),
            *(("node table", path) for each in releases for path in each.node_sources),
            *(("original node table", path) for path in pairing.original.node_sources if original is not None),
        ),
        risk=dict(zip((graph.ids[node] for node in scored.tolist()), outcome.risks[scored].tolist(), strict=True)),
    )


def needing_a_limit(measure: Callable[P, R]) -> Callable[P, R]:
    """The same check, which raises before any work is done if it has no limit, as nothing could then pass."""

    @functools.wraps(measure)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        __tracebackhide__ = True
        limits = kwargs.get("max_fraction"), kwargs.get("max_exposed"), choose_allowance(None, None).certain_above
        # With a misspelt argument, the check's own error says more.
        if all(limit is None for limit in limits) and kwargs.keys() <= inspect.signature(measure).parameters.keys():
            _refuse_without_limit()
        return measure(*args, **kwargs)

    return checked


assert_reidentification = lifecycle.asserting(needing_a_limit(measure_reidentification), "assert_reidentification")


@lifecycle.check("graph")
def _refuse_without_limit() -> GraphResult:
    """A check of its own, so that the error reaches the reports."""
    raise LeakageError(f"no limit to hold the check to. {NO_LIMIT}")


def choose_allowance(max_fraction: float | None, max_exposed: int | None) -> Allowance:
    """Each limit is the argument, else the configured value, else None."""
    share = scope.chosen("max_reidentified", max_fraction)
    return Allowance(None if share is None else float(share), scope.chosen("max_exposed", max_exposed))


def choose_plan(
    pairing: Pairing | None,
    known: float | TruthSource,
    *,
    attack: str | Attack | None,
    attacker: str | None,
    trials: int | None,
    noise: float | None,
    counts_people: bool,
    **knowledge: Any,
) -> AttackPlan:
    """The attackers that the options describe. Known pairs are looked up only if there is a pairing."""
    if not isinstance(known, str | os.PathLike | Mapping):
        knowledge["known"] = known
    elif pairing is not None:
        indices = IdIndex(pairing.published), IdIndex(pairing.original)
        pairs = checked_pairs(load_truth(known), *indices, "known", "original")
        knowledge["known_pairs"] = tuple(map(tuple, pairs.tolist()))
    knows = Knowledge(noise=0.0 if noise is None else noise, **knowledge)
    return AttackPlan(attack=attack, attacker=attacker, trials=trials, knowledge=knows, counts_people=counts_people)


def _giveaways(target: AttackedRelease) -> tuple[Giveaway, ...]:
    counted = target.groups.counted & (target.pairing.truth >= 0)
    named = [(found, float(found.named[counted].sum())) for found in target.findings]
    return tuple(
        Giveaway(
            name=found.name,
            description=found.description,
            fix=found.fix,
            people=round(people),
            share=people / int(counted.sum()),
        )
        for found, people in named
        if people
    )


def _not_covered(unattacked: Sequence[str], ignored: Sequence[str], own: bool) -> tuple[str, ...]:
    sentences = {
        "Ids and the order of nodes and edges were not tested: that takes the original.": own,
        f"The attack could not use {', '.join(map(repr, unattacked))}.": unattacked,
        f"Ignored, as asked: {', '.join(map(repr, ignored))}.": ignored,
    }
    return tuple(sentence for sentence, applies in sentences.items() if applies)


def _doubt_about_the_truth(target: AttackedRelease, outcome: Assessment, allowance: Allowance) -> str:
    """A clause on why the truth bars a pass, or nothing. People whose pairs are in doubt may all have been named."""
    if not is_confirmed(target, outcome):
        return UNCONFIRMED_TRUTH.format(whom="")
    doubted = doubted_pairs(target, outcome)
    people = round(np.nansum(doubted))
    if people and allowance.is_exceeded_by(
        outcome.reidentified + target.groups.worst(doubted)[1], outcome.exposed + people
    ):
        return UNCONFIRMED_TRUTH.format(whom=f"for about {people:,} people ")
    return ""


def _unread_files(releases: Sequence[Graph]) -> list[str]:
    return [
        f"{path} also holds {' and '.join(parts)}, which cannot be checked: remove them, or publish it as CSV"
        for path, parts in unread_parts(*releases)
    ]


def _trusted(pairing: Pairing, by_ids: bool, on_trust: bool) -> list[str]:
    sentences = []
    if pairing.coincidence:
        sentences.append(
            "The graphs are taken to be unrelated: their ids are equal, but nothing lines them up. "
            "If the release was renumbered from the original, this result is void: pass the truth."
        )
    elif by_ids:
        sentences.append("No truth was given, so equal ids are taken to be the same person.")
    elif on_trust:
        sentences.append("The truth is taken on trust, as asked: the release does not bear it all out.")
    if len(pairing.common) < len(pairing.truth):
        sentences.append(
            f"Shares are of the {len(pairing.common):,} people in both graphs, out of {len(pairing.truth):,} published."
        )
    return sentences
