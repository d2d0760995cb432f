"""What became of each part of a release: what it gave away, or that it could not be attacked."""

import math
from collections.abc import Collection, Iterator
from statistics import fmean

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.matching.base import COLUMNS, DIRECTION, IDS, REPEATS
from pytest_leakage.attacks.matching.learning.links import comparable, joint_gain, same_names
from pytest_leakage.attacks.matching.learning.model import KEPT_DEGREES
from pytest_leakage.attacks.matching.learning.tables import ROW_ORDER
from pytest_leakage.attacks.matching.registry import parts_used
from pytest_leakage.attacks.risk.assessment import Assessment
from pytest_leakage.attacks.risk.held_out import NODE_ORDER, PUBLISHED_IDS
from pytest_leakage.attacks.risk.plan import AttackPlan
from pytest_leakage.attacks.risk.target import AttackedRelease, id_columns
from pytest_leakage.attacks.risk.unexplained import has_noise_by_node, is_explained
from pytest_leakage.reports.results.graph import ColumnRisk

LINKED, UNLINKED, CONSTANT, SAME_AS_ID = "linked", "no link found", "constant", "repeats the id"
NOT_ATTACKED, IGNORED = "not attacked", "ignored"
NOTABLE_WALKS, MOST = 0.25, 0.5


def column_risks(target: AttackedRelease, plan: AttackPlan, outcome: Assessment) -> Iterator[ColumnRisk]:
    """For each column that the attacker was given."""
    graph, held_out = target.pairing.published, outcome.held_out
    if not graph.node_attributes and not graph.edge_attributes:
        return
    learner, used = held_out.learner, COLUMNS in parts_used(plan.attack)
    for of, names, columns, sources, found in (
        (
            "nodes",
            graph.node_attributes,
            learner.published.node_columns,
            {name: column for name, column in learner.original.node_columns.items() if name != NODE_ORDER},
            [model.node_links for model in held_out.models],
        ),
        (
            "edges",
            graph.edge_attributes,
            learner.published.edge_columns,
            learner.original.edge_columns,
            [model.edge_links for model in held_out.models],
        ),
    ):
        for name in names:
            halves = [links for half in found if (links := [link for link in half if link.column == name])]
            if not columns[name].varies:
                yield ColumnRisk(name=name, of=of, state=CONSTANT)
                continue
            source = halves[0][0].source if halves else ""
            nats = fmean([joint_gain(links) / links[0].examples for links in halves] or [0])
            attacked = used and not outcome.cut_short if halves else used or plan.learns
            # Once most people are named, it does not matter what more a column could give away.
            if attacked and not (halves and outcome.reidentified > MOST):
                understood = comparable(name, columns[name], sources) or (
                    bool(halves) and is_explained(columns[name], nats)
                )
                likely = {source, *(other for other in sources if same_names(other, name))} if of == "edges" else ()
                attacked = understood and not any(
                    has_noise_by_node(learner, held_out.truth, name, other) for other in likely
                )
            state = (LINKED if halves else UNLINKED) if attacked else NOT_ATTACKED
            yield ColumnRisk(name=name, of=of, state=state, source=source, bits=nats / math.log(2))


def columns_set_aside(graph: Graph, ignored: Collection[str]) -> Iterator[ColumnRisk]:
    """For each column that `without_columns` drops."""
    repeating = id_columns(graph)
    for of, names in (("nodes", graph.node_attributes), ("edges", graph.edge_attributes)):
        for name in names:
            if name in ignored or (of == "nodes" and name in repeating):
                yield ColumnRisk(name=name, of=of, state=IGNORED if name in ignored else SAME_AS_ID)


def parts_unused(target: AttackedRelease, plan: AttackPlan, outcome: Assessment) -> list[str]:
    """Which of direction, repeats and public ids the release has, and the attack does not read."""
    if not (unread := {DIRECTION, REPEATS, IDS} - parts_used(plan.attack)):
        return []
    model = outcome.held_out.model(0)
    present = {DIRECTION: model.directed, REPEATS: model.repeats, IDS: len(target.public_pairs) > 0}
    return [part for part, is_present in present.items() if is_present and part in unread]


def describe_models(target: AttackedRelease, plan: AttackPlan, outcome: Assessment) -> Iterator[str]:
    """Sentences on what was done to the edges, as far as the attacker could tell."""
    if not plan.learns or outcome.held_out.is_bare_copy:
        return
    model = outcome.held_out.model(0)
    # Longer walks end nearly anywhere, so they fit other noise too.
    if (walked := sum(model.meaning.walks[:2])) > NOTABLE_WALKS:
        yield f"About {walked:.0%} of the edges join the ends of short random walks on the original."
    if all(link.unchanged > KEPT_DEGREES for link in model.counts):
        yield "The degrees are the original's."
    if model.directed:
        yield f"About {model.same_way:.0%} of the edges run the same way as in the original."
    for link in model.links:
        if link.column == ROW_ORDER:
            yield f"The order of the rows follows {link.source!r} in the original. Shuffle them before writing them."
    if sources := dict.fromkeys(link.source for link in model.node_links if link.column == PUBLISHED_IDS):
        yield f"The published ids are made from {', '.join(map(repr, sources))}. Give every node a fresh random id."
    if public := len(target.public_pairs):
        yield f"{public:,} nodes can be paired without matching, as by an unchanged id, and serve as a start."
