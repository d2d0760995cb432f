"""The result of a re-identification check. It never holds the mapping from published to original ids."""

from typing import Any, Self

import msgspec

from pytest_leakage.reports.results.base import CheckResult, Record

CAVEAT = "A pass is evidence, not proof: a stronger or better informed attacker may name more people."


class GraphInput(Record, frozen=True, kw_only=True):
    """A graph that was read.

    Attributes:
        role: one of "published", "original" and "earlier".
        source: the file, or "" for a graph in memory.
        sha256: the digest of the file, or "".
        nodes: how many nodes it has.
        edges: how many distinct undirected edges it has, without loops.
        loops: how many edges join a node to itself.
        repeats: how many edges repeat an earlier one.
        directed: whether its edges have a direction.
        notes: how the source was understood, such as a header that was skipped.
    """

    role: str
    source: str
    sha256: str
    nodes: int
    edges: int
    loops: int
    repeats: int
    directed: bool
    notes: tuple[str, ...] = ()


class InputFile(Record, frozen=True, kw_only=True):
    """A file other than a graph that was read, or one that was written.

    Attributes:
        role: what it holds, such as "truth" or "node table".
        source: its path.
        sha256: the digest of its bytes.
    """

    role: str
    source: str
    sha256: str


class ColumnRisk(Record, frozen=True, kw_only=True):
    """A published column, and what it gave away.

    Attributes:
        name: the name of the column.
        of: either "nodes" or "edges".
        state: one of "linked", "no link found", "constant", "repeats the id", "not attacked" and "ignored".
        source: if it is linked, the original's column that predicts it.
        bits: what one value says about its source, on average. It takes log2(n) bits to single out one of n.
    """

    name: str
    of: str
    state: str
    source: str = ""
    bits: float = 0.0


class GroupScore(Record, frozen=True, kw_only=True):
    """The worst trial for one group of nodes.

    Attributes:
        name: the name of the group.
        people: how many nodes it has.
        reidentified: the share of them that was named.
    """

    name: str
    people: int
    reidentified: float


class AttackerScore(Record, frozen=True, kw_only=True):
    """What one attacker achieved by matching the graphs.

    Attributes:
        name: either "blind" or "seeded".
        description: words that follow "an attacker who", such as "knows no identities".
        reidentified: the worst of `trials`.
        scored: the people that this share is of: those in both graphs, less those known beforehand.
        trials: the share that was named in each trial.
    """

    name: str
    description: str
    reidentified: float
    scored: int
    trials: tuple[float, ...]


class Giveaway(Record, frozen=True, kw_only=True):
    """Something in the release that names people with no matching.

    Attributes:
        name: one of "ids", "id rank", "node order", "edge order", "node attribute" and "edge attribute".
        description: a clause that says what was found.
        fix: what to change in the release.
        people: how many people it names.
        share: their share of the people who count.
    """

    name: str
    description: str
    fix: str
    people: int
    share: float


class DegreeRisk(Record, frozen=True, kw_only=True):
    """The risk of the scored nodes in one range of degrees.

    Attributes:
        low: the lowest degree in the range.
        high: the highest degree in the range.
        nodes: how many scored nodes have such a degree.
        risk: their mean chance of being named.
    """

    low: int
    high: int
    nodes: int
    risk: float


class ExposedNode(Record, frozen=True, kw_only=True):
    """One of the nodes that are most likely to be named.

    Attributes:
        node: its published id.
        degree: how many neighbours it has.
        risk: its chance of being named.
        cause: what singles it out.
    """

    node: str
    degree: int
    risk: float
    cause: str


class Uniqueness(Record, frozen=True, kw_only=True):
    """How many published nodes are like no other.

    Attributes:
        degree: by their degree.
        neighbour_degrees: by the degrees of their neighbours.
        two_hops: by the degrees of the nodes up to two steps away.
    """

    degree: int
    neighbour_degrees: int
    two_hops: int


class GraphResult(CheckResult, frozen=True, kw_only=True):
    """What `measure_reidentification` returns. It is true only for a pass.

    Attributes:
        bound: `max_fraction`, or None.
        reidentified: the share that is held to `bound`: the worst group in the worst trial, with the giveaways.
        nodes: how many nodes the release has.
        edges: how many distinct undirected edges it has, without loops.
        common: how many people are in both the release and the original.
        chance: the share that guessing at random gets right.
        attack: the matching method.
        attacker: the name of the attacker who did best.
        attackers: what each attacker achieved.
        giveaways: what names people with no matching, such as ids that were kept.
        by_degree: the mean risk in each range of degrees.
        most_exposed: the nodes that are most likely to be named, and why.
        unique: how many nodes are like no other.
        twin_cap: the largest share that a blind attacker can expect from structure, as nodes with the same neighbours
            look alike.
        inputs: the graphs that were read.
        assumed: sentences on what the attacker holds and what was taken on trust.
        not_used: sentences on what was published but not attacked.
        group: the name of the group that `reidentified` is a share of.
        groups: the worst share of each group that counts.
        interval: the lowest and the highest share of that group over all trials.
        exposed: how many people are named more likely than not: those whose `risk` is above a half.
        max_exposed: the limit on `exposed`, or None.
        columns: what each published column gave away.
        learned: sentences on how the edges of the release follow from the original's, as the attacker learned it.
        edges_kept: the share of the original's edges that are in the release, if an original was given.
        files: the other files that were read, such as the truth.
        caveat: a sentence on what a pass does not show.
        risk: for each published node that was scored, its chance of being named. Reports leave it out.

    >>> import networkx as nx
    >>> result = measure_reidentification(nx.florentine_families_graph(), max_fraction=0.2, seed=0)
    >>> result.nodes, result.reidentified, result.risk["Medici"]
    (15, 1.0, 1.0)
    """

    kind: str = "graph"
    reidentified: float
    nodes: int
    edges: int
    common: int
    chance: float
    attack: str
    attacker: str
    attackers: tuple[AttackerScore, ...]
    giveaways: tuple[Giveaway, ...]
    by_degree: tuple[DegreeRisk, ...]
    most_exposed: tuple[ExposedNode, ...]
    unique: Uniqueness
    twin_cap: float
    inputs: tuple[GraphInput, ...]
    assumed: tuple[str, ...]
    not_used: tuple[str, ...]
    group: str = "people"
    groups: tuple[GroupScore, ...] = ()
    interval: tuple[float, float] | None = None
    exposed: int | None = None
    max_exposed: int | None = None
    columns: tuple[ColumnRisk, ...] = ()
    learned: tuple[str, ...] = ()
    edges_kept: float | None = None
    files: tuple[InputFile, ...] = ()
    caveat: str = CAVEAT
    risk: dict[Any, float] = msgspec.field(default_factory=dict)

    def stored(self) -> Self:
        """This result without `risk`."""
        return msgspec.structs.replace(self, risk={})
