"""Graphs and truth tables, from files and other libraries' objects, and back to files."""

from pytest_leakage.attacks.reading.declarations import node_table_path
from pytest_leakage.attacks.reading.sources import GraphSource, NodeSource, load_graph
from pytest_leakage.attacks.reading.truth import TruthSource, load_truth
from pytest_leakage.attacks.reading.writing import write_graph, write_truth

__all__ = [
    "GraphSource",
    "NodeSource",
    "TruthSource",
    "load_graph",
    "load_truth",
    "node_table_path",
    "write_graph",
    "write_truth",
]
