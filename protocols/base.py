"""What every reference protocol offers: a Python callable, a program and an exact channel."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from random import Random
from typing import TYPE_CHECKING

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols.parameters import RULE

if TYPE_CHECKING:
    from pytest_leakage.protocols.channel import Channel

MAX_CASES = 5_000_000
"""The most cases, over all secrets, that an exact channel is summed from."""

# Not the global generator, which a test suite may seed. Forked workers must not share coins either.
_coins = Random()
os.register_at_fork(after_in_child=_coins.seed)


@dataclass(frozen=True)
class Protocol(ABC):
    """The base class of a protocol, which declares its parameters, carries out one run, and lists the odds.

    The range checks, the command line, `argv` and `channel()` follow from that. Write `run` and `cases` independently,
    so that `assert_conformance` checks one against the other. To make it a program, end its file with
    `if __name__ == "__main__": main(Erasure)`, where `main` is from `pytest_leakage.protocols.program`.

    Examples:
        >>> from dataclasses import dataclass
        >>> from pytest_leakage.protocols.parameters import real
        >>> @dataclass(frozen=True)
        ... class Erasure(Protocol):
        ...     erase: float = real(0.9, "chance that the bit is withheld")
        ...     secrets = range(2)
        ...
        ...     def run(self, secret, coins):
        ...         return "?" if coins.random() < self.erase else str(secret)
        ...
        ...     def cases(self, secret):
        ...         return [("?", self.erase), (str(secret), 1 - self.erase)]
        ...
        ...     def case_count(self):
        ...         return 2
        >>> Erasure(erase=0.75).channel().row(1)
        {'?': 0.75, '1': 0.25}
    """

    def __post_init__(self) -> None:
        for parameter in fields(self):
            value = parameter.metadata[RULE].checked(parameter.name, getattr(self, parameter.name))
            object.__setattr__(self, parameter.name, value)

    @property
    @abstractmethod
    def secrets(self) -> Sequence[int]: ...

    @abstractmethod
    def run(self, secret: int, coins: Random) -> str:
        """Carry out the protocol once and return what the observer sees."""

    @abstractmethod
    def cases(self, secret: int) -> Iterable[tuple[str, float]]:
        """Outputs with their exact probabilities. Those of an output that comes twice add up."""

    @abstractmethod
    def case_count(self) -> int:
        """How many cases a secret has at most, so that a hopeless channel is refused at once."""

    def __call__(self, secret: int) -> str:
        if secret not in self.secrets:
            raise LeakageError(self.unknown_secret())
        return self.run(secret, _coins)

    def unknown_secret(self) -> str:
        secrets = self.secrets
        known = f"{secrets[0]} to {secrets[-1]}" if isinstance(secrets, range) else list(secrets)
        return f"the secrets of this {type(self).__name__} are the whole numbers {known}; got something else."

    def channel(self) -> "Channel":
        """The exact probability of each output for each secret.

        It is summed from at most 5 million cases, which allows 18 diners, 18 values in unary encoding or a mix of 170.
        A larger channel is refused at once, and the protocol still runs.
        """
        from pytest_leakage.protocols.channel import Channel  # numpy would slow the program's start.

        if len(self.secrets) * self.case_count() > MAX_CASES:
            raise LeakageError(
                f"the exact channel of {self} has more than {MAX_CASES:,} cases. "
                "Use smaller parameters, or measure it as a black box."
            )
        return Channel.from_cases({secret: self.cases(secret) for secret in self.secrets})

    @property
    def argv(self) -> list[str]:
        """The command that runs this protocol as a program: a secret per line in, an output per line out."""
        argv = [sys.executable, "-m", type(self).__module__]
        for parameter in fields(self):
            value = getattr(self, parameter.name)
            if value not in (None, ()):
                text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
                argv += [f"--{parameter.name}", text]
        return argv
