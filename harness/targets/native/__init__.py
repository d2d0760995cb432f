"""A function of a shared library, called in a child process and either timed or traced."""

from pytest_leakage.harness.targets.native.calls import Call
from pytest_leakage.harness.targets.native.support import why_untraceable
from pytest_leakage.harness.targets.native.target import Native

__all__ = ["Call", "Native", "why_untraceable"]
