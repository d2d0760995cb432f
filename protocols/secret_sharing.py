"""Threshold secret sharing (Shamir, 1979)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import isqrt, prod
from random import Random

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.parameters import faults, whole
from pytest_leakage.protocols.program import main


@dataclass(frozen=True)
class SecretSharing(Protocol):
    """Shamir's secret sharing. The secret is a number below the prime, and the output is the shares that are seen.

    Share x is the value at x of a random polynomial whose constant term is the secret.

    Args:
        prime: The size of the field.
        threshold: The number of shares that it takes to recover the secret.
        seen: The number of shares that the observer holds.
        fault: `"nonzero-coefficients"` never draws 0, `"modulo-bias"` draws a byte modulo the prime, `"low-degree"`
            draws one coefficient too few, and `"share-at-zero"` numbers the shares from 0.

    Examples:
        >>> SecretSharing(fault="share-at-zero").channel().row(3)
        {'3': 1.0}
    """

    prime: int = whole(5, "the size of the field", 3, 251)
    threshold: int = whole(2, "shares that it takes to recover the secret", 2, 250)
    seen: int = whole(1, "shares that the observer holds", 1, 250)
    fault: str | None = faults("nonzero-coefficients", "modulo-bias", "low-degree", "share-at-zero")

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(self.prime % factor == 0 for factor in range(2, isqrt(self.prime) + 1)):
            raise LeakageError(f"prime must be a prime number, not {self.prime}.")
        if max(self.seen, self.threshold) >= self.prime:
            raise LeakageError(f"seen and threshold must be below the prime: there are {self.prime - 1} shares.")

    @property
    def secrets(self) -> range:
        return range(self.prime)

    @cached_property
    def _degree(self) -> int:
        return self.threshold - 1 - (self.fault == "low-degree")

    @cached_property
    def _draws(self) -> Sequence[int]:
        """The equally likely draws of one coefficient."""
        if self.fault == "modulo-bias":
            return [byte % self.prime for byte in range(256)]
        return range(self.fault == "nonzero-coefficients", self.prime)

    def run(self, secret: int, coins: Random) -> str:
        return self._shares(secret, [coins.choice(self._draws) for _ in range(self._degree)])

    def cases(self, secret: int) -> Iterator[tuple[str, float]]:
        chance = {value: ways / len(self._draws) for value, ways in Counter(self._draws).items()}
        for coefficients in product(chance, repeat=self._degree):
            yield self._shares(secret, coefficients), prod(map(chance.__getitem__, coefficients))

    def case_count(self) -> int:
        return int(self.prime**self._degree)

    def _shares(self, secret: int, coefficients: Sequence[int]) -> str:
        first, shares = int(self.fault != "share-at-zero"), []
        for x in range(first, first + self.seen):
            value = 0
            for coefficient in coefficients:
                value = (value + coefficient) * x % self.prime
            shares.append(str((value + secret) % self.prime))
        return " ".join(shares)


if __name__ == "__main__":
    main(SecretSharing)
