"""Sparse belief propagation: from a few pairs to the whole graph."""
