"""What a release still has in common with the original graph."""

from pytest_leakage.reports.results.base import Record


class Measure(Record, frozen=True, kw_only=True):
    """How much of one property of a graph survives in a release.

    Attributes:
        similarity: from 0, if nothing survives, to 1, if it is the same as in the original.
        sampled: whether it is estimated from a sample, because the exact value is slow.
        statistic: what `original` and `published` hold, such as "mean degree".
        original: the value of `statistic` in the original, if there is one.
        published: its value in the release.
    """

    similarity: float
    sampled: bool = False
    statistic: str = ""
    original: float | None = None
    published: float | None = None


class Utility(Record, frozen=True, kw_only=True):
    """What `measure_utility` returns.

    Attributes:
        score: the mean similarity of `measures`. It orders releases of one graph, and means nothing across graphs.
        edges_kept: the share of the original's edges that are in the release.
        measures: each property, by name: "edges", "degrees", "joint degrees", "clustering", "path lengths",
            "centrality" and "communities".
    """

    score: float
    edges_kept: float
    measures: dict[str, Measure]
