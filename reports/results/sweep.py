"""The result of a sweep: risk against utility for several defences and strengths."""

import msgspec

from pytest_leakage.reports.results.base import CheckResult, Record
from pytest_leakage.reports.results.graph import CAVEAT, ColumnRisk, GraphInput, InputFile


class SweepPoint(Record, frozen=True, kw_only=True):
    """One setting of a defence, with the risk and the utility of the release that it gave.

    Attributes:
        method: The method of `anonymize`.
        options: The keyword arguments of `anonymize`, such as `{"noise": 0.2}`.
        label: The setting in words, such as `hay, noise=0.2`.
        reidentified: The highest share of people named on any draw of the release.
        passed: Whether every draw was within the bound.
        confirmation: The share named on a fresh draw. It is `None` if the setting was not tried again.
        exposed: How many people are named more likely than not, on the last draw.
        utility: The mean of `measures`. It is 1 for the original graph, and 0 for one with nothing in common.
        measures: How much of each property of the graph survives, from 0 to 1, by name.
        kept: The columns that are published as they are. This is `attributes=` of `anonymize`.
        coarsened: The columns that are published with fewer values, and the most values that each may have. This is
            `coarsen=` of `anonymize`.
        dropped: The columns that are left out.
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
    """The result of a sweep of defences, which `sweep_defences` returns. It is a pass if some setting passes.

    It also has the fields of every check. Its `bound` is `max_fraction`, the largest share of people who may be named.

    Attributes:
        points: The settings that were tried. They are listed by method and in the order of the given strengths, and
            those that keep columns come last.
        mildest: The setting of highest utility that passed, and passed again on a fresh draw. It is `None` if none did.
        nodes: How many nodes the original has.
        edges: How many distinct undirected edges it has, without loops.
        attack: The name of the matching method.
        max_exposed: The limit on how many people may be named more likely than not, if one was set.
        columns: What each column gives away if it is published as it is.
        inputs: The graph that was read.
        files: The node tables that were read.
        written: The files of the release that passed and of its truth, if they were asked for.
        assumed: What the attacker holds and what was taken on trust, in sentences.
        caveat: A sentence that says that a pass is evidence and not proof.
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
