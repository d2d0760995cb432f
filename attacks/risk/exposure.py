"""Who is at risk, and why."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.risk.giveaways.finding import FoundGiveaway
from pytest_leakage.attacks.risk.groups import Risks
from pytest_leakage.reports.results.graph import DegreeRisk, ExposedNode

LISTED_NODES, LISTED_COLUMNS = 10, 3
UNIQUE_CAUSES = (
    "no other node has its degree",
    "no other node has its neighbours' degrees",
    "no other node has its surroundings at two hops",
)


def risk_by_degree(graph: Graph, risks: Risks) -> tuple[DegreeRisk, ...]:
    """In bands that double: 0, 1, 2 to 3, 4 to 7, and so on."""
    scored = ~np.isnan(risks)
    degrees, risks = np.diff(graph.adjacency.indptr)[scored], risks[scored]
    band = np.frexp(degrees)[1]
    return tuple(
        DegreeRisk(
            low=int(degrees[members].min()),
            high=int(degrees[members].max()),
            nodes=int(members.sum()),
            risk=float(risks[members].mean()),
        )
        for members in (band == value for value in np.unique(band))
    )


def most_exposed(
    graph: Graph, risks: Risks, unique: NDArray[np.bool_], findings: Sequence[FoundGiveaway], linked: Sequence[str]
) -> tuple[ExposedNode, ...]:
    """By risk; among equals, those who take the least knowledge to single out, then the best connected.

    `linked` names the columns that the attack drew on.
    """
    usual_cause = "its links to people who were named"
    if linked:
        usual_cause = f"its values of {', '.join(map(repr, linked[:LISTED_COLUMNS]))}, with its links"
    degrees = np.diff(graph.adjacency.indptr)
    at_risk = np.flatnonzero(risks > 0)
    order = np.lexsort((-degrees[at_risk], -unique.sum(axis=0)[at_risk], -risks[at_risk]))

    def cause(node: int) -> str:
        causes = [f"given away by {found.name}" for found in findings if found.named[node] >= risks[node]]
        causes += [text for text, holds in zip(UNIQUE_CAUSES, unique[:, node], strict=True) if holds]
        return causes[0] if causes else usual_cause

    return tuple(
        ExposedNode(node=str(graph.ids[node]), degree=int(degrees[node]), risk=float(risks[node]), cause=cause(node))
        for node in at_risk[order[:LISTED_NODES]].tolist()
    )
