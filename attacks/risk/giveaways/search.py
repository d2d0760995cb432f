"""Every giveaway in a release, and what was published but could not be used."""

from collections.abc import Iterable

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.risk.giveaways.finding import Finding, by_any, original_rows
from pytest_leakage.attacks.risk.giveaways.order import order_findings
from pytest_leakage.attacks.risk.giveaways.rows import row_findings
from pytest_leakage.attacks.risk.giveaways.values import edge_findings, id_findings, node_findings
from pytest_leakage.attacks.risk.truth import Pairing


def find_giveaways(pairing: Pairing) -> list[Finding]:
    """Those that name the most people come first."""
    rows = original_rows(pairing)
    (ids, pattern), (rank, *orders) = id_findings(pairing), order_findings(pairing, rows)
    # Ids that were kept have kept their rank and pattern too, and one fix cures all.
    findings = [ids, *_beyond([ids], [rank]), *_beyond([ids, rank], [pattern]), *orders]
    findings += [*node_findings(pairing), *edge_findings(pairing, rows)]
    return _ranked([*findings, *_beyond([ids, *orders], row_findings(pairing, rows))])


def find_own_giveaways(pairing: Pairing) -> list[Finding]:
    """For an attacker who holds the release itself, under other ids and in another order."""
    rows = original_rows(pairing)
    return _ranked([*node_findings(pairing), *edge_findings(pairing, rows), *row_findings(pairing, rows)])


def _beyond(earlier: list[Finding], later: Iterable[Finding]) -> list[Finding]:
    named = by_any(found.named for found in earlier)
    return [found for found in later if np.any(found.named > named)]


def _ranked(findings: list[Finding]) -> list[Finding]:
    return sorted((found for found in findings if found.named.any()), key=lambda found: -found.named.sum())


def not_used(published: Graph, original: Graph | None, own: bool) -> list[str]:
    """`original`, if any, was searched for giveaways; `own` if it is the release."""
    sentences = []
    if own:
        sentences.append("Ids and the order of nodes and edges were not tested: that takes the original.")
    if published.directed:
        sentences.append("The direction of edges was not used in matching.")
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
