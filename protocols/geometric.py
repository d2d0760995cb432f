"""The truncated geometric mechanism (Ghosh, Roughgarden and Sundararajan, 2009)."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp
from random import Random

from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.parameters import faults, real, whole
from pytest_leakage.protocols.program import main


@dataclass(frozen=True)
class Geometric(Protocol):
    """The geometric mechanism. The secret is a count, and the output is that count plus noise, clamped to a range.

    Noise z has a chance in proportion to exp(-epsilon |z|).

    Args:
        epsilon: The parameter of differential privacy.
        values: The number of possible counts.
        margin: How far an answer may lie beyond the possible counts.
        fault: `"double-zero"` draws a size and a sign apart, so that 0 comes twice too often. `"redraw"` draws an
            answer again instead of clamping it. `"reused-noise"` releases a second count, always 0, with the same
            noise.

    Examples:
        >>> round(Geometric(epsilon=1, values=2).channel().row(0)["0"], 3)
        0.731
    """

    epsilon: float = real(1.0, "the differential privacy parameter", 0.001, 100)
    values: int = whole(4, "possible counts", 2, 100_000)
    margin: int = whole(0, "how far an answer may lie beyond the possible counts", 0, 100_000)
    fault: str | None = faults("double-zero", "redraw", "reused-noise")

    @property
    def secrets(self) -> range:
        return range(self.values)

    def run(self, secret: int, coins: Random) -> str:
        while True:
            size, negative = int(coins.expovariate(self.epsilon)), coins.random() < 0.5
            if negative and size == 0 and self.fault != "double-zero":
                continue
            noise = -size if negative else size
            if self._keeps(secret + noise):
                return self._release(secret, noise)

    def cases(self, secret: int) -> Iterator[tuple[str, float]]:
        # All noise from `reach` outwards is clamped alike, so the last term stands for its whole tail.
        reach, ratio = self.values + self.margin, exp(-self.epsilon)
        weights = {noise: ratio ** abs(noise) for noise in range(-reach, reach + 1)}
        weights[reach] = weights[-reach] = ratio**reach / (1 - ratio)
        if self.fault == "double-zero":
            weights[0] *= 2
        kept = {noise: weight for noise, weight in weights.items() if self._keeps(secret + noise)}
        total = sum(kept.values())
        return ((self._release(secret, noise), weight / total) for noise, weight in kept.items())

    def case_count(self) -> int:
        return 2 * (self.values + self.margin) + 1

    def _keeps(self, answer: int) -> bool:
        return self.fault != "redraw" or answer == self._clamped(answer)

    def _clamped(self, answer: int) -> int:
        return min(max(answer, -self.margin), self.values - 1 + self.margin)

    def _release(self, count: int, noise: int) -> str:
        answer = str(self._clamped(count + noise))
        return f"{answer} {self._clamped(noise)}" if self.fault == "reused-noise" else answer


if __name__ == "__main__":
    main(Geometric)
