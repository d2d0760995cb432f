"""Trace files: the runs we save, and the ones people already have."""
