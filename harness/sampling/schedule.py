"""Rounds: each runs every secret once, in a fresh random order, so that drift cannot line up with a secret."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.sampling.copies import fresh_copy
from pytest_leakage.harness.sampling.secrets import AnyOf, RandomBytes, Secrets
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.harness.values import Frozen, freeze
from pytest_leakage.reports.text.escaping import printable

REMEMBERED_DRAWS = 50_000
TIMED_CHUNK_RUNS = 2048
"""Timed runs are drawn at most so many at a time, as each has its own copy of its secret."""


class Plan(NamedTuple):
    """For each of some runs: the number of its secret, what the observer knows, and the request."""

    secret: Ints
    public: list[Frozen] | None
    requests: list[Any]


class Schedule:
    """What it hands out depends on the seed alone, and not on how many rounds are asked for at a time."""

    def __init__(
        self, target: Target, secrets: Secrets, public: Any, seed: int | list[int], *, alike: bool = False
    ) -> None:
        """With `alike`, requests are fit to be timed: nothing but their contents tells one secret's from another's."""
        self._alike = alike
        self.secrets = secrets
        self.has_public = public is not None
        self._target = target
        self._orders, self._draws = np.random.default_rng(seed).spawn(2)
        self._drawn = 0
        self._public_labels = public if isinstance(public, Mapping) else None
        self._public = public if public is None or isinstance(public, AnyOf) else AnyOf(public)
        for label, value in (self._public_labels or {}).items():
            secrets.redactor.add(value, printable(str(label)))
        self._requests = np.empty(len(secrets.values), dtype=object)
        shared = self._draw_public()[1:]
        for index in range(len(secrets.values)):
            self._requests[index] = target.prepare((self._draw_secret(index), *shared))
        if not secrets.drawn:
            sent = list(map(target.sent, self._requests))
            if len(set(sent)) == 1:
                raise LeakageError("the secret never reaches the program: every secret gives it the same input.")
            secrets.require_distinct(sent, "give the program the same input")
        if self.has_public and not target.takes_public():
            raise LeakageError("the public input never reaches the program. Put {public} in the command.")

    def draw(self, runs: int) -> Plan:
        """Only the last round of a check may be cut short."""
        count = len(self._requests)
        keys = self._orders.random((-(-runs // count), count))
        secret = keys.argsort(axis=1).ravel()[:runs].astype(np.int16)
        if not (self.has_public or self.secrets.drawn or self._alike or self._target.varies()):
            return Plan(secret, None, self._requests[secret].tolist())
        public: list[Frozen] = []
        inputs = []
        for index in secret.tolist():
            drawn = self._draw_public()
            public += drawn[:1]
            inputs.append((self._draw_secret(index), *drawn[1:]))
        # A fixed secret would stay in the cache, at one address, while drawn ones lie wherever they were made. So all
        # are drawn first, and then copied in the order of their runs. The originals live on, and leave no holes.
        copies = list(map(fresh_copy, inputs)) if self._alike else inputs
        return Plan(secret, public if self.has_public else None, list(map(self._target.prepare, copies)))

    def _draw_public(self) -> tuple[Any, ...]:
        """What the observer knows, and the value itself; or nothing."""
        if self._public is None:
            return ()
        drawn = self._public.draw(self._draws)
        return freeze(drawn), (drawn if self._public_labels is None else self._public_labels[drawn])

    def _draw_secret(self, index: int) -> Any:
        value = self.secrets.values[index]
        if isinstance(value, RandomBytes):
            return value.draw(self._draws)
        if isinstance(value, AnyOf):
            value = value.draw(self._draws)
            self._drawn += 1
            if self._drawn <= REMEMBERED_DRAWS:
                self.secrets.note_drawn(index, value)
        return value
