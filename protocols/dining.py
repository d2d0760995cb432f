"""Dining cryptographers (Chaum, 1988)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from random import Random

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.parameters import real, whole
from pytest_leakage.protocols.program import main


@dataclass(frozen=True)
class Dining(Protocol):
    """Dining cryptographers. The secret is the payer, and the output is what each diner announces, as in `010`.

    Coin i lies between diners i and i + 1. Each diner announces 1 if the two coins beside them differ, and the payer
    says the opposite.

    Args:
        diners: How many sit at the table.
        heads: The chance of heads, for all coins or for each.
        colluders: Diners who show the observer their coins, which follow the announcements, as in `0100 HT`. They
            never pay, so they are not among the secrets.

    Examples:
        >>> Dining(heads=1).channel().row(0)
        {'100': 1.0}
    """

    diners: int = whole(3, "how many sit at the table", 2, 1000)
    heads: float | tuple[float, ...] = real(0.5, "chance of heads, for all coins or for each", count="either")
    colluders: tuple[int, ...] = whole((), "diners who show the observer their coins", 0, 999, "several")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self._biases) != self.diners:
            raise LeakageError(f"heads must be one number, or one for each of the {self.diners} coins.")
        if any(colluder >= self.diners for colluder in self.colluders):
            raise LeakageError(f"colluders must be diners from 0 to {self.diners - 1}, not {self.colluders}.")
        if len(self.secrets) < 2:
            raise LeakageError("colluders must leave at least two diners who could have paid.")

    @cached_property
    def secrets(self) -> Sequence[int]:
        everyone = range(self.diners)
        return tuple(d for d in everyone if d not in self.colluders) if self.colluders else everyone

    @cached_property
    def _biases(self) -> tuple[float, ...]:
        return self.heads if isinstance(self.heads, tuple) else (self.heads,) * self.diners

    @cached_property
    def _shown_coins(self) -> list[int]:
        return sorted({(diner - side) % self.diners for diner in self.colluders for side in (0, 1)})

    def run(self, secret: int, coins: Random) -> str:
        toss = coins.random
        return self._announce(secret, [toss() < bias for bias in self._biases])

    def cases(self, secret: int) -> Iterator[tuple[str, float]]:
        tosses = product((False, True), repeat=self.diners)
        odds = product(*((1 - bias, bias) for bias in self._biases))
        for heads, chances in zip(tosses, odds, strict=True):
            yield self._announce(secret, heads), prod(chances)

    def case_count(self) -> int:
        return 1 << self.diners

    def _announce(self, payer: int, heads: Sequence[bool]) -> str:
        said, left = "", heads[-1]
        for diner, right in enumerate(heads):
            said += "1" if (left != right) != (diner == payer) else "0"
            left = right
        if self.colluders:
            said += " " + "".join(["H" if heads[coin] else "T" for coin in self._shown_coins])
        return said


if __name__ == "__main__":
    main(Dining)
