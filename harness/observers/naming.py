"""Reading the `observe=` argument, in which observers may be given by name."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer
from pytest_leakage.harness.observers.channels import FilesWritten, Length, Time, Whole
from pytest_leakage.harness.observers.clock import Clock
from pytest_leakage.harness.observers.mask import ANY_LENGTH, Mask
from pytest_leakage.harness.observers.parts import JsonField, Number
from pytest_leakage.harness.option_kinds import seconds
from pytest_leakage.harness.options import suggestion
from pytest_leakage.harness.targets.run import EXIT, HTTP, STDERR, STDOUT, TRAFFIC, Run
from pytest_leakage.harness.values import Frozen

One = str | Time | Callable[[Any], Any]
Observe = One | Iterable[One] | Mapping[str, One] | None

ONE_NAME = r"\s*mask(?::[\w:-]+)?=.*?(?=,\s*mask:[\w:-]+=|\Z)|[^,]+"
"""A regular expression may hold commas, so a mask takes the rest of the text, up to one that names its stream."""


class ServicePart(Whole):
    """One channel of a response or of traffic. Of any other run it would see nothing, and so pass anything."""

    def see(self, run: Run) -> Frozen:
        if (seen := run.channel(self.channel)) is None:
            raise LeakageError(f"this target's runs have no {self.channel} to observe. Leave out observe=.")
        return seen


NAMED: dict[str, Callable[[str], Observer | Time]] = {
    "stdout": lambda _: Whole(STDOUT),
    "stderr": lambda _: Whole(STDERR),
    "exit": lambda _: Whole(EXIT),
    **{name: partial(lambda name, _: ServicePart(name), name) for name in (*HTTP, TRAFFIC)},
    "length": lambda stream: Length(stream or STDOUT),
    "time": lambda resolution: Time(seconds(resolution) if resolution else None),
    "clock": Clock.named,
    "files": lambda pattern: FilesWritten(pattern or "*"),
    "number": lambda resolution: Number(float(resolution)),
    "json": JsonField,
    "mask": lambda pattern: Mask(*filter(None, [pattern])),
}


def listed(observe: Observe) -> Iterator[tuple[str | None, One]]:
    """Each observer, with the label that a mapping gave it."""
    if isinstance(observe, Mapping):
        yield from ((str(label), one) for label, one in observe.items())
        return
    for one in observe if isinstance(observe, Iterable) and not isinstance(observe, str) else [observe]:
        if isinstance(one, str):
            yield from ((None, name.lstrip()) for name in re.findall(ONE_NAME, one, re.DOTALL))
        else:
            yield None, one  # type: ignore[misc]


def resolved(one: One) -> Time | Callable[[Any], Any]:
    """The observer itself, or the one that a name stands for."""
    if isinstance(one, type) and issubclass(one, Observer | Time):
        raise LeakageError(f"observe= takes {one.__name__}(...), not the class itself.")
    if isinstance(one, Time) or callable(one):
        return one
    if not isinstance(one, str):
        raise LeakageError(f"observe= takes functions and names, not a {type(one).__name__}.")
    name, _, argument = one.partition("=")
    name = name.strip().lower()
    if name.startswith("mask:"):
        _, stream, *length = name.split(":")
        if length not in ([], [ANY_LENGTH]) or not argument:
            raise LeakageError(f"cannot read {one!r}. Write mask:STREAM=REGEX, or mask:STREAM:{ANY_LENGTH}=REGEX.")
        return Mask(argument, stream=stream, keep_length=not length)
    if name not in NAMED:
        raise LeakageError(
            f"there is no observer named {name!r}.{suggestion(name, NAMED)} The names are {', '.join(NAMED)}."
        )
    try:
        return NAMED[name](argument)
    except LeakageError:
        raise
    except ValueError:
        raise LeakageError(f"cannot read {one!r}. Give a resolution, as in time=1ms or number=0.5.") from None
