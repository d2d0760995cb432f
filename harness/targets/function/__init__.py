"""A Python callable as a target."""

from pytest_leakage.harness.targets.function.batched import Batched
from pytest_leakage.harness.targets.function.target import Function, as_target

__all__ = ["Batched", "Function", "as_target"]
