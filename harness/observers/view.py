"""Putting everything that can be seen of a run into one of three states: observed, watched or ignored."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer
from pytest_leakage.harness.observers.channels import Length, Time, Whole
from pytest_leakage.harness.observers.mask import Mask, combined
from pytest_leakage.harness.observers.naming import Observe, One, listed, resolved
from pytest_leakage.harness.options import suggestion
from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.harness.targets.run import (
    CONTENTS,
    FILE_MODES,
    FILES,
    HTTP,
    LOGS,
    ORDER,
    PAUSES,
    PRINTED,
    PROCESS,
    RETURNED,
    STANDS_FOR,
    STDOUT,
    Ending,
    Run,
)
from pytest_leakage.harness.values import Frozen, freeze

TIME, MASKED, ECHO = "time", "masked", "echo"
SIDE_CHANNELS = {"printed": tuple(PRINTED.values()), "logs": (LOGS,), "files": (FILES, FILE_MODES)}
SIDE_CHANNELS |= {name: (name,) for name in (CONTENTS, ORDER, PAUSES)}
"""For each name that `ignore=` takes, the channels that it stands for."""
IGNORABLE = (TIME, *SIDE_CHANNELS, MASKED, ECHO)

NOTHING = "(?!)"
"""A pattern that never matches. Its mask keeps the default observation beside other observers."""

Ignore = str | Iterable[str] | None


class View:
    """What a check looks at.

    Attributes:
        observers: by name. Their values for one run, together, are the observation that the limits are about.
        time: the observer's clock, if time is observed.
        watched: the names of what can fail the check but need not be shown harmless.
        ignored: the names of what the user has ruled out.
        sees_all: whether every channel is observed, if only under a mask.
        learns: whether it has a `Mask()` that must learn its patterns before any run can be split.
        spelled: the same observers as names, if they can be given that way; empty for the default.
    """

    def __init__(self, observe: Observe, traits: Traits, ignore: Ignore = None) -> None:
        self.traits = traits
        self.time: Time | None = None
        self.observers: dict[str, Callable[[Any], Any]] = {}
        given = [] if observe is None else list(listed(observe))
        if observe is not None and not given:
            raise LeakageError("observe= is empty, so nothing could ever leak. Name what the observer sees.")
        self.spelled = _names([one for _, one in given])
        self._given = [(label, resolved(one)) for label, one in given]
        self._ignore = ignored_names(ignore)
        masks = [one for _, one in self._given if isinstance(one, Mask)]
        self.learns = any(mask.learns for mask in masks)
        waiting = combined(masks)
        self.masks = list(waiting.values())
        for label, one in self._given:
            if not isinstance(one, Mask) or one.learns:
                self._add(label, one)
            elif one.channel in waiting:
                self._add(label, waiting.pop(one.channel))
        self.sees_all = sees_all = observe is None or bool(masks)
        for channel in traits.channels if sees_all else ():
            if not self.looks_at(channel, functions=False):
                self._add(None, Whole(channel))
        self.has_functions = not all(isinstance(one, Observer) for one in self.observers.values())
        """Whether a user's function is among the observers: it may read more than the run."""

        takes_out = any(isinstance(one, Observer) and one.takes_out for one in self.observers.values())
        sides = [name for name, channels in SIDE_CHANNELS.items() if channels[0] in traits.side_channels]
        watchable = [TIME] * (not self.time) + (sides if sees_all else []) + [MASKED] * takes_out
        named = (*self._ignore, *[PAUSES] * (TIME in self._ignore and PAUSES in sides and PAUSES not in self._ignore))
        self.ignored = tuple(name for name in named if not (name == TIME and self.time))
        self.watched = tuple(name for name in watchable if name not in named)
        self.unwatched = tuple(name for name in sides if name not in (*watchable, *named))
        """What naming the observers has left out."""
        self.sides = tuple(name for name in self.watched if name != TIME)
        """What is watched in a run's channels, in the order of `split`."""
        self._nothing = (None,) * len(self.sides)

    def with_masks(self, learned: Sequence[Mask]) -> "View":
        """The same view, with these masks in place of the `Mask()` that learns."""
        kept = [(label, one) for label, one in self._given if not (isinstance(one, Mask) and one.learns)]
        if any(label for label, _ in kept):
            labelled = {label or "": one for label, one in kept} | {mask.name: mask for mask in learned}
            return View(labelled if learned else labelled | {STDOUT: Mask(NOTHING)}, self.traits, self._ignore)
        observers = [*(one for _, one in kept), *(learned or [Mask(NOTHING)] * bool(kept))]
        return View(observers or None, self.traits, self._ignore)

    def calling_through(self, call: Callable[[Callable[[Any], Any], Any], Any]) -> "View":
        """The same view, which hands each of the user's functions and its argument to `call`."""
        view = copy.copy(self)
        view.observers = {
            name: one if isinstance(one, Observer) else partial(call, one) for name, one in self.observers.items()
        }
        return view

    def _add(self, label: str | None, one: Time | Callable[[Any], Any]) -> None:
        if isinstance(one, Time):
            if self.time:
                raise LeakageError("observe= names time twice. Keep one.")
            self.time = one
            return
        name = label or (one.name if isinstance(one, Observer) else getattr(one, "__name__", "<lambda>"))
        name = "observer" if name == "<lambda>" else name
        self.observers[f"{name} {len(self.observers) + 1}" if name in self.observers else name] = one

    def looks_at(self, channel: str, *, functions: bool = True) -> bool:
        """Whether an observer does. A user's function may look at anything, and a return value counts as stdout."""
        same = channel, STDOUT if channel == RETURNED else STANDS_FOR.get(channel)
        return any(one.channel in same if isinstance(one, Observer) else functions for one in self.observers.values())

    def observed_channels(self) -> frozenset[str]:
        """The channels that runs must hold for the observers."""
        ready = [one for one in self.observers.values() if isinstance(one, Observer)]
        channels = {one.channel for one in ready} | (set(PROCESS) if self.has_functions else set())
        channels |= {PRINTED[one.channel] for one in ready if one.channel in PRINTED and _includes_printed(one)}
        return frozenset(channels | ({RETURNED} if ready else set()))

    def watched_channels(self) -> frozenset[str]:
        """The channels that runs must hold for the watches."""
        return frozenset(channel for name in self.sides for channel in SIDE_CHANNELS.get(name, ()))

    def split(self, run: Run) -> tuple[tuple[Frozen, ...], tuple[Frozen, ...]]:
        """What each observer sees of a run, and the value of each of `sides`, which is None where there is none."""
        seen, taken = [], []
        for one in self.observers.values():
            if run.ending is Ending.RAISED and not (isinstance(one, Mask) and one.channel == STDOUT):
                seen.append(run.channel(RETURNED))
            elif isinstance(one, Observer):
                value, rest = one.split(run)
                seen.append(value)
                taken += [rest] * one.takes_out
            else:
                seen.append(freeze(_applied(one, run)))
        if not taken and len(run[1]) == len(self.traits.channels):
            return tuple(seen), self._nothing
        sides = (taken if name == MASKED else list(map(run.channel, SIDE_CHANNELS[name])) for name in self.sides)
        return tuple(seen), tuple(map(joined, sides))

    def not_observed(self, *, processes: bool, responses: bool = False) -> tuple[str, ...]:
        """What can neither fail the check nor was ignored by name. The arguments say what a function returned."""
        missing = [channel for channel in self.traits.channels if not self.looks_at(channel)]
        if processes and not self.masks and not any(_sees_all(one, responses) for one in self.observers.values()):
            missing = [channel for channel in missing if channel != RETURNED]
            missing += [
                channel
                for channel in (HTTP if responses else PROCESS)
                if channel not in missing and not self.looks_at(channel)
            ]
        missing += [name for name in self.unwatched if self.observed_channels().isdisjoint(SIDE_CHANNELS[name])]
        if self.has_functions:
            missing.append("whatever the observer function leaves out")
        return tuple(missing)


