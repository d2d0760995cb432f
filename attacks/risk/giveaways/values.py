"""Ids, attributes and weights that can be looked up in the original."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.risk.fingerprints import group_sizes
from pytest_leakage.attacks.risk.giveaways.columns import (
    Column,
    agrees,
    column,
    combined,
    singled_out,
    text_column,
)
from pytest_leakage.attacks.risk.giveaways.disguises import computed, hashed, recoded, wrapped
from pytest_leakage.attacks.risk.giveaways.finding import Finding, Named, at_ends, by_any
from pytest_leakage.attacks.risk.giveaways.in_step import in_step
from pytest_leakage.attacks.risk.inputs import Positions
from pytest_leakage.attacks.risk.truth import Pairing

FRESH_IDS = "Give every node a fresh random id."
DROP_ATTRIBUTE = "Leave it out, or make its values coarser."


def id_findings(pairing: Pairing) -> Iterator[Finding]:
    ids, original, truth = pairing.published.ids, pairing.original, pairing.truth
    sources = [original.ids, *original.node_attributes.values()]
    yield Finding(
        "ids",
        "the published ids are taken from the original, as they were or hashed",
        FRESH_IDS,
        by_any(
            [
                singled_out(text_column(ids), text_column(original.ids), truth),
                _looked_up(column(ids), _columns(original.node_attributes).values(), truth),
                *(hashed(ids, source, truth) for source in sources),
            ]
        ),
    )
    yield Finding(
        "id pattern",
        "the published ids hold a part of the original's, or are worked out from them",
        FRESH_IDS,
        by_any([computed(ids, original.ids, truth), *(wrapped(ids, source, truth) for source in sources)]),
    )


def node_findings(pairing: Pairing) -> Iterator[Finding]:
    published, original, truth = pairing.published, pairing.original, pairing.truth
    ours, theirs = _columns(published.node_attributes), _columns(original.node_attributes)
    if not ours:
        return
    # A label that repeats the published id tells no more than the id does.
    ids = column(published.ids)
    ours = {name: values for name, values in ours.items() if not np.array_equal(values.codes, ids.codes)}
    known = [column(original.ids), *theirs.values()]
    unchecked = []
    for name, values in ours.items():
        named = _looked_up(values, known, truth)
        if name in theirs:
            shown, source = published.node_attributes[name], original.node_attributes[name]
            ways = [named, _rescaled(values, theirs[name], truth), hashed(shown, source, truth)]
            if values.numbers is None:
                ways.append(wrapped(shown, source, truth))
            named = by_any(ways)
        if (rebuilt := _rebuilt(values, [theirs[name]] if name in theirs else known, truth)) is not None:
            theirs[name] = rebuilt
            named = np.maximum(named, singled_out(values, rebuilt, truth))
        if name not in theirs and not named.any():
            unchecked.append(name)
        yield Finding("node attribute", f"{_attributes([name])} people out", DROP_ATTRIBUTE, named)
    # An attribute that was drawn afresh would spoil the combination, and an attacker would leave it out.
    kept = [
        name
        for name in ours
        if name in theirs and agrees(ours[name], theirs[name], truth).sum() >= len(pairing.common) / 2
    ]
    if len(kept) > 1:
        named = singled_out(combined(map(ours.__getitem__, kept)), combined(map(theirs.__getitem__, kept)), truth)
        yield Finding("node attribute", f"{_attributes(kept)} people out", DROP_ATTRIBUTE, named)
    if unchecked:
        yield Finding(
            "node attribute",
            f"{_attributes(unchecked)} people out, and the original has no such values to check against",
            DROP_ATTRIBUTE,
            (combined(map(ours.__getitem__, unchecked)).unique & (truth >= 0)).astype(np.float64),
        )


def edge_findings(pairing: Pairing, rows: Positions) -> Iterator[Finding]:
    """`rows` holds each published edge's row in the original."""
    published, original = pairing.published, pairing.original
    if not published.edge_attributes or not original.edge_attributes:
        return
    theirs = _columns(original.edge_attributes)
    theirs_by_node = [_around_nodes(original, values) for values in theirs.values()]
    same_degree = group_sizes(np.bincount(published.edges.ravel(), minlength=len(published.ids)))
    for name, values in _columns(published.edge_attributes).items():
        rebuilt = _rebuilt(values, theirs.values(), rows)
        recodings = [] if rebuilt is None else [rebuilt]
        known_by_node = [*theirs_by_node, *(_around_nodes(original, other) for other in recodings)]
        edges_named = _looked_up(values, [*theirs.values(), *recodings], rows)
        if name in theirs and not edges_named.any():
            edges_named = _rescaled(values, theirs[name], rows)
        by_node = _around_nodes(published, values)
        # Where the values tell no more than the degree does, they are not what gives a node away.
        named = _looked_up(by_node, known_by_node, pairing.truth) * (by_node.sizes < same_degree)
        yield Finding(
            "edge attribute",
            f"the edge attribute {name!r} singles people out",
            DROP_ATTRIBUTE,
            np.maximum(named, at_ends(pairing, edges_named)),
        )


def _columns(attributes: Mapping[str, Sequence[object]]) -> dict[str, Column]:
    return {name: column(values) for name, values in attributes.items()}


def _attributes(names: Sequence[str]) -> str:
    listed = ", ".join(map(repr, names))
    return f"the node attributes {listed} together single" if names[1:] else f"the node attribute {listed} singles"


def _looked_up(values: Column, known: Iterable[Column], truth: Positions) -> Named:
    """Names do not matter: an attribute may have been renamed."""
    return by_any([np.zeros(len(truth)), *(singled_out(values, other, truth) for other in known)])


def _rebuilt(values: Column, known: Iterable[Column], truth: Positions) -> Column | None:
    """The first of the original's columns that these values were made from, as they show it."""
    return next(filter(None, (recoded(values, other, truth) for other in known)), None)


def _rescaled(values: Column, known: Column, truth: Positions) -> Named:
    """Numbers in other units, or shifted, still sort the same."""
    return in_step(values.ranks, np.where(truth >= 0, known.ranks[truth], -1))


def _around_nodes(graph: Graph, values: Column) -> Column:
    """For each node, the multiset of the values on its edges."""
    codes = np.zeros(len(graph.ids), np.uint64)
    for ends in graph.edges.T:
        np.add.at(codes, ends, values.codes)
    return Column(codes)
