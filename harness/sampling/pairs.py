"""The pairs of neighbouring inputs of a differential-privacy check, and rounds that run one pair at a time."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, Self, TypeGuard

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.sampling.fingerprints import fingerprint
from pytest_leakage.harness.sampling.schedule import Plan
from pytest_leakage.harness.sampling.secrets import AnyOf, Secrets, listed
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.reports.text.escaping import printable

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

MAX_PAIRS = 1000
LABEL_CHARACTERS = 200
LEAST_REPEATS = 4
"""So many equal records in a row are written as a product."""
SIDES = ("first", "second")
EXAMPLE = "as in neighbours=[(0, 1), (1, 2)]"


class Pairs:
    """The distinct inputs, and the pairs of their numbers.

    Attributes:
        inputs: each input once, with its label.
        numbers: each pair once, whichever way round it was given.
    """

    def __init__(self, inputs: Secrets, numbers: Sequence[tuple[int, int]]) -> None:
        if inputs.drawn:
            raise LeakageError("differential privacy speaks of single inputs, so neighbours cannot be an AnyOf.")
        self.inputs = inputs
        distinct: dict[frozenset[int], tuple[int, int]] = {}
        for pair in numbers:
            distinct.setdefault(frozenset(pair), pair)
        self.numbers = list(distinct.values())

    @classmethod
    def successive(cls, secrets: Any) -> Self:
        """Each of these secrets, in a list or a mapping from their labels, paired with the next."""
        inputs = Secrets(secrets)
        return cls(inputs, list(pairwise(range(len(inputs.values)))))

    @classmethod
    def given(cls, neighbours: Any) -> Self:
        """From a list of pairs, or a mapping from labels to pairs whose inputs must not be shown."""
        if type(neighbours) is tuple and len(neighbours) == 2 and not any(type(one) is tuple for one in neighbours):
            raise LeakageError(f"neighbours must be a list of pairs, {EXAMPLE}. Put a single pair in a list too.")
        if isinstance(neighbours, np.ndarray) and neighbours.ndim > 2:
            neighbours = list(neighbours)  # Its inputs stay arrays.
        if not isinstance(neighbours, Mapping):
            return cls.of([checked_pair(pair) for pair in listed(neighbours, "neighbours", MAX_PAIRS)])
        labels = [(f"{label} ({SIDES[0]})", f"{label} ({SIDES[1]})") for label in neighbours]
        return cls.of([checked_pair(pair) for pair in neighbours.values()], labels, hidden=True)

    @classmethod
    def of(
        cls, pairs: Sequence[tuple[Any, Any]], labels: Sequence[tuple[str, str]] | None = None, *, hidden: bool = False
    ) -> Self:
        """Without labels, inputs are shown as they are written in Python. `hidden` ones are redacted too."""
        if not pairs:
            raise LeakageError(f"there are no pairs of neighbours to compare. Give at least one, {EXAMPLE}.")
        if len(pairs) > MAX_PAIRS:
            raise LeakageError(
                f"more than {MAX_PAIRS:,} pairs of neighbours are too many to measure one by one. Take a sample, or "
                "give a Hypothesis strategy to search."
            )
        known: dict[Any, int] = {}
        named: dict[str, Any] = {}
        numbers = []
        for at, pair in enumerate(pairs):
            keys = fingerprint(pair[0]), fingerprint(pair[1])
            if keys[0] == keys[1]:
                raise LeakageError(
                    f"the two inputs of pair {at + 1} are equal, so no run could tell them apart. Neighbours must "
                    "differ, in one person's data."
                )
            for side, (key, value) in enumerate(zip(keys, pair, strict=True)):
                if known.setdefault(key, len(named)) == len(named):
                    whole = labels[at][side] if labels else spelled(value)
                    place = f" ({SIDES[side]} of pair {at + 1})" * (len(whole) > LABEL_CHARACTERS)
                    label = printable(whole, LABEL_CHARACTERS) + place
                    named[f"{label} (#{len(named) + 1})" if label in named else label] = value
            numbers.append((known[keys[0]], known[keys[1]]))
        inputs = Secrets(named if hidden or any(isinstance(v, AnyOf) for v in named.values()) else list(named.values()))
        inputs.labels = list(named)
        return cls(inputs, numbers)

    def alone(self, pair: int) -> Secrets:
        """The two inputs of one pair."""
        return Secrets([self.inputs.values[number] for number in self.numbers[pair]])


def checked_pair(pair: Any) -> tuple[Any, Any]:
    """The two inputs, if that is what this is."""
    if isinstance(pair, str | bytes) or not isinstance(pair, Sequence | np.ndarray) or len(pair) != 2:
        found = f"has {len(pair)} items" if isinstance(pair, list | tuple) else f"is a single {type(pair).__name__}"
        raise LeakageError(f"each of the neighbours must be a pair of inputs, {EXAMPLE}, and one {found}.")
    if any(isinstance(value, Iterator) for value in pair):
        raise LeakageError("an input is an iterator, which the first run would use up. Make it a list.")
    return pair[0], pair[1]


def is_strategy(value: object) -> "TypeGuard[SearchStrategy[Any]]":
    """Whether it is a Hypothesis strategy. Hypothesis is slow to import, and whoever has a strategy has done so."""
    strategies = sys.modules.get("hypothesis.strategies")
    return strategies is not None and isinstance(value, strategies.SearchStrategy)


def spelled(value: Any) -> str:
    """An input as it is written in Python, with a stretch of equal records as a product, such as [5] * 2982."""
    if isinstance(value, np.ndarray):
        return f"array({spelled(value.tolist())})"
    if type(value) is not list:
        return repr(value.item() if isinstance(value, np.generic) else value)
    terms: list[list[str] | str] = []
    for text, equal in groupby(map(spelled, value)):
        if (count := sum(1 for _ in equal)) >= LEAST_REPEATS:
            terms.append(f"[{text}] * {count}")
        elif terms and isinstance(terms[-1], list):
            terms[-1] += [text] * count
        else:
            terms.append([text] * count)
    return " + ".join(term if isinstance(term, str) else f"[{', '.join(term)}]" for term in terms) or "[]"


class PairSchedule:
    """Hands out rounds that each run the two inputs of a pair, in a fresh random order.

    Attributes:
        pair: the number of the pair that is wanted now.
        rounds: how many rounds of it are wanted.
    """

    def __init__(self, target: Target, pairs: Pairs, seed: int) -> None:
        self.pair, self.rounds = 0, 1
        self._target, self._pairs = target, pairs
        self._orders = np.random.default_rng([seed, 2])
        self._requests = np.fromiter((target.prepare((value,)) for value in pairs.inputs.values), object)

    def draw(self, runs: int) -> Plan:
        """So many runs, which must be an even number."""
        first = (self._orders.random(runs // 2) < 0.5).astype(np.int8)
        secret = np.array(self._pairs.numbers[self.pair], np.int16)[np.column_stack([first, 1 - first]).ravel()]
        if not self._target.varies():
            return Plan(secret, None, self._requests[secret].tolist())
        return Plan(secret, None, [self._target.prepare((self._pairs.inputs.values[at],)) for at in secret.tolist()])
