"""Ids, attributes and weights that can be looked up in the original."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.fingerprints import group_sizes
from pytest_leakage.attacks.risk.giveaways.buried import buried
from pytest_leakage.attacks.risk.giveaways.columns import CodedColumn, column, singled_out, text_column
from pytest_leakage.attacks.risk.giveaways.digests import hashed, hashed_together
from pytest_leakage.attacks.risk.giveaways.disguises import wrapped
from pytest_leakage.attacks.risk.giveaways.finding import FoundGiveaway, Named, at_ends, by_any, pair_keys
from pytest_leakage.attacks.risk.giveaways.formulas import in_equal_steps, scrambled
from pytest_leakage.attacks.risk.giveaways.order import id_ranks
from pytest_leakage.attacks.risk.truth import Pairing

FRESH_IDS = "Give every node a fresh random id."
DROP_ATTRIBUTE = "Leave it out, or make its values coarser."
FEW, LONG = 10, 10_000


def id_findings(pairing: Pairing) -> Iterator[FoundGiveaway]:
    ids, original, truth = pairing.published.plain_ids, pairing.original, pairing.truth
    sources = [original.plain_ids, *original.node_attributes.values()]
    # A loop over the people may have numbered them, in the file's order or in that of their ids.
    places = np.arange(len(original.ids)), *id_ranks(original)
    counters = [(order + first).tolist() for order in places for first in (0, 1)]
    sided = pairing.published.sides is not None and original.sides is not None
    yield FoundGiveaway(
        "ids",
        "the published ids are taken from the original, as they were or hashed",
        FRESH_IDS,
        by_any(
            [
                singled_out(_sided(pairing.published, sided), _sided(original, sided), truth),
                _looked_up(column(ids), _columns(original.node_attributes).values(), truth),
                *(hashed(ids, source, truth) for source in (*sources, *counters)),
                hashed_together(ids, sources, truth),
            ]
        ),
    )
    yield FoundGiveaway(
        "id pattern",
        "the published ids hold a part of the original's, or are worked out from them",
        FRESH_IDS,
        by_any(
            [
                in_equal_steps(ids, original.plain_ids, truth),
                *(scrambled(ids, source, truth, original.sides) for source in (*sources, *counters[::2])),
                *(way(ids, source, truth) for way in (wrapped, buried) for source in sources),
            ]
        ),
    )


def node_findings(pairing: Pairing) -> Iterator[FoundGiveaway]:
    published, original, truth = pairing.published, pairing.original, pairing.truth
    if not published.node_attributes:
        return
    sources = [original.plain_ids, *original.node_attributes.values()]
    known = list(map(column, sources))
    for name, shown in published.node_attributes.items():
        values = column(shown)
        ways = [_looked_up(values, known, truth)]
        # Only a value that few people share can single one out, and trying every disguise takes time.
        if np.any(values.sizes <= FEW):
            ways += [way(shown, source, truth) for way in (hashed, scrambled) for source in sources]
            if values.numbers is None:
                ways += [wrapped(shown, source, truth) for source in sources]
            if values.numbers is None or _are_serial_numbers(values):
                ways += [buried(shown, source, truth) for source in sources]
        yield FoundGiveaway(
            "node attribute", f"the node attribute {name!r} singles people out", DROP_ATTRIBUTE, by_any(ways)
        )


def edge_findings(pairing: Pairing, rows: Positions) -> Iterator[FoundGiveaway]:
    """`rows` holds each published edge's row in the original."""
    published, original = pairing.published, pairing.original
    if not published.edge_attributes:
        return
    known = _columns(original.edge_attributes).values()

    @cache
    def sure_rows() -> Positions:
        """Where a pair has several rows, it is not known which became which."""
        alone = group_sizes(pair_keys(original.edges, len(original.ids)).view(np.uint64)) == 1
        return np.where(alone[rows], rows, -1)

    for name, values in _columns(published.edge_attributes).items():
        ways = [_looked_up(values, known, rows)]
        if _are_serial_numbers(values) and not ways[0].any():
            shown, sources = published.edge_attributes[name], original.edge_attributes.values()
            ways += [way(shown, source, sure_rows()) for way in (hashed, scrambled) for source in sources]
        named = at_ends(pairing, by_any(ways))
        yield FoundGiveaway("edge attribute", f"the edge attribute {name!r} singles people out", DROP_ATTRIBUTE, named)


def _are_serial_numbers(values: CodedColumn) -> bool:
    """Whether they are long whole numbers, mostly unique, as those of phones, accounts and payments are."""
    if values.numbers is None or not len(numbers := values.numbers[values.unique]):
        return False
    return bool(
        2 * len(numbers) > np.count_nonzero(values.codes) and abs(numbers).max() >= LONG and not (numbers % 1).any()
    )


def _sided(graph: Graph, sided: bool) -> CodedColumn:
    """The ids, with user 7 told from item 7 if `sided`."""
    ids = text_column(graph.plain_ids)
    return CodedColumn(ids.codes + graph.sides.astype(np.uint64)) if sided and graph.sides is not None else ids


def _columns(attributes: Mapping[str, Sequence[object]]) -> dict[str, CodedColumn]:
    return {name: column(values) for name, values in attributes.items()}


def _looked_up(values: CodedColumn, known: Iterable[CodedColumn], truth: Positions) -> Named:
    """Names do not matter: an attribute may have been renamed."""
    return by_any([np.zeros(len(truth)), *(singled_out(values, other, truth) for other in known)])
