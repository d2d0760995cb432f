"""Unary encoding, as in basic RAPPOR (Erlingsson et al., 2014) and optimized (Wang et al., 2017)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import exp, prod
from random import Random

from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.parameters import choice, faults, real, whole
from pytest_leakage.protocols.program import main


@dataclass(frozen=True)
class UnaryEncoding(Protocol):
    """Unary encoding. The secret is a value, and the output has a noisy bit for each value, as in `0110`.

    The true bit is set with chance p, and every other with chance q.

    Args:
        epsilon: The parameter of local differential privacy.
        values: The number of possible values.
        variant: `"symmetric"` has q = 1 / (e^(ε/2) + 1) and p = 1 − q. `"optimized"` has q = 1 / (e^ε + 1) and p = ½.
        fault: `"uncleared"` sets every bit with chance q, and then the true bit with chance p without clearing it.

    Examples:
        >>> len(UnaryEncoding(values=4).channel().outputs)
        16
    """

    epsilon: float = real(0.5, "the local differential privacy parameter", 0, 100)
    values: int = whole(4, "possible values", 2, 100_000)
    variant: str = choice("how p and q follow from epsilon", "symmetric", "optimized")
    fault: str | None = faults("uncleared")

    @property
    def secrets(self) -> range:
        return range(self.values)

    @cached_property
    def _p_and_q(self) -> tuple[float, float]:
        if self.variant == "optimized":
            return 0.5, 1 / (exp(self.epsilon) + 1)
        q = 1 / (exp(self.epsilon / 2) + 1)
        return 1 - q, q

    def run(self, secret: int, coins: Random) -> str:
        (p, q), toss = self._p_and_q, coins.random
        bits = ["1" if toss() < q else "0" for _ in range(self.values)]
        if self.fault != "uncleared":
            bits[secret] = "0"
        if toss() < p:
            bits[secret] = "1"
        return "".join(bits)

    def cases(self, secret: int) -> Iterator[tuple[str, float]]:
        p, q = self._p_and_q
        set_with = [q] * self.values
        set_with[secret] = 1 - (1 - p) * (1 - q) if self.fault == "uncleared" else p
        outputs = map("".join, product("01", repeat=self.values))
        return zip(outputs, map(prod, product(*((1 - one, one) for one in set_with))), strict=True)

    def case_count(self) -> int:
        return 1 << self.values


if __name__ == "__main__":
    main(UnaryEncoding)
