"""What became of each part of a release: what it gave away, or that it could not be attacked."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from pytest_leakage.attacks.columns import ColumnReadings
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.matching.base import COLUMNS, DIRECTION, IDS, REPEATS
from pytest_leakage.attacks.matching.learning.links import Link, comparable, joint_gain, same_names
from pytest_leakage.attacks.matching.learning.model import KEPT_DEGREES, ReleaseLearner
from pytest_leakage.attacks.matching.learning.tables import ROW_ORDER
from pytest_leakage.attacks.matching.registry import parts_used
from pytest_leakage.attacks.risk.assessment import Assessment
from pytest_leakage.attacks.risk.held_out import NODE_ORDER, PUBLISHED_IDS
from pytest_leakage.attacks.risk.patterns import FAINT, node_pattern_survives, row_pattern_survives
from pytest_leakage.attacks.risk.plan import AttackPlan
from pytest_leakage.attacks.risk.target import AttackedRelease, id_columns
from pytest_leakage.attacks.risk.unexplained import has_noise_by_node, is_explained
from pytest_leakage.reports.results.graph import ColumnRisk

LINKED, UNLINKED, CONSTANT, SAME_AS_ID = "linked", "no link found", "constant", "repeats the id"
NOT_ATTACKED, IGNORED = "not attacked", "ignored"
NOTABLE_WALKS, MOST = 0.25, 0.5


class _Found(NamedTuple):
    """What the attacker has learned about one column."""

    source: str
    """Empty if no link was found."""
    nats: float


def column_risks(target: AttackedRelease, plan: AttackPlan, outcome: Assessment) -> Iterator[ColumnRisk]:
    """For each column that the attacker was given."""
    graph, held_out = target.pairing.published, outcome.held_out
    if not graph.node_attributes and not graph.edge_attributes:
        return
    learner, truth, used = held_out.learner, held_out.truth, COLUMNS in parts_used(plan.attack)

    def is_moot(found: _Found) -> bool:
        """Once most people are named, it does not matter what more a column could give away."""
        return bool(found.source) and outcome.reidentified > MOST

    def risk(name: str, of: str, column: ColumnReadings, found: _Found, understood: bool) -> ColumnRisk:
        if not column.varies:
            return ColumnRisk(name=name, of=of, state=CONSTANT)
        attacked = used and not outcome.cut_short if found.source else used or plan.learns
        state = (LINKED if found.source else UNLINKED) if attacked and understood else NOT_ATTACKED
        return ColumnRisk(name=name, of=of, state=state, source=found.source, bits=found.nats / math.log(2))

    columns = {name: learner.published.node_columns[name] for name in graph.node_attributes}
    sources = {name: column for name, column in learner.original.node_columns.items() if name != NODE_ORDER}
    links = {name: _found(name, [model.node_links for model in held_out.models]) for name in columns}
    faint = {name: column for name, column in columns.items() if column.varies and links[name].nats < FAINT}
    in_pattern = faint if node_pattern_survives(faint, sources, truth) else {}
    for name, column in columns.items():
        found = links[name]
        understood = is_moot(found) or (name not in in_pattern and _has_source(name, column, sources, found))
        yield risk(name, "nodes", column, found, understood)
    for name in graph.edge_attributes:
        found = _found(name, [model.edge_links for model in held_out.models])
        understood = is_moot(found) or _rows_are_understood(learner, truth, name, found)
        yield risk(name, "edges", learner.published.edge_columns[name], found, understood)


def _found(name: str, halves: Iterable[Sequence[Link]]) -> _Found:
    own = [links for half in halves if (links := [link for link in half if link.column == name])]
    if not own:
        return _Found("", 0.0)
    return _Found(own[0][0].source, fmean(joint_gain(links) / links[0].examples for links in own))


def _has_source(name: str, column: ColumnReadings, sources: Mapping[str, ColumnReadings], found: _Found) -> bool:
    return comparable(name, column, sources) or (bool(found.source) and is_explained(column, found.nats))


def _rows_are_understood(learner: ReleaseLearner, truth: Positions, name: str, found: _Found) -> bool:
    sources = learner.original.edge_columns
    likely = {found.source, *(other for other in sources if same_names(other, name))}
    return (
        _has_source(name, learner.published.edge_columns[name], sources, found)
        and not any(has_noise_by_node(learner, truth, name, other) for other in likely)
        and ((found.source in sources and found.nats >= FAINT) or not row_pattern_survives(learner, truth, name))
    )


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
    if outcome.sifted_by:
        yield f"Made-up edges can be told from real ones by {outcome.sifted_by}, so the attack also ran without them."
    if not plan.learns or outcome.held_out.is_bare_copy:
        return
    model = outcome.held_out.model(0)
    # Longer walks end nearly anywhere, so they fit other noise too.
    if (walked := sum(model.meaning.walks[:2])) > NOTABLE_WALKS:
        yield f"About {walked:.0%} of the edges join the ends of short random walks on the original."
    if all(link.unchanged > KEPT_DEGREES for link in model.counts):
        yield "The degrees are the original's."
    if model.directed:
        yield f"About {model.same_way:.0%} of the edges list their two ends in the same order as in the original."
    for link in model.links:
        if link.column == ROW_ORDER:
            yield f"The order of the rows follows {link.source!r} in the original. Shuffle them before writing them."
    if sources := dict.fromkeys(link.source for link in model.node_links if link.column == PUBLISHED_IDS):
        yield f"The published ids are made from {', '.join(map(repr, sources))}. Give every node a fresh random id."
    if public := len(target.public_pairs):
        yield f"{public:,} nodes can be paired without matching, as by an unchanged id, and serve as a start."
