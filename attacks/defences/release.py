"""A graph that is ready to publish, and the key to it that must stay private."""

import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.reading import write_graph, write_truth
from pytest_leakage.errors import LeakageError

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """What `anonymize` returns: a graph to publish, and the truth, which must stay private.

    Attributes:
        arrays: The published graph as arrays. Every check accepts it, and reads it faster than `graph`.
        truth: The original id of each published id. Whoever holds it undoes the anonymization. The order of its
            pairs is a checksum of both graphs, by which a check knows that it belongs to them, so do not sort it.
        notes: What the original had that the release leaves out, such as directions or attributes.
        source: The file that the original came from, if any.
        node_sources: The files of the original's node tables.

    Examples:
        >>> import networkx as nx
        >>> release = anonymize(nx.path_graph("abc"), "relabel")
        >>> sorted(release.graph), sorted(release.truth.values())
        (['n0', 'n1', 'n2'], ['a', 'b', 'c'])
    """

    arrays: Graph
    truth: dict[Hashable, Hashable]
    notes: tuple[str, ...]
    source: str
    node_sources: tuple[str, ...] = ()

    @cached_property
    def graph(self) -> "nx.Graph":
        """The published graph, for networkx."""
        return self.arrays.to_networkx()

    def write(self, graph_path: str | os.PathLike[str], truth_path: str | os.PathLike[str]) -> list[Path]:
        """Write the release and its truth: all files, or none.

        Args:
            graph_path: The file for the release. Its ending gives the format, as in `write_graph`.
            truth_path: The file for the truth, which only its owner can read.

        Returns:
            The files written, with the truth last.

        Raises:
            LeakageError: If both are one path, or one of them holds the original.
        """
        graph_file, truth_file = Path(graph_path), Path(truth_path)
        if _same_file(graph_file, truth_file):
            raise LeakageError(f"{graph_file} is named for both the graph and the truth. Give two paths.")
        for path in (graph_file, truth_file):
            if self.source and _same_file(path, Path(self.source)):
                raise LeakageError(f"{path} holds the original graph. Choose another path.")
        # A new graph beside an old truth would be scored against the wrong people, and pass.
        with _draft(graph_file) as graph_draft, _draft(truth_file) as truth_draft:
            drafts = write_graph(self.arrays, graph_draft)
            write_truth(self.truth, truth_draft)
            # An edge list keeps its node columns in a second file.
            graph_files = [graph_file.with_name(draft.name) for draft in drafts]
            for path in graph_files:
                if any(
                    _same_file(path, Path(other))
                    for other in (str(truth_file), self.source, *self.node_sources)
                    if other
                ):
                    raise LeakageError(f"the release needs {path}, which holds another table. Choose another path.")
        return [*graph_files, truth_file]

    def __repr__(self) -> str:
        # pytest prints this in tracebacks, so it must not show the truth.
        return f"<Release of {len(self.arrays.ids):,} nodes and {len(self.arrays.edges):,} edges>"


def _same_file(one: Path, other: Path) -> bool:
    # Letter case is ignored, as it is on macOS.
    return os.path.realpath(one).casefold() == os.path.realpath(other).casefold()


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """A path with the same name, which tells the writers the format, that replaces `target` at the end."""
    if target.is_dir():
        raise LeakageError(f"cannot write {target}: it is a folder. Name a file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            try:
                yield draft
            except LeakageError as error:
                raise LeakageError(str(error).replace(str(draft), str(target))) from error
            for written in Path(folder).iterdir():
                written.replace(target.with_name(written.name))
    except OSError as error:
        raise LeakageError(f"cannot write {target}: {error.strerror}. Choose another path.") from error
