"""All that is learned about a release, and the order in which it is learned."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.columns import ColumnReadings
from pytest_leakage.attacks.matching.learning.counts import CountLink, link_counts
from pytest_leakage.attacks.matching.learning.examples import MOST_EXAMPLES, Examples, Places, RowFinder, node_examples
from pytest_leakage.attacks.matching.learning.links import (
    CLEARLY_BETTER,
    SIGNIFICANT,
    Link,
    difference_links,
    faint_links,
    find_links,
    joint_gain,
    same_names,
)
from pytest_leakage.attacks.matching.learning.meaning import UNDIRECTED, RowOrigins, learn_direction, learn_meaning
from pytest_leakage.attacks.matching.learning.tables import GraphTables

MOST_ROWS = 5 * MOST_EXAMPLES
LEAST_KEPT, MOSTLY_WALKS = 0.05, 0.5
KEPT_DEGREES, LOST_EDGES = 0.8, 0.3
"""Degrees say more than the edges would suggest if this share of them is unchanged though this share of edges is."""


@dataclass(frozen=True, eq=False, repr=False)
class ReleaseModel:
    """Likelihood ratios for every part of a release. It holds nobody's identity."""

    published_rows: NDArray[np.int32]
    original_rows: NDArray[np.int32]
    same_way: float
    """The chance that a row runs the same way in both graphs."""
    counts: tuple[CountLink, ...]
    """One for all of a node's rows or, if direction counts, one for each end."""
    node_links: tuple[Link, ...]
    edge_links: tuple[Link, ...]
    """The most telling first."""
    meaning: RowOrigins
    repeats: bool
    """Whether some pairs have more published rows than others."""

    @property
    def directed(self) -> bool:
        return self.same_way != UNDIRECTED

    @property
    def links(self) -> tuple[Link, ...]:
        return self.node_links + self.edge_links

    @property
    def is_plain(self) -> bool:
        """Whether the release is only a simple graph with random noise, which needs no model."""
        degrees_kept = self.counts[0].unchanged > KEPT_DEGREES and self.meaning.false > LOST_EDGES
        # In any graph with triangles, an edge that one copy lost looks like a short walk.
        walked = sum(self.meaning.walks) > MOSTLY_WALKS
        return not (self.links or self.directed or self.repeats or walked or degrees_kept)

    @property
    def says_anything(self) -> bool:
        """Whether the release has been seen to depend on the original at all."""
        return self.counts[0].gain > SIGNIFICANT or self.meaning.kept > LEAST_KEPT

    def renumbered(self, published: NDArray[np.integer], original: NDArray[np.integer]) -> "ReleaseModel":
        """The same model, with the nodes of each graph listed in these orders."""

        def reordered(link: Link) -> Link:
            return replace(link, published=link.published[published], original=link.original[original])

        return replace(
            self,
            published_rows=np.argsort(published).astype(np.int32)[self.published_rows],
            original_rows=np.argsort(original).astype(np.int32)[self.original_rows],
            counts=tuple(
                replace(link, published=link.published[published], original=link.original[original])
                for link in self.counts
            ),
            node_links=tuple(map(reordered, self.node_links)),
        )


