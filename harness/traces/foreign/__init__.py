"""Trace files that other tools wrote: CSV and TSV, JSON Lines, ARFF, and leakiEst's two formats."""

from pytest_leakage.harness.traces.foreign.formats import read_traces
from pytest_leakage.harness.traces.foreign.leakiest import ChannelTable
from pytest_leakage.harness.traces.foreign.selection import TraceTable
from pytest_leakage.tables import Column

__all__ = ["ChannelTable", "Column", "TraceTable", "read_traces"]
