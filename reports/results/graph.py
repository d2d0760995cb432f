"""The result of a re-identification check. It never holds the mapping from published to original ids."""

from typing import Any, Self

import msgspec

from pytest_leakage.reports.results.base import CheckResult, Record

CAVEAT = "A pass is evidence, not proof: a stronger or better informed attacker may name more people."


class GraphInput(Record, frozen=True, kw_only=True):
    """What was read."""

    role: str
    """One of "published", "original" and "earlier"."""
    source: str
    """The file, or "" for a graph in memory."""
    sha256: str
    """Of the file, or ""."""
    nodes: int
    edges: int
    """Distinct undirected edges, without loops."""
    loops: int
    repeats: int
    """Edges that repeat an earlier one."""
    directed: bool
    notes: tuple[str, ...] = ()


class InputFile(Record, frozen=True, kw_only=True):
    """A file other than a graph that was read, or one that was written."""

    role: str
    """Such as "truth" or "node table"."""
    source: str
    sha256: str


class ColumnRisk(Record, frozen=True, kw_only=True):
    """A published column, and what it gave away."""

    name: str
    of: str
    """Either "nodes" or "edges"."""
    state: str
    """One of "linked", "no link found", "constant", "repeats the id", "not attacked" and "ignored"."""
    source: str = ""
    """If it is linked, the original's column that predicts it."""
    bits: float = 0.0
    """What one value says about its source, on average. It takes log2(n) bits to single out one of n."""


class GroupScore(Record, frozen=True, kw_only=True):
    """The worst trial for one group of nodes."""

    name: str
    people: int
    reidentified: float


class AttackerScore(Record, frozen=True, kw_only=True):
    """What one attacker achieved by matching the graphs."""

    name: str
    """Either "blind" or "seeded"."""
    description: str
    """Reads on from "an attacker who": "knows no identities"."""
    reidentified: float
    """The worst of `trials`."""
    scored: int
    """The people that this share is of: those in both graphs, less those known beforehand."""
    trials: tuple[float, ...]


class Giveaway(Record, frozen=True, kw_only=True):
    """Something in the release that names people with no matching."""

    name: str
    """One of "ids", "id rank", "node order", "edge order", "node attribute" and "edge attribute"."""
    description: str
    """A clause that says what was found."""
    fix: str
    people: int
    share: float


class DegreeRisk(Record, frozen=True, kw_only=True):
    """The mean risk of the scored nodes whose degree is from `low` to `high`, both included."""

    low: int
    high: int
    nodes: int
    risk: float


class ExposedNode(Record, frozen=True, kw_only=True):
    node: str
    """Its published id."""
    degree: int
    risk: float
    cause: str


class Uniqueness(Record, frozen=True, kw_only=True):
    """How many published nodes are like no other."""

    degree: int
    neighbour_degrees: int
    two_hops: int


class GraphResult(CheckResult, frozen=True, kw_only=True):
    kind: str = "graph"
    reidentified: float
    """The share that is held to `bound`: the worst group in the worst trial, with the giveaways."""
    nodes: int
    edges: int
    common: int
    """People who are in both the release and the original."""
    chance: float
    """The share that guessing at random gets right."""
    attack: str
    """The matching method."""
    attacker: str
    """The name of the attacker who did best."""
    attackers: tuple[AttackerScore, ...]
    giveaways: tuple[Giveaway, ...]
    by_degree: tuple[DegreeRisk, ...]
    most_exposed: tuple[ExposedNode, ...]
    unique: Uniqueness
    twin_cap: float
    """Nodes with the same neighbours look alike, so no blind attacker can expect more from structure."""
    inputs: tuple[GraphInput, ...]
    assumed: tuple[str, ...]
    """Sentences on what the attacker holds and what was taken on trust."""
    not_used: tuple[str, ...]
    """Sentences on what was published but not attacked."""
    group: str = "people"
    """The name of the group that `reidentified` is a share of."""
    groups: tuple[GroupScore, ...] = ()
    interval: tuple[float, float] | None = None
    """The lowest and the highest share of that group over all trials."""
    exposed: int | None = None
    """How many people are named more likely than not: those whose `risk` is above a half."""
    max_exposed: int | None = None
    columns: tuple[ColumnRisk, ...] = ()
    learned: tuple[str, ...] = ()
    """Sentences on how the edges of the release follow from the original's, as the attacker learned it."""
    edges_kept: float | None = None
    """The share of the original's edges that are in the release, if an original was given."""
    files: tuple[InputFile, ...] = ()
    caveat: str = CAVEAT
    risk: dict[Any, float] = msgspec.field(default_factory=dict)
    """For each published node that was scored, its chance of being named. Left out of reports."""

    def stored(self) -> Self:
        return msgspec.structs.replace(self, risk={})