class ReleaseLearner:
    """Learns how `published` was made from `original`, as often as asked and each time from other people."""

    def __init__(self, published: GraphTables, original: GraphTables) -> None:
        self.published, self.original = published, original
        self.finder = RowFinder(original)
        self.node_sources = original.node_columns | (original.node_summaries() if published.node_columns else {})

    def learn(self, given: Places, rng: np.random.Generator) -> ReleaseModel:
        """`given` holds the original node of each published node that may be learned from, and -1 for the rest."""
        people = node_examples(given, rng)
        ends = given[self.published.edges]
        rows = rng.permutation(np.flatnonzero((ends >= 0).any(axis=1)))
        rows = rows[np.argsort((ends[rows] < 0).any(axis=1), kind="stable")]
        ends = ends[rows]
        paired = ends[(ends >= 0).all(axis=1)][:MOST_ROWS]
        same_way = learn_direction(self.original, self.published, self.finder, paired, people)
        node_links = [
            link
            for name, column in self.published.node_columns.items()
            for link in find_links(name, column, self.node_sources, node_examples(_if_present(given, column), rng))
        ]
        columns, sources = self.published.node_columns, self.original.node_columns
        node_links += difference_links(columns, sources, people, node_links)
        linked = {link.column for link in node_links}
        unlinked = {name: column for name, column in columns.items() if name not in linked and column.varies}
        node_links += faint_links(unlinked, sources, people)
        directed = same_way != UNDIRECTED
        models = [self._from_rows(self.original, self.finder, rows, ends, people, same_way)]
        if not models[0].repeats and self.original.has_repeats(directed):
            # The release may be a sample of the original's rows, or may have one row for each pair.
            merged = self.original.merged(directed)
            models.append(self._from_rows(merged, RowFinder(merged), rows, ends, people, same_way))
        rows_each = 2 * len(self.published.edges) / self.published.nodes

        def nats_each(model: ReleaseModel) -> float:
            return sum(link.gain for link in model.counts) / max(len(people), 1) + rows_each * model.meaning.gain

        return replace(max(models, key=nats_each), node_links=tuple(node_links))

    def _from_rows(
        self, original: GraphTables, finder: RowFinder, rows: Places, ends: Places, people: Examples, same_way: float
    ) -> ReleaseModel:
        published, both = self.published, np.flatnonzero((ends >= 0).all(axis=1))[:MOST_ROWS]
        links: list[Link] = []
        if published.edge_columns:
            sources = {name: original.with_intervals(name) for name in original.edge_columns}
            for name in published.edge_columns:
                column = published.with_intervals(name)
                shown = np.flatnonzero(~np.isnan(column.codes[rows]))[:MOST_ROWS]
                found = _edge_links(name, column, sources, finder, rows[shown], ends[shown])
                # One at a time, as each takes as much memory as a column of the rows.
                for source in original.other_row_sources(not any(same_names(name, each) for each in sources)):
                    other = _edge_links(name, column, source, finder, rows[shown], ends[shown])
                    found = other if joint_gain(other) > CLEARLY_BETTER * joint_gain(found) else found
                links += found
            examples = finder.examples(rows[both], *ends[both].T)
            links += difference_links(published.edge_columns, sources, examples, links)
        links.sort(key=lambda link: -link.nats)
        if same_way == UNDIRECTED:
            counts = [(published.counts.sum(axis=0), original.counts.sum(axis=0))]
        else:
            expected = np.rint(same_way * original.counts + (1 - same_way) * original.counts[::-1]).astype(np.int64)
            counts = list(zip(published.counts, expected, strict=True))
        return ReleaseModel(
            published_rows=published.edges,
            original_rows=original.edges,
            same_way=same_way,
            counts=tuple(link_counts(ours, theirs, people) for ours, theirs in counts),
            node_links=(),
            edge_links=tuple(links),
            meaning=learn_meaning(original, finder, rows[both], ends[both], links),
            repeats=published.has_repeats(same_way != UNDIRECTED),
        )


def _if_present(given: Places, column: ColumnReadings) -> Places:
    """A column that few people have is learned from those few."""
    missing = np.isnan(column.codes)
    return np.where(missing, -1, given) if missing.mean() > 0.5 else given


def _edge_links(
    name: str, column: ColumnReadings, sources: dict[str, ColumnReadings], finder: RowFinder, rows: Places, ends: Places
) -> list[Link]:
    both = (ends >= 0).all(axis=1)
    if links := find_links(name, column, sources, finder.examples(rows[both], *ends[both].T)):
        return links
    # A row that was rewired, or whose other end is not given, is still among the rows of one end.
    for end in (0, 1):
        given = ends[:, end] >= 0
        found = find_links(name, column, sources, finder.examples(rows[given], ends[given, end]))
        links = max(links, found, key=joint_gain)
    return links
