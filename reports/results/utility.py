"""What a release still has in common with the original graph."""

from pytest_leakage.reports.results.base import Record


class Measure(Record, frozen=True, kw_only=True):
    """How much of one property of a graph survives in a release.

    Attributes:
        similarity: It runs from 0, if nothing survives, to 1, if the property is the same as in the original.
        sampled: Whether it is estimated from a sample, because the exact value is slow to compute. Clustering is
            sampled on 500,000 pairs of neighbours in a graph of over ten million two-step walks. Path lengths are
            sampled from 32 to 200 sources in a graph of more nodes than that. Both graphs are sampled with the same
            draws.
        statistic: What `original` and `published` hold: the number of edges, the mean degree, the mean clustering, the
            mean distance of connected pairs or the modularity. It is empty for the other measures.
        original: The value of `statistic` in the original, if there is one.
        published: Its value in the release.
    """

    similarity: float
    sampled: bool = False
    statistic: str = ""
    original: float | None = None
    published: float | None = None


class Utility(Record, frozen=True, kw_only=True):
    """What a release still has in common with the original, which `measure_utility` returns.

    Attributes:
        score: The mean similarity of `measures`. Use it only to order releases of one graph, since even an unrelated
            graph with similar degrees scores well above 0.
        edges_kept: The share of the original's edges that are in the release.
        measures: Each property by name, with its similarity.

            - `edges`: the shared edges, divided by the edges in either graph.
            - `degrees`: the overlap of the distributions of degree, which is 1 less their total variation distance.
            - `joint degrees`: the overlap of the distributions of degree at both ends of an edge, in two bins for
              each doubling.
            - `clustering`: the lower mean clustering, divided by the higher. Both get 0.01 added, so that two values
              near zero count as alike.
            - `path lengths`: the overlap of the distributions of distance, with "not connected" as one value.
            - `centrality`: the Spearman correlation of PageRank, or 0 if it is negative.
            - `communities`: the modularity, on the original, of the release's Louvain communities, divided by that
              of the original's own. Both get 0.01 added.
    """

    score: float
    edges_kept: float
    measures: dict[str, Measure]
