"""Trace files that other tools wrote: CSV and TSV, JSON Lines, ARFF, and leakiEst's two formats.

Cells are kept as written, so ARFF's `?` is a value. The rows of a channel matrix are scaled to sum to exactly 1.
"""

from pytest_leakage.harness.traces.foreign.formats import read_traces
from pytest_leakage.harness.traces.foreign.leakiest import ChannelTable
from pytest_leakage.harness.traces.foreign.selection import TraceTable
from pytest_leakage.tables import Column

__all__ = ["ChannelTable", "Column", "TraceTable", "read_traces"]
