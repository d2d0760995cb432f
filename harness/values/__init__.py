"""The one canonical form of a value, which every observer works on and which saved traces hold."""

from pytest_leakage.harness.values.form import Frozen, record, size_of
from pytest_leakage.harness.values.freezing import freeze
from pytest_leakage.harness.values.thawing import as_text, thaw

__all__ = ["Frozen", "as_text", "freeze", "record", "size_of", "thaw"]
