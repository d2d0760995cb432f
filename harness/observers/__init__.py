"""What the observer sees of a run. Output that an observer cannot read is seen whole, never dropped."""

from pytest_leakage.harness.observers.channels import FilesWritten, Length, Time
from pytest_leakage.harness.observers.clock import Clock
from pytest_leakage.harness.observers.mask import Mask
from pytest_leakage.harness.observers.parts import JsonField, Number

__all__ = ["Clock", "FilesWritten", "JsonField", "Length", "Mask", "Number", "Time"]
