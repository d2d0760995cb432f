"""What every result has, whatever was checked."""

from enum import StrEnum
from typing import Self

import msgspec


class Verdict(StrEnum):
    """How a check ended. Each member equals its name in lower case.

    Attributes:
        PASS: the claim is shown to hold.
        FAIL: the claim is shown to be false.
        INCONCLUSIVE: neither is shown. This fails a test too.
        ERROR: the check could not be carried out. Only reports hold this verdict; a call raises `LeakageError`.

    >>> measure_leakage(str, [0, 1], bound=0.1).verdict == Verdict.FAIL == "fail"
    True
    """

    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"


class Record(msgspec.Struct, frozen=True):
    """Plain data: built-in types only, never numpy scalars, NaN or infinity."""


class CheckResult(Record, frozen=True, kw_only=True):
    """What the result of every check has. It is true only for a pass.

    Attributes:
        id: the test that ran the check, with a number if it ran several.
        kind: the kind of check, such as "leakage" or "graph".
        verdict: how it ended.
        reason: a plain sentence that explains the verdict.
        bound: what the check was held to, in the unit of its kind.
        claim: what the check is meant to show, in the user's words.
        seed: that of the harness's own randomness.
        seconds: how long the check took.
        rerun: the command line that runs this check again.
    """

    id: str = ""
    kind: str
    verdict: Verdict
    reason: str
    bound: float | None
    claim: str = ""
    seed: int | None = None
    seconds: float = 0.0
    rerun: str = ""

    @property
    def passed(self) -> bool:
        """Whether the verdict is a pass."""
        return self.verdict is Verdict.PASS

    def stored(self) -> Self:
        """This result without the parts that are too large, or too private, to travel in a report."""
        return self

    def __bool__(self) -> bool:
        # `assert measure_leakage(...)` must not pass merely because a result came back.
        return self.passed
