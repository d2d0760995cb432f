"""Belief propagation over everything that was published, weighed by a learned model of the release."""
