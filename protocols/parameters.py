"""A protocol's parameters, each declared once for the constructor, the command line and `--help`."""

from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal

from pytest_leakage.errors import LeakageError

RULE = "rule"
"""The key of a parameter's rule in its dataclass field's metadata."""


@dataclass(frozen=True)
class NumberRule:
    help: str
    kind: type[int] | type[float]
    low: float
    high: float
    count: Literal["one", "several", "either"]

    def parse(self, text: str) -> object:
        try:
            values = tuple(self.kind(part) for part in text.split(","))
        except ValueError:
            return text  # For `checked` to refuse, with the range.
        return values[0] if len(values) == 1 and self.count != "several" else values

    def checked(self, name: str, value: Any) -> object:
        if self.count == "one" or (self.count == "either" and isinstance(value, Real | str)):
            return self._in_range(name, value)
        if isinstance(value, str) or not hasattr(value, "__iter__"):
            raise LeakageError(f"{name} must be a list of numbers, not {value!r}.")
        return tuple(self._in_range(f"each of {name}", item) for item in value)

    def _in_range(self, name: str, value: Any) -> float:
        accepted, noun = (Integral, "a whole number") if self.kind is int else (Real, "a number")
        if not isinstance(value, accepted) or not self.low <= float(value) <= self.high:
            raise LeakageError(f"{name} must be {noun} from {self.low:g} to {self.high:g}, not {value!r}.")
        return self.kind(float(value))


@dataclass(frozen=True)
class Choice:
    help: str
    names: tuple[str | None, ...]

    def parse(self, text: str) -> object:
        return text

    def checked(self, name: str, value: Any) -> object:
        if value not in self.names:
            raise LeakageError(f"{name} must be one of {', '.join(map(repr, self.names))}, not {value!r}.")
        return value


def whole(default: object, help: str, low: int, high: int, count: Any = "one") -> Any:
    return field(default=default, metadata={RULE: NumberRule(help, int, low, high, count)})


def real(default: object, help: str, low: float = 0, high: float = 1, count: Any = "one") -> Any:
    """A probability, unless another range is given."""
    return field(default=default, metadata={RULE: NumberRule(help, float, low, high, count)})


def choice(help: str, default: str | None, *others: str) -> Any:
    names = (default, *others)
    listed = f"{help}: {', '.join(filter(None, names))}"
    return field(default=default, metadata={RULE: Choice(listed, names)})


def faults(*names: str) -> Any:
    return choice("a mistake to make on purpose", None, *names)
