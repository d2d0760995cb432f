"""The result of a sweep: risk against utility for several defences and strengths."""

import msgspec

from pytest_leakage.reports.results.base import CheckResult, Record
from pytest_leakage.reports.results.graph import CAVEAT, ColumnRisk, GraphInput, InputFile


class SweepPoint(Record, frozen=True, kw_only=True):
    """One release of the graph, attacked and compared with the original.

    Attributes:
        method: the method of `anonymize`.
        options: the keyword arguments of `anonymize`, such as {"noise": 0.2}.
        label: the setting in words, such as "hay, noise=0.2".
        reidentified: the worst share seen, on the first draw or the fresh one.
        passed: whether every draw was within the limit.
        confirmation: the share on a fresh draw, for the settings that were tried again.
        utility: the mean of `measures`: 1 for the original graph, 0 for nothing in common.
        measures: how much of each property survives, from 0 to 1.
        kept: the columns that are published as they are: `attributes=` of `anonymize`.
        coarsened: the columns that are published with fewer values: `coarsen=` of `anonymize`.
        dropped: the columns that are left out.
        exposed: how many people are named more likely than not, on the last draw.
    """

    method: str
    options: dict[str, int | float]
    label: str
    reidentified: float
    passed: bool
    confirmation: float | None = None
    utility: float
    measures: dict[str, float]
    kept: tuple[str, ...] = ()
    coarsened: dict[str, int] = msgspec.field(default_factory=dict)
    dropped: tuple[str, ...] = ()
    exposed: int | None = None


class SweepResult(CheckResult, frozen=True, kw_only=True):
    """What `sweep_defences` returns. It is true only if some setting passes.

    Attributes:
        bound: `max_fraction`, or None.
        points: the settings that were tried: by method, in the order of the given strengths, and then those that keep
            columns.
        mildest: the setting of highest utility that passed, and passed again on a fresh draw; or None.
        nodes: how many nodes the original has.
        edges: how many distinct undirected edges it has, without loops.
        attack: the matching method.
        inputs: the graph that was read.
        assumed: sentences on what the attacker holds and what was taken on trust.
        max_exposed: the limit on how many people may be named more likely than not, or None.
        columns: what each column gives away if it is published as it is.
        files: the node tables that were read.
        written: the files of the release that passed and its truth, if they were asked for.
        caveat: a sentence on what a pass does not show.
    """

    kind: str = "sweep"
    points: tuple[SweepPoint, ...]
    mildest: SweepPoint | None
    nodes: int
    edges: int
    attack: str
    inputs: tuple[GraphInput, ...]
    assumed: tuple[str, ...]
    max_exposed: int | None = None
    columns: tuple[ColumnRisk, ...] = ()
    files: tuple[InputFile, ...] = ()
    written: tuple[InputFile, ...] = ()
    caveat: str = CAVEAT
