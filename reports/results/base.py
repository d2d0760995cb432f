"""What every result has, whatever was checked."""

from enum import StrEnum
from typing import Self

import msgspec


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"


class Record(msgspec.Struct, frozen=True):
    """Plain data: built-in types only, never numpy scalars, NaN or infinity."""


class CheckResult(Record, frozen=True, kw_only=True):
    id: str = ""
    kind: str
    verdict: Verdict
    reason: str
    """One plain sentence that explains the verdict."""
    bound: float | None
    claim: str = ""
    """What the check is meant to show, in the user's words."""
    seed: int | None = None
    seconds: float = 0.0
    rerun: str = ""
    """The command line that runs this check again."""

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASS

    def stored(self) -> Self:
        """This result without the parts that are too large, or too private, to travel in a report."""
        return self

    def __bool__(self) -> bool:
        # `assert measure_leakage(...)` must not pass merely because a result came back.
        return self.passed
