"""What a release still has in common with the original graph."""

from pytest_leakage.reports.results.base import Record


class Measure(Record, frozen=True, kw_only=True):
    similarity: float
    """From 0, nothing survives, to 1, the same as the original."""
    sampled: bool = False
    """Whether it is estimated from a sample, because the exact value is slow."""
    statistic: str = ""
    """What `original` and `published` hold, such as "mean degree"."""
    original: float | None = None
    published: float | None = None


class Utility(Record, frozen=True, kw_only=True):
    score: float
    """The mean similarity of `measures`. It orders releases of one graph, and means nothing across graphs."""
    edges_kept: float
    """The share of the original's edges that are in the release."""
    measures: dict[str, Measure]
    """edges, degrees, joint degrees, clustering, path lengths, centrality and communities."""
