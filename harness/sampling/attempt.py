"""What every kind of live check does around its own loop."""

from pytest_leakage.harness.sampling.trial import Attempt, Taken

__all__ = ["Attempt", "Taken"]
