"""The two sides of a two-mode graph, such as users and items."""

from dataclasses import replace

import numpy as np

from pytest_leakage.attacks.graph import SIDE_ATTRIBUTE, Graph
from pytest_leakage.errors import LeakageError

PREFIXED = 'the ends are two kinds of node that share ids, so they are named "left 1", "right 1" and so on'

_SIDES = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "False": 0, "True": 1}


def with_sides(graph: Graph, two_mode: bool | None) -> Graph:
    """The graph with the sides that its `bipartite` attribute gives, or that `two_mode` asks for or rules out."""
    if two_mode is False:
        return graph if graph.sides is None else replace(graph, node_attributes=graph.node_columns, sides=None)
    attributes = dict(graph.node_attributes)
    sides = [_SIDES.get(str(value)) for value in attributes.pop(SIDE_ATTRIBUTE, ())]
    if set(sides) == {0, 1}:
        return replace(graph, node_attributes=attributes, sides=np.array(sides, np.int8))
    if graph.sides is not None or not two_mode:
        return graph
    sided = by_ends(graph)
    if sided.sides is None:
        raise LeakageError(
            f"two_mode=True, but {graph.source or 'the graph'} has nodes at both ends of its edges. "
            f"Give each node an attribute {SIDE_ATTRIBUTE} of 0 or 1, or leave two_mode= out."
        )
    return sided


def by_ends(graph: Graph) -> Graph:
    """The graph with the second ends of its edges as side 1, unless one of them is a first end too."""
    sides = np.zeros(len(graph.ids), np.int8)
    sides[graph.edges[:, 1]] = 1
    return graph if sides[graph.edges[:, 0]].any() else replace(graph, sides=sides)
