"""Who counts. A share of all nodes can hide a group that is named in full, so the worst group is judged.

The groups are all nodes, those with a neighbour, those with more than one, and each side of a two-mode graph. A graph
has two modes if it says so, or if no node is at both ends of its edges. A side of fewer than 20 is too small to judge,
as are fewer than 20 nodes with more than one neighbour. So is a trial that names fewer than five of a group.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.inputs import IdIndex, sides_of
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.errors import LeakageError

People = str | int | Iterable[Hashable] | None
Members = NDArray[np.bool_]
Risks = NDArray[np.float64]
"""For each published node its chance of being named, or NaN if it is not scored."""

EVERYONE, CHOSEN = "people", "chosen people"
SMALLEST_GROUP = 20
FEWEST_NAMED = 5
"""A guess names about one node of any group, which is a large share of a small one. Five are seldom luck."""


@dataclass(frozen=True, eq=False)
class CountedGroups:
    members: dict[str, Members]
    """The first group is everyone who counts, and the others are parts of it."""
    chosen: bool = False
    """Whether the user said who counts."""

    @property
    def counted(self) -> Members:
        return next(iter(self.members.values()))

    def shares(self, risks: Risks) -> dict[str, float]:
        shares = {}
        for name, members in self.members.items():
            scored = risks[members & ~np.isnan(risks)]
            # Rounding keeps the error of a sum of fractions from tipping a share that is just at the limit.
            shares[name] = round(float(scored.sum()) / max(len(scored), 1), 12)
        return shares

    def worst(self, risks: Risks) -> tuple[str, float]:
        """The group with the highest share, of everyone and of the parts in which more are named than by luck."""
        first, *parts = self.shares(risks).items()
        judged = (part for part in parts if self.chosen or np.nansum(risks[self.members[part[0]]]) >= FEWEST_NAMED)
        return max([first, *judged], key=lambda group: group[1])


def choose_groups(pairing: Pairing, people: People, present: Members | None = None) -> CountedGroups:
    """The groups to judge among the `present` nodes, by default all: `people`, or else each that may be at risk."""
    graph = pairing.published
    everyone = np.ones(len(graph.ids), bool) if present is None else present
    if people is not None:
        chosen = {name: everyone & members for name, members in _chosen(pairing, people).items()}
        if not next(iter(chosen.values()))[pairing.common].any():
            raise LeakageError("none of people= is in both graphs. Make sure that the truth covers them.")
        return CountedGroups(chosen, chosen=True)
    degrees = np.diff(graph.adjacency.indptr)
    parts = {"people with more than one neighbour": degrees > 1}
    if (sides := paired_sides(pairing)) is not None:
        parts = {_side_name(pairing, side): sides == side for side in (0, 1)} | parts
    groups, in_both = {EVERYONE: everyone}, everyone & (pairing.truth >= 0)
    for name, members in parts.items():
        if SMALLEST_GROUP <= np.count_nonzero(members & in_both) < np.count_nonzero(in_both):
            groups[name] = members & everyone
    # However few they are, they must not be hidden among nodes of whom the edges publish nothing.
    if 0 < np.count_nonzero((linked := degrees > 0) & in_both) < np.count_nonzero(in_both):
        groups["people with a neighbour"] = linked & everyone
    return CountedGroups(groups)


def paired_sides(pairing: Pairing) -> NDArray[np.int8] | None:
    """A defence may have mixed the ends up, while the original still tells the two kinds of node apart."""
    if (sides := sides_of(pairing.published)) is not None:
        return sides
    sides = sides_of(pairing.original)
    return None if sides is None else np.where(pairing.truth >= 0, sides[pairing.truth], -1).astype(np.int8)


def _side_name(pairing: Pairing, side: int) -> str:
    names = pairing.published.end_names
    if names and names[0] != names[1] and sides_of(pairing.published) is not None:
        return f"nodes in the column {names[side]!r}"
    return f"nodes of the {('first', 'second')[side]} side"


def _chosen(pairing: Pairing, people: str | int | Iterable[Hashable]) -> dict[str, Members]:
    graph = pairing.published
    members = np.zeros(len(graph.ids), bool)
    if isinstance(people, str | int):
        names = [name.strip().casefold() for name in graph.end_names or ("source", "target")]
        ends = dict(zip([*names, *map(str, graph.end_positions)], [0, 1, 0, 1], strict=True))
        if (end := ends.get(str(people).strip().casefold())) is None:
            raise LeakageError(
                f"people= names no column that holds an edge's ends. Give {names[0]!r}, {names[1]!r}, "
                f"the position {graph.end_positions[0]} or {graph.end_positions[1]}, or a list of ids."
            )
        members[graph.edges[:, end] if graph.sides is None else graph.sides == end] = True
        return {f"nodes in the column {(graph.end_names or names)[end]!r}": members}
    if not isinstance(people, Iterable) or not (ids := list(people)):
        raise LeakageError("people= takes a list of ids, or the name of a column that holds an edge's ends.")
    places, original_places = IdIndex(graph).find(ids), IdIndex(pairing.original).find(ids)
    readings = {"published": np.isin(np.arange(len(members)), places)} if (places >= 0).all() else {}
    if (original_places >= 0).all():
        readings["original"] = np.isin(pairing.truth, original_places)
    if not readings:
        # Errors reach the reports, and the ids may be real names.
        raise LeakageError(
            f"{np.count_nonzero(places < 0):,} of the {len(ids):,} ids in people= are not in the published graph. "
            "Give published ids only, or original ids only."
        )
    # Where both graphs count their nodes, the ids fit either. People are all on one side of a two-mode graph.
    if (sides := paired_sides(pairing)) is not None:
        readings = {kind: one for kind, one in readings.items() if len(np.unique(sides[one])) == 1} or readings
    either = np.logical_or.reduce(list(readings.values()))
    if all(np.array_equal(one, either) for one in readings.values()):
        return {CHOSEN: either}
    return {CHOSEN: either} | {f"{CHOSEN}, if those ids are {kind} ones": one for kind, one in readings.items()}
