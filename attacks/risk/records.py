"""A record of what was read."""

import hashlib

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import file_of
from pytest_leakage.attacks.reading import GraphSource
from pytest_leakage.reports.results.graph import GraphInput, InputFile


def describe_input(source: GraphSource, graph: Graph, role: str) -> GraphInput:
    return GraphInput(
        role=role,
        source=graph.source,
        sha256=_digest(source),
        nodes=len(graph.ids),
        edges=int(graph.adjacency.nnz) // 2,
        loops=graph.loops,
        repeats=graph.repeats,
        directed=bool(graph.directed),
        notes=tuple(graph.notes),
    )


def describe_files(*files: tuple[str, object]) -> tuple[InputFile, ...]:
    """A record of each (role, source) whose source is a file."""
    return tuple(InputFile(role=role, source=str(path), sha256=_digest(path)) for role, path in files if file_of(path))


def _digest(source: object) -> str:
    if (path := file_of(source)) is None:
        return ""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
