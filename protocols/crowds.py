"""Crowds (Reiter and Rubin, 1998)."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations_with_replacement
from math import comb, factorial, prod
from random import Random

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.parameters import real, whole
from pytest_leakage.protocols.program import main

# Paths are built until one meets a corrupt node, which below this share would take too long.
MIN_CORRUPT_SHARE = 1e-6


@dataclass(frozen=True)
class Crowds(Protocol):
    """Crowds. The secret is the sender, and the output is the node that passed the message to the first corrupt one.

    The sender passes the message to a random node, perhaps itself. Each honest node forwards it in the same way, or
    delivers it. Only paths that meet a corrupt node count.

    Args:
        honest: The number of honest nodes.
        corrupt: The number of corrupt nodes.
        forward: The chance that an honest node forwards the message instead of delivering it.
        paths: How many paths of one sender the corrupt nodes see. The output lists them in ascending order.
        weights: Each node's relative chance of being chosen as a forwarder, honest nodes first.

    Examples:
        >>> round(Crowds(honest=10, corrupt=2, forward=0.8).channel().row(3)["3"], 4)
        0.4
    """

    honest: int = whole(10, "honest nodes, numbered from 0", 2, 100_000)
    corrupt: int = whole(2, "corrupt nodes, numbered after the honest ones", 1, 100_000)
    forward: float = real(0.8, "chance that an honest node forwards instead of delivering")
    paths: int = whole(1, "how many rebuilt paths of one sender the corrupt nodes see", 1, 100)
    weights: tuple[float, ...] = real((), "how often each node is chosen as forwarder", 0, 1e9, "several")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.weights:
            return
        if len(self.weights) != (nodes := self.honest + self.corrupt):
            raise LeakageError(f"weights must give one number for each of the {nodes} nodes, honest first.")
        if sum(self.weights[self.honest :]) <= MIN_CORRUPT_SHARE * sum(self.weights):
            raise LeakageError(f"weights must give the corrupt nodes over {MIN_CORRUPT_SHARE:g} of the total.")

    @cached_property
    def secrets(self) -> range:
        return range(self.honest)

    @cached_property
    def _shares(self) -> list[float]:
        """The chance that each honest node is the next one."""
        weights = self.weights or (1.0,) * (self.honest + self.corrupt)
        total = sum(weights)
        return [weight / total for weight in weights[: self.honest]]

    @cached_property
    def _ladder(self) -> list[float]:
        """A uniform draw picks the first honest node whose rung is above it, or else a corrupt node."""
        return list(accumulate(self._shares))

    def run(self, secret: int, coins: Random) -> str:
        if self.paths == 1:
            return str(self._predecessor(secret, coins))
        return " ".join(map(str, sorted([self._predecessor(secret, coins) for _ in range(self.paths)])))

    def _predecessor(self, sender: int, coins: Random) -> int:
        draw, forward, honest_share = coins.random, self.forward, self._ladder[-1]
        holder = None  # The draw that picked the node with the message; None while the sender has it.
        while (chosen := draw()) < honest_share:
            # A message that is delivered unseen does not count, so the sender starts a new path.
            holder = chosen if draw() < forward else None
        return sender if holder is None else bisect(self._ladder, holder)

    def cases(self, secret: int) -> Iterator[tuple[str, float]]:
        # Given that it is seen, a path has j forwarders with chance (1 - r) r^j, r = forward * honest share.
        once = [self.forward * share for share in self._shares]
        once[secret] += max(0.0, 1 - sum(once))
        if self.paths == 1:
            yield from zip(map(str, self.secrets), once, strict=True)
            return
        for seen in combinations_with_replacement(self.secrets, self.paths):
            orders = factorial(self.paths) // prod(map(factorial, Counter(seen).values()))
            yield " ".join(map(str, seen)), orders * prod(once[node] for node in seen)

    def case_count(self) -> int:
        return comb(self.honest + self.paths - 1, self.paths)


if __name__ == "__main__":
    main(Crowds)
