"""Randomized response (Warner, 1965)."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.parameters import faults, real, whole
from pytest_leakage.protocols.program import main


@dataclass(frozen=True)
class RandomizedResponse(Protocol):
    """Randomized response. The secret is the true answer, and the output is that answer or one of the others.

    Args:
        truth: The chance of telling the truth.
        values: The number of possible answers.
        fault: Both faults let the lie equal the truth. `"uniform-lie"` draws it from all the answers. `"coin-lie"`
            tosses the same biased coin again, where heads gives the last answer and tails any other.

    Examples:
        >>> RandomizedResponse(truth=0.75).channel().row(0)
        {'0': 0.75, '1': 0.25}
    """

    truth: float = real(0.75, "chance of telling the truth")
    values: int = whole(2, "possible answers", 2, 100_000)
    fault: str | None = faults("uniform-lie", "coin-lie")

    @property
    def secrets(self) -> range:
        return range(self.values)

    def run(self, secret: int, coins: Random) -> str:
        if coins.random() < self.truth:
            return str(secret)
        last = self.values - 1
        if self.fault == "uniform-lie":
            return str(coins.randrange(self.values))
        if self.fault == "coin-lie":
            return str(last if coins.random() < self.truth else coins.randrange(last))
        return str((secret + 1 + coins.randrange(last)) % self.values)

    def cases(self, secret: int) -> Iterator[tuple[str, float]]:
        yield str(secret), self.truth
        last = self.values - 1
        for answer in self.secrets:
            if self.fault == "uniform-lie":
                share = 1 / self.values
            elif self.fault == "coin-lie":
                share = self.truth if answer == last else (1 - self.truth) / last
            else:
                share = (answer != secret) / last
            yield str(answer), (1 - self.truth) * share

    def case_count(self) -> int:
        return self.values + 1


if __name__ == "__main__":
    main(RandomizedResponse)
