"""Graphs and truth tables, from files and other libraries' objects, and back to files."""

from pytest_leakage.attacks.reading.sources import GraphSource, load_graph
from pytest_leakage.attacks.reading.truth import TruthSource, load_truth
from pytest_leakage.attacks.reading.writing import write_graph, write_truth

__all__ = ["GraphSource", "TruthSource", "load_graph", "load_truth", "write_graph", "write_truth"]
