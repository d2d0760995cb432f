"""What the observer sees of a run."""

from pytest_leakage.harness.observers.ready import FilesWritten, JsonField, Length, Mask, Number, Time

__all__ = ["FilesWritten", "JsonField", "Length", "Mask", "Number", "Time"]
