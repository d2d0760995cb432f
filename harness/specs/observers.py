"""The value of `observe`."""

from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers import JsonField, Mask, Number
from pytest_leakage.harness.observers.naming import One
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.specs import keys
from pytest_leakage.harness.specs.section import Section
from pytest_leakage.harness.targets.base import Traits


def read_observers(given: str | dict[str, Any] | list[Any]) -> list[One]:
    """Names are those of --leakage-observe. A table says what a name cannot."""
    observers = [_observer(one) for one in (given if isinstance(given, list) else [given])]
    View(observers, Traits())  # Refuses an unknown name now, before any check runs.
    return observers


def _observer(given: Any) -> One:
    if isinstance(given, str):
        return given
    if not isinstance(given, dict):
        raise LeakageError('an observer is a name in quotes, such as "stdout", or a table with mask or json.')
    section = Section(given)
    if section.which_of("mask", "json") == "mask":
        options = section.read(keys.MASK, "a mask")
        patterns = options.pop("mask")
        return Mask(*([patterns] if isinstance(patterns, str) else patterns), **options)
    options = section.read(keys.JSON_FIELD, "a JSON field")
    resolution = options.pop("resolution", None)
    field = JsonField(options.pop("json"), **options)
    return field if resolution is None else Number(resolution, of=field)
