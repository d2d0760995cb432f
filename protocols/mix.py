"""A threshold mix (Chaum, 1981)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random

from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.parameters import faults, whole
from pytest_leakage.protocols.program import main


@dataclass(frozen=True)
class ThresholdMix(Protocol):
    """A threshold mix. The secret is the slot in which one message arrives, and the output is where it leaves.

    A full batch is shuffled by swapping each slot with itself or a later one.

    Args:
        threshold: The number of messages in a batch.
        fault: `"naive-shuffle"` draws each partner from the whole batch, `"never-stays"` draws it from later slots
            only, and `"no-shuffle"` lets the messages leave in the order in which they came.

    Examples:
        >>> ThresholdMix(threshold=2).channel().row(0)
        {'0': 0.5, '1': 0.5}
    """

    threshold: int = whole(4, "messages in a batch", 2, 100_000)
    fault: str | None = faults("naive-shuffle", "never-stays", "no-shuffle")

    @property
    def secrets(self) -> range:
        return range(self.threshold)

    @cached_property
    def _swaps(self) -> list[tuple[int, range]]:
        """Each slot in turn, with the slots that its partner is drawn from."""
        slots = self.secrets
        if self.fault == "no-shuffle":
            return []
        if self.fault == "naive-shuffle":
            return [(slot, slots) for slot in slots]
        return [(slot, slots[slot + (self.fault == "never-stays") :]) for slot in slots[:-1]]

    def run(self, secret: int, coins: Random) -> str:
        batch = list(self.secrets)
        for slot, partners in self._swaps:
            partner = coins.choice(partners)
            batch[slot], batch[partner] = batch[partner], batch[slot]
        return str(batch.index(secret))

    def cases(self, secret: int) -> Iterator[tuple[str, float]]:
        where = [float(slot == secret) for slot in self.secrets]
        for slot, partners in self._swaps:
            leaving, where[slot] = where[slot] / len(partners), 0.0
            for partner in partners:
                arriving = 0.0 if partner == slot else where[partner] / len(partners)
                where[partner] += leaving - arriving
                where[slot] += arriving
        return zip(map(str, self.secrets), where, strict=True)

    def case_count(self) -> int:
        return self.threshold**2


if __name__ == "__main__":
    main(ThresholdMix)
