"""What became of each part of a release: what it gave away, or that it could not be attacked."""

import math
from collections.abc import Collection, Iterator
from statistics import fmean

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.matching.base import COLUMNS, DIRECTION, IDS, REPEATS
from pytest_leakage.attacks.matching.learning.links import comparable, worth
from pytest_leakage.attacks.matching.learning.model import KEPT_DEGREES
from pytest_leakage.attacks.matching.registry import parts_used
from pytest_leakage.attacks.risk.assessment import Assessment
from pytest_leakage.attacks.risk.plan import Plan
from pytest_leakage.attacks.risk.target import Target, id_columns
from pytest_leakage.reports.results.graph import ColumnRisk

LINKED, UNLINKED, CONSTANT, SAME_AS_ID = "linked", "no link found", "constant", "repeats the id"
NOT_ATTACKED, IGNORED = "not attacked", "ignored"
NOTABLE_WALKS = 0.25


def column_risks(target: Target, plan: Plan, outcome: Assessment) -> Iterator[ColumnRisk]:
    """For each column that the attacker was given."""
    graph, lessons = target.pairing.published, outcome.lessons
    if not graph.node_attributes and not graph.edge_attributes:
        return
    learner, used = lessons.learner, COLUMNS in parts_used(plan.attack)
    for of, names, columns, sources, found in (
        (
            "nodes",
            graph.node_attributes,
            learner.published.node_columns,
            learner.original.node_columns,
            [model.node_links for model in lessons.models],
        ),
        (
            "edges",
            graph.edge_attributes,
            learner.published.edge_columns,
            learner.original.edge_columns,
            [model.edge_links for model in lessons.models],
        ),
    ):
        for name in names:
            halves = [links for half in found if (links := [link for link in half if link.column == name])]
            if not columns[name].varies:
                yield ColumnRisk(name=name, of=of, state=CONSTANT)
            elif halves:
                bits = fmean(worth(links) / links[0].examples for links in halves) / math.log(2)
                state = LINKED if used and not outcome.cut_short else NOT_ATTACKED
                yield ColumnRisk(name=name, of=of, state=state, source=halves[0][0].source, bits=bits)
            else:
                searched = comparable(name, columns[name], sources) and (used or plan.learns)
                yield ColumnRisk(name=name, of=of, state=UNLINKED if searched else NOT_ATTACKED)


def columns_set_aside(graph: Graph, ignored: Collection[str]) -> Iterator[ColumnRisk]:
    """For each column that `without_columns` drops."""
    repeating = id_columns(graph)
    for of, names in (("nodes", graph.node_attributes), ("edges", graph.edge_attributes)):
        for name in names:
            if name in ignored or (of == "nodes" and name in repeating):
                yield ColumnRisk(name=name, of=of, state=IGNORED if name in ignored else SAME_AS_ID)


def parts_unused(target: Target, plan: Plan, outcome: Assessment) -> list[str]:
    """Which of direction, repeats and public ids the release has, and the attack does not read."""
    if not (unread := {DIRECTION, REPEATS, IDS} - parts_used(plan.attack)):
        return []
    model = outcome.lessons.model(0)
    present = {DIRECTION: model.directed, REPEATS: model.repeats, IDS: len(target.public_pairs) > 0}
    return [part for part, is_present in present.items() if is_present and part in unread]


def describe_lessons(target: Target, plan: Plan, outcome: Assessment) -> Iterator[str]:
    """Sentences on what was done to the edges, as far as the attacker could tell."""
    if not plan.learns or outcome.lessons.is_bare_copy:
        return
    model = outcome.lessons.model(0)
    # Longer walks end nearly anywhere, so they fit other noise too.
    if (walked := sum(model.meaning.walks[:2])) > NOTABLE_WALKS:
        yield f"About {walked:.0%} of the edges join the ends of short random walks on the original."
    if all(link.unchanged > KEPT_DEGREES for link in model.counts):
        yield "The degrees are the original's."
    if model.directed:
        yield f"About {model.same_way:.0%} of the edges run the same way as in the original."
    if public := len(target.public_pairs):
        yield f"{public:,} nodes can be paired without matching, as by an unchanged id, and serve as a start."
