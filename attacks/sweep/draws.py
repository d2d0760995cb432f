"""One try of one setting of a sweep: release, attack, compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from pytest_leakage.attacks.columns import read_column
from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.defences.coarsening import coarsened, entropy
from pytest_leakage.attacks.defences.release import Release
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.risk.assessment import Assessment, assess
from pytest_leakage.attacks.risk.coverage import column_risks
from pytest_leakage.attacks.risk.giveaways.search import find_giveaways
from pytest_leakage.attacks.risk.groups import CountedGroups, choose_groups
from pytest_leakage.attacks.risk.plan import AttackPlan
from pytest_leakage.attacks.risk.target import AttackedRelease, without_columns
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.attacks.risk.verdict import Allowance, judge, not_attacked
from pytest_leakage.attacks.sweep.settings import Setting
from pytest_leakage.attacks.utility import Baseline, measure_utility
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.graph import ColumnRisk

MARGIN = 2
"""In ranges of one attacker's trials."""


@dataclass(frozen=True, repr=False)
class Draw:
    """A job for a worker. Unless the release is `for_real`, its outcome depends on nothing else."""

    original: Graph
    baseline: Baseline | None
    """To measure the utility against, if that is wanted."""
    setting: Setting
    plan: AttackPlan
    allowance: Allowance
    people: CountedGroups | None
    """The original's nodes that count, if the user chose them."""
    ignored: tuple[str, ...]
    seed: int
    for_real: bool = False
    """Whether the release may be published. The seed stands in reports, so it is then drawn without it."""


@dataclass(frozen=True, repr=False)
class DrawOutcome:
    reidentified: float
    exposed: int
    passed: bool
    has_margin: bool
    columns: tuple[ColumnRisk, ...]
    measures: dict[str, float]
    """How much of each property survives: nothing, if no edge is left or no baseline was given."""
    release: Release | None
    """Only if it was drawn for real."""


def try_setting(draw: Draw) -> DrawOutcome:
    """Release the graph, and judge that as the gate would."""
    original, setting = draw.original, draw.setting
    seed = None if draw.for_real else draw.seed
    release = anonymize(
        original, setting.method, seed=seed, attributes=setting.kept, coarsen=setting.coarsened, **setting.options
    )
    place = {node: at for at, node in enumerate(original.ids)}
    truth = np.array([place[release.truth[node]] for node in release.arrays.ids], np.int64)
    pairing = Pairing(without_columns(release.arrays, draw.ignored), original, truth)
    groups = choose_groups(pairing, None)
    if draw.people is not None:
        groups = replace(draw.people, members={name: members[truth] for name, members in draw.people.members.items()})
    has_columns = bool(setting.kept or setting.coarsened)
    target = AttackedRelease(
        pairing, groups, find_giveaways(pairing) if has_columns and len(release.arrays.edges) else ()
    )
    outcome = assess(target, draw.plan, draw.seed, draw.allowance.certain_above)
    verdict, _ = judge(target, outcome, draw.allowance, not_attacked(target, draw.plan, outcome, draw.ignored), True)
    return DrawOutcome(
        reidentified=outcome.reidentified,
        exposed=outcome.exposed,
        passed=verdict is Verdict.PASS and not _rows_stand_out(pairing.published, draw.allowance),
        has_margin=not draw.for_real or _has_margin(outcome, draw.allowance.share),
        columns=tuple(column_risks(target, draw.plan, outcome)),
        measures=_measures(draw, release),
        release=release if draw.for_real else None,
    )


def _rows_stand_out(published: Graph, allowance: Allowance) -> bool:
    """Whether too many rows have values that no other pair of nodes has.

    Whoever knows of one such row, say by its exact time, recognises it and reads the rest, whatever its ends became.
    Rows between the same two nodes do not hide each other, since a log may list one event in both directions.
    """
    if not published.edge_attributes:
        return False
    values = np.column_stack([read_column(column).codes for column in published.edge_attributes.values()])
    kinds = np.unique(np.nan_to_num(values, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
    by_pair = np.unique(np.column_stack([kinds, np.sort(published.edges, axis=1)]), axis=0)
    alone = np.count_nonzero(np.bincount(by_pair[:, 0])[kinds] == 1)
    return allowance.is_exceeded_by(alone / max(len(values), 1), int(alone))


def _has_margin(outcome: Assessment, limit: float | None) -> bool:
    """A release that is written will be audited again with other draws, and should pass then too."""
    if limit is None:
        return True
    spread = max(max(attacker.trials) - min(attacker.trials) for attacker in outcome.attackers)
    return outcome.reidentified + min(MARGIN * spread, limit / 2) <= limit


def _measures(draw: Draw, release: Release) -> dict[str, float]:
    """Those of `measure_utility`, and "columns": the mean share of each column's entropy that is left.

    For an edge column that share is multiplied by the share of the edges that are kept.
    """
    if draw.baseline is None or not len(release.arrays.edges):
        return {}
    utility = measure_utility(release.arrays, draw.baseline, truth=release.truth)
    measures = {name: measure.similarity for name, measure in utility.measures.items()}
    # A value on an edge that was made up is of no use.
    parts = (draw.original.node_attributes, 1.0), (draw.original.edge_attributes, utility.edges_kept)
    left = [
        true * _share_left(draw.setting, name, values) for columns, true in parts for name, values in columns.items()
    ]
    return measures | ({"columns": fmean(left)} if left else {})


def _share_left(setting: Setting, name: str, values: Sequence[object]) -> float:
    if name in setting.coarsened and (whole := entropy(values)):
        return entropy(coarsened(values, setting.coarsened[name])) / whole
    return float(name in setting.kept or name in setting.coarsened)
