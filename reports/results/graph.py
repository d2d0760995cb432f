"""The result of a re-identification check. It never holds the mapping from published to original ids."""

from typing import Any, Self

import msgspec

from pytest_leakage.reports.results.base import CheckResult, Record

CAVEAT = "A pass is evidence, not proof: a stronger or better informed attacker may name more people."


class GraphInput(Record, frozen=True, kw_only=True):
    """A graph that was read.

    Attributes:
        role: Which graph it is: `published`, `original` or `earlier`.
        source: The file that held it. It is empty for a graph in memory.
        sha256: The digest of that file. It is empty for a graph in memory.
        nodes: How many nodes the graph has.
        edges: How many distinct undirected edges it has, without loops.
        loops: How many edges join a node to itself.
        repeats: How many edges repeat an earlier one.
        directed: Whether its edges have a direction.
        notes: How the source was understood, such as a header that was skipped.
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
    """A file other than a graph that was read, or a file that was written.

    Attributes:
        role: What the file holds, such as `truth` or `node table`.
        source: Its path.
        sha256: The digest of its bytes.
    """

    role: str
    source: str
    sha256: str


class ColumnRisk(Record, frozen=True, kw_only=True):
    """A published column, and what it gave away.

    Attributes:
        name: The name of the column.
        of: Whether it is a column of the `nodes` or of the `edges`.
        state: What the attack found.

            - `linked`: a column of the original predicts it.
            - `no link found`: the original has values like these, but they say nothing about this column, as when a
              column was dealt out afresh.
            - `constant`: it cannot tell anyone apart.
            - `repeats the id`: it tells no more than the id does.
            - `not attacked`: the attack could not make full use of it. This makes a pass inconclusive.
            - `ignored`: the check's author named it in `ignore=`.
        source: For a linked column, the original's column that predicts it.
        bits: How much one value says about that source, on average. It takes log₂ n bits to single out one of n people.
    """

    name: str
    of: str
    state: str
    source: str = ""
    bits: float = 0.0


class GroupScore(Record, frozen=True, kw_only=True):
    """The worst trial for one group of nodes.

    Attributes:
        name: The name of the group.
        people: How many nodes it has.
        reidentified: The share of them that was named.
    """

    name: str
    people: int
    reidentified: float


class AttackerScore(Record, frozen=True, kw_only=True):
    """What one attacker achieved by matching the graphs.

    Attributes:
        name: The attacker is `blind`, and knows no identities, or `seeded`, and knows some from the start.
        description: Words that follow "an attacker who", such as "knows no identities".
        reidentified: The highest share in `trials`.
        scored: How many people that is a share of: those in both graphs, less those that the attacker knew beforehand.
        trials: The share that was named in each trial.
    """

    name: str
    description: str
    reidentified: float
    scored: int
    trials: tuple[float, ...]


class Giveaway(Record, frozen=True, kw_only=True):
    """Something in the release that names people without any matching of the graphs.

    Attributes:
        name: The kind of giveaway: `ids`, `id pattern`, `id rank`, `node order`, `edge order`, `node attribute` or
            `edge attribute`.
        description: A clause that says what was found.
        fix: What to change in the release.
        people: How many people it names.
        share: Their share of the people who count.
    """

    name: str
    description: str
    fix: str
    people: int
    share: float


class DegreeRisk(Record, frozen=True, kw_only=True):
    """The risk of the scored nodes in one range of degrees. The degree of a node is its number of neighbours.

    Attributes:
        low: The lowest degree in the range.
        high: The highest degree in the range.
        nodes: How many scored nodes have such a degree.
        risk: Their mean chance of being named.
    """

    low: int
    high: int
    nodes: int
    risk: float


class ExposedNode(Record, frozen=True, kw_only=True):
    """One of the nodes that are most likely to be named.

    Attributes:
        node: Its published id, which is a real one if the release keeps the original ids.
        degree: How many neighbours it has.
        risk: Its chance of being named.
        cause: What singles it out.
    """

    node: str
    degree: int
    risk: float
    cause: str


class Uniqueness(Record, frozen=True, kw_only=True):
    """How many published nodes are like no other.

    Attributes:
        degree: How many have a degree that no other node has.
        neighbour_degrees: How many are unique by the degrees of their neighbours.
        two_hops: How many are unique by the degrees of the nodes up to two steps away.
    """

    degree: int
    neighbour_degrees: int
    two_hops: int


class GraphResult(CheckResult, frozen=True, kw_only=True):
    """The result of an attack on a graph release, which `measure_reidentification` returns.

    It also has the fields of every check. Its `bound` is `max_fraction`, the largest share of people who may be named.
    It never holds the truth or the attack's matches.

    Attributes:
        reidentified: The share that is held to `bound`. It is the share of the worst group that the best attacker named
            in the worst trial, including the people whom giveaways name.
        group: The name of the group that `reidentified` is a share of.
        groups: The size and the worst share of each group that counts.
        interval: The lowest and the highest share of that group over the trials. It shows the attack's luck, and is not
            a confidence interval.
        exposed: How many people are named more likely than not, which means that their `risk` is above a half.
        max_exposed: The limit on `exposed`, if one was set.
        nodes: How many nodes the release has.
        edges: How many distinct undirected edges it has, without loops.
        common: How many people are in both the release and the original.
        chance: The share that guessing at random gets right.
        attack: The name of the matching method.
        attacker: The name of the attacker who did best.
        attackers: What each attacker achieved in each trial.
        giveaways: What names people without any matching, such as ids that were kept.
        columns: What each published column gave away.
        edges_kept: The share of the original's edges that are in the release. It is `None` if no original was given.
        learned: What the attacker learned about how the release was made from the original, in sentences.
        risk: The chance of being named for each scored node, by its published id. It is the mean over the trials of the
            attacker who is worst for that node. In the JSON this is always empty.
        by_degree: The mean risk in each range of degrees.
        most_exposed: The ten nodes that are most likely to be named, and what exposes each.
        unique: How many nodes are like no other.
        twin_cap: The largest share of all published nodes that a blind attacker can expect to name from the structure
            alone. It is below 1 where nodes have the same neighbours, and so look alike.
        inputs: The graphs that were read.
        files: The other files that were read: the truth, the known pairs and the node tables.
        assumed: What the attacker holds and what was taken on trust, in sentences.
        not_used: What was published but not attacked, in sentences.
        caveat: A sentence that says that a pass is evidence and not proof.

    Examples:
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
