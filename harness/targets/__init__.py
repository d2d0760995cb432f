"""What can be measured: a process per run, a process that answers line by line, or a function."""

from pytest_leakage.harness.targets.process.command import Command
from pytest_leakage.harness.targets.process.persistent import Persistent
from pytest_leakage.harness.targets.run import Run

__all__ = ["Command", "Persistent", "Run"]
