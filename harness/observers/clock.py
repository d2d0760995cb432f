"""A time that the program measured itself, or that a file holds."""

import math
from collections.abc import Mapping
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer, positive, unreadable
from pytest_leakage.harness.observers.parts import JsonField
from pytest_leakage.harness.targets.run import STDOUT, Run
from pytest_leakage.harness.values import Frozen, freeze, thaw
from pytest_leakage.harness.values.form import shape_of

READING = "a reading"
"""Stands in for a reading wherever runs are compared apart from their times."""
LARGEST_READING = 2**53
"""Past this, a float would take different whole numbers for the same."""


class Clock(Observer):
    """A number in the output, or a column of a file, that is a time: cycles, nanoseconds or any other unit.

    In a constant-time check, the readings are judged as they are, and each run must give one.

    In a leakage check, it is treated as elapsed time is. It may drift, a pass needs a resolution, and an output that is
    not a number is seen whole. Ticks start at a random phase: `Number(1000)` would take 104 and 234 cycles for the
    same, and `Clock(resolution=1000)` does not.

    By name, it is written `clock`, `clock=cycles`, `clock=100` or `clock=cycles@100`, where 100 is the resolution.

    Args:
        of: Where the number is. By default it is all of stdout, the return value, or a table's one observed column.
            Otherwise give a ready observer such as `JsonField("cycles")`, or the name of a JSON field or of a column.
        resolution: The step of the observer's clock, in the same units. In a constant-time check it only states how
            fine the readings are, so give 1 for a counter of exact cycles that may read the same in every run.

    Examples:
        >>> Clock("cycles")('{"ok": true, "cycles": 104}')
        104
    """

    def __init__(self, of: Observer | str | None = None, resolution: float | None = None) -> None:
        if not isinstance(of, Observer | str | None) or of == "":
            raise LeakageError(
                'Clock takes a ready observer, such as JsonField("cycles"), or the name of a field or column, not '
                f"{of!r}. Give a resolution by name: Clock(resolution=100)."
            )
        self.resolution = resolution if resolution is None else positive(resolution)
        self.of = of
        self._of = JsonField(of) if isinstance(of, str) else of
        self.channel = self._of.channel if self._of else STDOUT
        self.name = self._of.name if self._of else STDOUT
        step = "" if resolution is None else f"@{resolution!r}"
        if of is None or (isinstance(of, str) and not {",", "@"} & set(of)):
            self.spelled = f"clock={of or ''}{step}".removesuffix("=")

    @classmethod
    def named(cls, argument: str) -> "Clock":
        """The clock that `clock=ARGUMENT` stands for: a field or column, or a resolution after an @, or both."""
        of, at, step = argument.partition("@")
        if not at and reading_of(of) is not None:
            of, step = "", of
        return cls(of.strip() or None, float(step) if step or at else None)

    def see(self, run: Run) -> Frozen:
        value = self._of.see(run) if self._of else run.channel(STDOUT)
        if (reading := reading_of(value)) is None:
            return unreadable("not a number", value)
        return int(reading) if reading.is_integer() else freeze(reading)


def reading_of(value: Frozen) -> float | None:
    """The finite number that a value is or spells, if it is one."""
    number: Any = value
    if isinstance(value, tuple):
        number = thaw(value) if shape_of(value) in ("float", "ndarray", "same") else None
        number = number.item() if getattr(number, "size", 0) == 1 else number
    if not isinstance(number, int | float | str | bytes):
        return None
    try:
        reading = float(number)
    except (ValueError, OverflowError):
        return None
    return reading if math.fabs(reading) < LARGEST_READING else None


def clock_among(observers: Mapping[str, object]) -> tuple[int, Clock] | None:
    """The position of the `Clock` among a view's observers, and the clock itself."""
    found = [(at, one) for at, one in enumerate(observers.values()) if isinstance(one, Clock)]
    if len(found) > 1:
        raise LeakageError("observe= names two clocks. Keep one, and check the other apart.")
    return found[0] if found else None


def without_reading(observers: Mapping[str, object], seen: tuple[Frozen, ...]) -> tuple[Frozen, ...]:
    """What these observers saw of a run, apart from the time that a `Clock` read."""
    found = clock_among(observers)
    if found is None or reading_of(seen[at := found[0]]) is None:
        return seen
    return (*seen[:at], READING, *seen[at + 1 :])
