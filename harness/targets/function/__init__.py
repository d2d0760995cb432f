"""A Python callable as a target."""

from pytest_leakage.harness.targets.function.target import Function, as_target

__all__ = ["Function", "as_target"]
