"""The result of a sweep: risk against utility for several defences and strengths."""

import msgspec

from pytest_leakage.reports.results.base import CheckResult, Record
from pytest_leakage.reports.results.graph import CAVEAT, ColumnRisk, GraphInput, InputFile


class SweepPoint(Record, frozen=True, kw_only=True):
    """One release of the graph, attacked and compared with the original."""

    method: str
    options: dict[str, int | float]
    """The keyword arguments of `anonymize`, such as {"noise": 0.2}."""
    label: str
    """Such as "hay, noise=0.2"."""
    reidentified: float
    """The worst share seen, on the first draw or the fresh one."""
    passed: bool
    """Whether every draw was within the limit."""
    confirmation: float | None = None
    """The share on a fresh draw, for the settings that were tried again."""
    utility: float
    """The mean of `measures`: 1 for the original graph, 0 for nothing in common."""
    measures: dict[str, float]
    """How much of each property survives, from 0 to 1."""
    kept: tuple[str, ...] = ()
    """The columns that are published as they are: `attributes=` of `anonymize`."""
    coarsened: dict[str, int] = msgspec.field(default_factory=dict)
    """Those that are published with fewer values: `coarsen=` of `anonymize`."""
    dropped: tuple[str, ...] = ()
    exposed: int | None = None
    """How many people are named more likely than not, on the last draw."""


class SweepResult(CheckResult, frozen=True, kw_only=True):
    kind: str = "sweep"
    points: tuple[SweepPoint, ...]
    """By method, in the order that the strengths were given; then those that keep columns."""
    mildest: SweepPoint | None
    """The setting of highest utility that passed, and passed again on a fresh draw."""
    nodes: int
    edges: int
    attack: str
    inputs: tuple[GraphInput, ...]
    assumed: tuple[str, ...]
    max_exposed: int | None = None
    columns: tuple[ColumnRisk, ...] = ()
    """What each column gives away if it is published as it is."""
    files: tuple[InputFile, ...] = ()
    """The node tables that were read."""
    written: tuple[InputFile, ...] = ()
    """The files of the release that passed and its truth, if they were asked for."""
    caveat: str = CAVEAT
