"""A release as an attacker finds it: with earlier releases beside it, and with what it gives away."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import IdIndex, Positions, sides_of
from pytest_leakage.attacks.matching.base import DIRECTION, IDS, REPEATS
from pytest_leakage.attacks.picking import PickedColumns
from pytest_leakage.attacks.risk.giveaways.finding import FoundGiveaway, Named, by_any
from pytest_leakage.attacks.risk.giveaways.search import find_giveaways
from pytest_leakage.attacks.risk.groups import CountedGroups
from pytest_leakage.attacks.risk.public import public_partners
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.errors import LeakageError


@dataclass(frozen=True, eq=False, repr=False)
class AttackedRelease:
    pairing: Pairing
    """Its published graph holds the rows of the earlier releases too."""
    groups: CountedGroups
    findings: Sequence[FoundGiveaway] = ()
    alone: Graph | None = None
    """If there are earlier releases, the same nodes with the rows of this one only."""
    own: bool = False
    """Whether the attacker holds the release itself, whose ids then say nothing."""

    @cached_property
    def given_away(self) -> Named:
        return by_any([np.zeros(len(self.pairing.truth)), *(found.named for found in self.findings)])

    @cached_property
    def public_pairs(self) -> Positions:
        """Shape (k, 2): the (published, original) nodes that anyone can pair, such as items that kept their ids."""
        pairing = self.pairing
        partner = public_partners(pairing) if pairing.unlisted and not self.own else np.full(len(pairing.truth), -1)
        # Once most are given away the verdict is certain, and the attack shows what matching alone achieves.
        if self.given_away[self.groups.counted & (pairing.truth >= 0)].mean() <= 0.5:
            partner = np.where(self.given_away >= 1, pairing.truth, partner)
        nodes = np.flatnonzero(partner >= 0)
        return np.column_stack([nodes, partner[nodes]])

    @cached_property
    def with_public_pairs(self) -> Pairing:
        """The pairing, with the public nodes that the truth leaves out."""
        partner = self.pairing.truth.copy()
        partner[self.public_pairs[:, 0]] = self.public_pairs[:, 1]
        return replace(self.pairing, truth=partner)


def without_columns(graph: Graph, ignored: Collection[str]) -> Graph:
    """The graph less the ignored columns, and less those that only repeat its ids."""
    dropped = {*ignored, *id_columns(graph)}
    if dropped.isdisjoint([*graph.node_attributes, *graph.edge_attributes]):
        return graph
    return replace(
        graph,
        node_attributes={name: values for name, values in graph.node_attributes.items() if name not in dropped},
        edge_attributes={name: values for name, values in graph.edge_attributes.items() if name not in ignored},
    )


def id_columns(graph: Graph) -> list[str]:
    """The node columns that tell no more than the ids do."""
    return [
        name
        for name, values in graph.node_attributes.items()
        if all(str(value) == str(node) for value, node in zip(values, graph.plain_ids, strict=True))
    ]


def checked_ignore(ignore: str | Iterable[str] | None, graphs: Iterable[Graph]) -> tuple[str, ...]:
    columns = dict.fromkeys(name for graph in graphs for name in (*graph.node_attributes, *graph.edge_attributes))
    if ignore is not None and not isinstance(ignore, Iterable):
        raise LeakageError(f"ignore= takes the names of columns, not {ignore!r}.")
    names = (ignore,) if isinstance(ignore, str) else tuple(ignore or ())
    for name in names:
        if name not in (*columns, DIRECTION, REPEATS, IDS):
            raise LeakageError(
                f"ignore= names {name!r}, which the release does not have. "
                f"Its columns are: {', '.join(map(repr, columns)) or 'none'}."
            )
    return names


class ReleaseSeries:
    """A release and the earlier ones that share its pseudonyms. Its own nodes come first in their union."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        release, *earlier = graphs
        self.graphs, self.places = graphs, [np.arange(len(release.ids))]
        self.union = release
        for graph in earlier:
            places = IdIndex(self.union).find(graph.plain_ids, sides_of(graph))
            if not ((places >= 0) & (places < len(release.ids))).any():
                raise LeakageError(
                    "an earlier release shares no ids with this one. earlier= is for releases under the same "
                    "pseudonyms; to test whether two others can be matched, pass one of them as original=."
                )
            new = np.flatnonzero(places < 0)
            places[new] = len(self.union.ids) + np.arange(len(new))
            self.places.append(places)
            self.union = _joined(self.union, graph, places, new)

    @property
    def alone(self) -> Graph | None:
        release = self.graphs[0]
        if self.union is release:
            return None
        return replace(self.union, edges=release.edges, edge_attributes=release.edge_attributes)

    def giveaways(self, pairing: Pairing) -> list[FoundGiveaway]:
        """Those of every release, as each has its own order. `pairing` is of the union."""
        findings = []
        for at, (graph, places) in enumerate(zip(self.graphs, self.places, strict=True)):
            for found in find_giveaways(Pairing(graph, pairing.original, pairing.truth[places])):
                named = np.zeros(len(pairing.truth))
                named[places] = found.named
                description = f"in an earlier release {found.description}" if at else found.description
                findings.append(found._replace(named=named, description=description))
        return findings


def _joined(union: Graph, graph: Graph, places: Positions, new: Positions) -> Graph:
    nodes = len(union.ids) + len(new)
    ours, theirs = np.where(np.arange(nodes) < len(union.ids), np.arange(nodes), -1), np.full(nodes, -1)
    theirs[places] = np.arange(len(places))
    node_columns = dict(PickedColumns(union.node_attributes, ours))
    for name, values in PickedColumns(graph.node_attributes, theirs).items():
        # A value that changed between releases is a second clue, and one that did not is none.
        while name in node_columns and any(
            old != value for old, value in zip(node_columns[name], values, strict=True) if None not in (old, value)
        ):
            name += " (earlier)"
        before = node_columns.get(name, values)
        node_columns[name] = [value if old is None else old for old, value in zip(before, values, strict=True)]
    edge_columns = {
        name: [value for part in (union, graph) for value in part.edge_attributes.get(name, [None] * len(part.edges))]
        for name in {**union.edge_attributes, **graph.edge_attributes}
    }
    sides = sides_of(graph)
    return replace(
        union,
        ids=[*union.ids, *(graph.ids[place] for place in new.tolist())],
        edges=np.vstack([union.edges, places[graph.edges]]).astype(np.int32),
        node_attributes=node_columns,
        edge_attributes=edge_columns,
        sides=None if union.sides is None or sides is None else np.append(union.sides, sides[new]),
    )
