"""Observers that pick one value out of an output."""

import json
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer, positive, stream_named, unreadable
from pytest_leakage.harness.observers.channels import with_printed
from pytest_leakage.harness.targets.run import STDOUT, Run
from pytest_leakage.harness.values import Frozen, freeze, thaw
from pytest_leakage.harness.values.form import OF_PAIRS, shape_of

MAX_EXPONENT = 4000


class JsonField(Observer):
    """One value of a JSON output, or of the dict, list or dataclass that a function returns.

    An output that does not have the value is seen whole.

    Args:
        path: Keys and positions with dots between, such as "user.roles.0".
        stream: "stdout" or "stderr". What a function returns counts as stdout.

    Examples:
        >>> JsonField("user.roles.0")('{"user": {"roles": ["admin"]}}')
        'admin'
    """

    def __init__(self, path: str, *, stream: str = "stdout") -> None:
        self.channel = stream_named(stream)
        if not path or not isinstance(path, str):
            raise LeakageError("a JSON field needs a path, as in json=user.role.")
        self.spelled = f"json={path}" if stream == STDOUT and "," not in path else None
        self._steps = path.split(".")
        self.name = f"{stream}.{path}"

    def see(self, run: Run) -> Frozen:
        whole = run.channel(STDOUT) if self.channel == STDOUT else with_printed(run, self.channel)
        text = whole[2] if isinstance(whole, tuple) and whole[0] == "same" else whole
        value: Any
        try:
            if isinstance(text, str | bytes):
                value = json.loads(text)
                for step in self._steps:
                    value = value[int(step)] if isinstance(value, list) else value[step]
            else:
                value = whole
                for step in self._steps:
                    value = _part(value, step)
                return value  # type: ignore[no-any-return]
        except (ValueError, LookupError, TypeError, RecursionError):
            return unreadable("no such field", whole)
        return freeze(value)


def _part(value: Any, step: str) -> Frozen:
    if shape_of(value) == "object":
        value = value[2]
    if shape_of(value) in OF_PAIRS:
        return dict(value[2:])[step]  # type: ignore[no-any-return]
    if shape_of(value) == "list":
        return value[2:][int(step)]  # type: ignore[no-any-return]
    raise LookupError(step)


class Number(Observer):
    """A number, rounded down to a multiple of `resolution`. The digits that are rounded away are still watched.

    An output that is not a number is seen whole.

    Args:
        resolution: The step, such as 0.5.
        of: An observer that picks the number out of the output, such as `JsonField("age")`.

    Examples:
        >>> Number(10, of=JsonField("age"))({"age": 47})
        40
    """

    takes_out = True

    def __init__(self, resolution: float, *, of: Observer | None = None) -> None:
        self._step = Fraction(str(positive(resolution)))
        if of is not None and not isinstance(of, Observer):
            raise LeakageError(f'of= takes a ready observer, such as JsonField("age"), not {of!r}.')
        self.spelled = None if of else f"number={resolution!r}"
        self._of = of
        self.channel = of.channel if of else STDOUT
        self.name = f"{of.name if of else STDOUT} in steps of {resolution:g}"

    def see(self, run: Run) -> Frozen:
        return self.split(run)[0]

    def split(self, run: Run) -> tuple[Frozen, Frozen]:
        value = self._of.see(run) if self._of else run.channel(STDOUT)
        if (number := _exactly(thaw(value))) is None:
            return unreadable("not a number", value), None
        rounded = number // self._step * self._step
        if self._step.denominator == 1:
            return int(rounded), value
        # A float is easier to read, but too short for a long number.
        return freeze(float(rounded)) if abs(rounded / self._step) < 2**50 else str(rounded), value


def _exactly(value: Any) -> Fraction | None:
    """By the decimal spelling, or 0.3 would fall below three steps of 0.1."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, int | float | str | bytes):
        return None
    try:
        if isinstance(value, int) or (isinstance(value, str) and "/" in value):
            return Fraction(value)
        decimal = Decimal(value.decode() if isinstance(value, bytes) else str(value))
        return Fraction(decimal) if abs(decimal.adjusted()) < MAX_EXPONENT else None
    except (ValueError, ArithmeticError):
        return None
