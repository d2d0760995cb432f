"""Turning the `observe=` argument into the list of things that are seen of each run."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.frozen import Frozen, freeze
from pytest_leakage.harness.observers.ready import (
    ExitStatus,
    FilesWritten,
    JsonField,
    Length,
    Mask,
    Number,
    Observer,
    ReturnValue,
    Stream,
    Time,
)
from pytest_leakage.harness.targets.run import Ending, Run

One = str | Time | Callable[[Any], Any]
Observe = One | Iterable[One] | Mapping[str, One] | None

SECONDS = {"": 1, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}


def _seconds(text: str) -> float:
    number, unit = re.findall(r"^(.*?)\s*([mnuµ]?s)?$", text)[0]
    return float(f"{float(number) * SECONDS[unit]:.12g}")


NAMED: dict[str, Callable[[str], Observer | Time]] = {
    "stdout": lambda _: Stream("stdout"),
    "stderr": lambda _: Stream("stderr"),
    "exit": lambda _: ExitStatus(),
    "length": lambda stream: Length(stream or "stdout"),
    "time": lambda resolution: Time(_seconds(resolution) if resolution else None),
    "files": lambda pattern: FilesWritten(pattern or "*"),
    "number": lambda resolution: Number(float(resolution)),
    "json": JsonField,
    "mask": lambda pattern: Mask(*filter(None, [pattern])),
}


class View:
    """The joint observation: every observer's value, for the same run."""

    def __init__(self, observe: Observe, *, program: bool) -> None:
        self.program = program
        self.time: Time | None = None
        self.observers: dict[str, Callable[[Any], Any]] = {}
        default: Observe = ("stdout", "stderr", "exit") if program else ReturnValue()
        listed = list(_listed(default if observe is None else observe))
        names = [one if isinstance(one, str) else getattr(one, "spelled", None) for _, one in listed]
        self.spelled = [] if observe is None else list(map(str, names)) if all(names) else None
        """The same view as names, if it can be given that way. Empty for the default."""
        for name, one in listed:
            self._add(name, _from_name(one) if isinstance(one, str) else one)
        if not self.observers and not self.time:
            raise LeakageError("observe= is empty, so nothing could ever leak. Name what the observer sees.")
        if not program and not self.time and not self.looks_at("stdout"):
            raise LeakageError(
                "this observer sees nothing of what a function returns. Leave out observe=, or give a function."
            )
        if program and any(isinstance(one, Mask) for one in self.observers.values()):
            for rest in (Stream("stdout"), Stream("stderr"), ExitStatus()):
                if not self.looks_at(rest.source, functions=False):
                    self._add(None, rest)
        self.pure = all(isinstance(one, Observer) for one in self.observers.values())
        """False if a user's function is among the observers: it may read more than the outcome."""

    def _add(self, name: str | None, one: Time | Callable[[Any], Any]) -> None:
        if isinstance(one, Time):
            if self.time:
                raise LeakageError("observe= names time twice. Keep one.")
            self.time = one
            return
        if isinstance(one, type) and issubclass(one, Observer | Time):
            raise LeakageError(f"observe= takes {one.__name__}(...), not the class itself.")
        if not callable(one):
            raise LeakageError(f"observe= takes functions and names, not a {type(one).__name__}.")
        name = name or (one.name if isinstance(one, Observer) else getattr(one, "__name__", "<lambda>"))
        name = "observer" if name == "<lambda>" else name
        self.observers[f"{name} {len(self.observers) + 1}" if name in self.observers else name] = one

    def looks_at(self, source: str, *, functions: bool = True) -> bool:
        """Whether it does; a user's function may look at anything."""
        return any(one.source == source if isinstance(one, Observer) else functions for one in self.observers.values())

    def see(self, outcome: Any) -> tuple[Frozen, ...]:
        if type(outcome) is Run and outcome.ending is Ending.RAISED:
            return (b"raised " + outcome.stderr,) * len(self.observers)
        try:
            return tuple([freeze(one(outcome)) for one in self.observers.values()])
        except LeakageError:
            raise
        except Exception as error:
            run = f"a run with {outcome.summary()}" if isinstance(outcome, Run) else f"a {type(outcome).__name__}"
            raise LeakageError(
                f"the observer raised {type(error).__name__}: {error}, on {run}. No run may be left out, so it "
                "must return something for every run."
            ) from error

    def unobserved(self) -> tuple[str, ...]:
        parts = ["stdout", "stderr", "exit status"] if self.program else []
        missing = [part for part in parts if not self.looks_at(part)]
        if not self.program and not self.observers:
            missing.append("return value")
        missing += [one.hidden for one in self.observers.values() if isinstance(one, Mask)]
        if not self.pure:
            missing.append("whatever the observer function leaves out")
        return (*missing, *([] if self.time else ["time"]))


def _listed(observe: Observe) -> Iterator[tuple[str | None, One]]:
    if isinstance(observe, Mapping):
        yield from ((str(name), one) for name, one in observe.items())
        return
    for one in observe if isinstance(observe, Iterable) and not isinstance(observe, str) else [observe]:
        if isinstance(one, str):
            # A regular expression may hold commas, so a mask takes the rest of the text.
            yield from ((None, name.lstrip()) for name in re.findall(r"\s*mask=.*|[^,]+", one, re.DOTALL))
        else:
            yield None, one  # type: ignore[misc]


def _from_name(text: str) -> Observer | Time:
    name, _, argument = text.partition("=")
    name = name.strip().lower()
    if name not in NAMED:
        near = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, NAMED, 1))
        raise LeakageError(f"there is no observer named {name!r}.{near} The names are {', '.join(NAMED)}.")
    try:
        return NAMED[name](argument)
    except LeakageError:
        raise
    except ValueError:
        raise LeakageError(f"cannot read {text!r}. Give a resolution, as in time=1ms or number=0.5.") from None
