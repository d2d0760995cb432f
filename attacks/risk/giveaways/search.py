"""Every giveaway in a release, and what was published but could not be used."""

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.risk.giveaways.finding import Finding, original_rows
from pytest_leakage.attacks.risk.giveaways.order import order_findings
from pytest_leakage.attacks.risk.giveaways.values import edge_findings, node_findings
from pytest_leakage.attacks.risk.truth import Pairing


def find_giveaways(pairing: Pairing) -> list[Finding]:
    """Those that name the most people come first."""
    rows = original_rows(pairing)
    ids, *others = *node_findings(pairing), *order_findings(pairing, rows), *edge_findings(pairing, rows)
    # Ids that were kept have kept their rank too, and one fix cures both.
    others = [found for found in others if found.name != "id rank" or np.any(found.named > ids.named)]
    return sorted(
        (found for found in (ids, *others) if found.named.any()), key=lambda found: -found.named.sum()
    )


def not_used(published: Graph, original: Graph | None) -> list[str]:
    """Sentences for the result. `original` is None if there was none to search for giveaways."""
    sentences = []
    if original is None:
        sentences.append("Ids and the order of nodes and edges were not tested: that takes the original.")
    if published.directed:
        sentences.append("The direction of edges was not used.")
    if published.loops or published.repeats:
        sentences.append("Self-loops and repeated edges were not used in matching.")
    for kind, names, tested in (
        ("Node", published.node_attributes, original is not None),
        ("Edge", published.edge_attributes, original is not None and bool(original.edge_attributes)),
    ):
        if names:
            use = "tested as giveaways, but not used in matching" if tested else "not used"
            sentences.append(f"{kind} attributes were {use}: {', '.join(map(repr, names))}.")
    return sentences
