"""What every reference mechanism offers: batches of runs, its neighbouring inputs, and its true ε."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols.parameters import RULE, real

Array = NDArray[Any]
Pairs = list[tuple[Any, Any]]


@dataclass(frozen=True, kw_only=True)
class Mechanism(ABC):
    """A mechanism that is said to be ε-differentially private. It is for measurement, and not for real data.

    Call it with an input for one run, or with an input and a number for a batch, as `Batched` does.

    Attributes:
        epsilon: The ε that it is said to keep.
        step: Real outputs are rounded to a multiple of this, so that their low bits do not give the input away. It is
            2⁻²⁰ by default, and 0 keeps every bit.
        seed: It makes the runs repeatable in one process. Without it, every call is seeded by the operating system.
    """

    epsilon: float = real(0.1, "the ε that it is said to keep", 0.001, 20)
    step: float = real(2.0**-20, "real outputs are rounded to a multiple of this", 0, 1e6)
    seed: int | None = None

    def __post_init__(self) -> None:
        for parameter in fields(self):
            if RULE in parameter.metadata:
                value = parameter.metadata[RULE].checked(parameter.name, getattr(self, parameter.name))
                object.__setattr__(self, parameter.name, value)

    @property
    @abstractmethod
    def pairs(self) -> Pairs:
        """The neighbouring inputs to audit it on."""

    @property
    def true_epsilon(self) -> float | None:
        """The least ε that holds on `pairs` with exact real numbers, or None if no closed form is known."""
        return None

    @property
    def sound(self) -> bool:
        """Whether it keeps `epsilon` on `pairs`, with exact real numbers."""
        return self.true_epsilon is not None and self.true_epsilon <= self.epsilon

    @abstractmethod
    def draw(self, data: Array, runs: int, coins: np.random.Generator) -> Array:
        """The outputs of so many runs, along the first axis."""

    def __call__(self, data: Any, runs: int | None = None) -> Any:
        """The output of one run on `data`, or an array with the outputs of `runs` runs."""
        try:
            numbers = np.asarray(data, dtype=float)
        except (TypeError, ValueError):
            numbers = None
        example = self.pairs[0][0]
        if numbers is None or numbers.ndim != np.ndim(example):
            raise LeakageError(f"{type(self).__name__} takes an input like {example!r}, not {data!r}.")
        coins = np.random.default_rng() if self.seed is None else self._seeded_coins
        outputs = self.draw(numbers, 1 if runs is None else runs, coins)
        if self.step and outputs.dtype.kind == "f":
            outputs = np.rint(outputs / self.step) * self.step + 0.0  # Adding 0.0 turns -0.0 into 0.0.
        return outputs[0].tolist() if runs is None else outputs

    @cached_property
    def _seeded_coins(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


def one_changed(length: int) -> Pairs:
    """Lists of ones, against those whose first entry is one less or one more."""
    ones = (1,) * length
    return [(ones, (first, *ones[1:])) for first in (0, 2)]


def all_changed(length: int) -> Pairs:
    """Lists whose entries may each differ by one, in the patterns of Ding and others (2018)."""
    half, rest = length // 2, length - length // 2
    others = [
        (2,) + (0,) * (length - 1),
        (0,) + (2,) * (length - 1),
        (2,) * length,
        (0,) * length,
        (2,) * half + (0,) * rest,
    ]
    crossed = ((1,) * half + (0,) * rest, (0,) * half + (1,) * rest)
    return [*one_changed(length), *(((1,) * length, other) for other in others), crossed]
