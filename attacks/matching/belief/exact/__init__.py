"""Matching a graph to an exact copy of itself."""