def ignored_names(ignore: Ignore) -> tuple[str, ...]:
    """The names in `ignore=`, which may be given one by one or with commas between."""
    given = [ignore] if isinstance(ignore, str) or not isinstance(ignore, Iterable | None) else ignore or ()
    names = [name.strip().lower() for one in given for name in str(one).split(",") if name.strip()]
    for name in names:
        if name not in IGNORABLE:
            raise LeakageError(
                f"cannot ignore {name!r}.{suggestion(name, IGNORABLE)} Choose from {', '.join(IGNORABLE)}."
            )
    return tuple(name for name in IGNORABLE if name in names)


def _names(observers: Iterable[One]) -> list[str] | None:
    """The same observers as names, if each has one."""
    found: list[str] = []
    for one in observers:
        names = (
            one.names() if isinstance(one, Mask) else [one if isinstance(one, str) else getattr(one, "spelled", None)]
        )
        if not names or not all(names):
            return None
        found += map(str, names)
    return found


def _includes_printed(one: Observer) -> bool:
    return isinstance(one, Whole) or one.channel != STDOUT


def _sees_all(one: object, responses: bool) -> bool:
    """Whether it sees every part of what a function returned. Of a response, a length is that of the body."""
    if isinstance(one, Length):
        return one.channel == STDOUT and not responses
    return isinstance(one, Whole) and one.channel == RETURNED


def joined(values: list[Frozen]) -> Frozen:
    """One value for several. Texts stay one text, so that decoders can split it into words."""
    if all(value is None for value in values[1:]):
        return values[0] if values else None
    if all(isinstance(value, bytes | None) for value in values):
        return b"\n--\n".join(value if isinstance(value, bytes) else b"" for value in values)
    return "list", "tuple", *values


def _applied(function: Callable[[Any], Any], run: Run) -> Any:
    try:
        return function(run.outcome())
    except LeakageError:
        raise
    except Exception as error:
        raise LeakageError(
            f"the observer raised {type(error).__name__}: {error}, on a run that gave {run.summary()}. No run may be "
            "left out, so it must return something for every run."
        ) from error
