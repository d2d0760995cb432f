"""Every giveaway in a release."""

from collections.abc import Iterable

import numpy as np

from pytest_leakage.attacks.risk.giveaways.finding import FoundGiveaway, by_any, original_rows
from pytest_leakage.attacks.risk.giveaways.order import order_findings
from pytest_leakage.attacks.risk.giveaways.values import edge_findings, id_findings, node_findings
from pytest_leakage.attacks.risk.truth import Pairing


def find_giveaways(pairing: Pairing) -> list[FoundGiveaway]:
    """Those that name the most people come first."""
    rows = original_rows(pairing)
    (ids, pattern), (rank, *orders) = id_findings(pairing), order_findings(pairing, rows)
    # Ids that were kept have kept their rank and pattern too, and one fix cures all.
    findings = [ids, *_beyond([ids], [rank]), *_beyond([ids, rank], [pattern]), *orders]
    return _ranked([*findings, *node_findings(pairing), *edge_findings(pairing, rows)])


def _beyond(earlier: list[FoundGiveaway], later: Iterable[FoundGiveaway]) -> list[FoundGiveaway]:
    named = by_any(found.named for found in earlier)
    return [found for found in later if np.any(found.named > named)]


def _ranked(findings: list[FoundGiveaway]) -> list[FoundGiveaway]:
    return sorted((found for found in findings if found.named.any()), key=lambda found: -found.named.sum())
