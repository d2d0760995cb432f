"""What every result has, whatever was checked."""

from enum import StrEnum
from typing import Self

import msgspec


class Verdict(StrEnum):
    """How a check ended. Each member equals its name in lower case, which is how the JSON spells it.

    Attributes:
        PASS: The claim is shown to hold.
        FAIL: The claim is shown to be false.
        INCONCLUSIVE: The evidence shows neither. This fails a test too.
        ERROR: The check could not be carried out. Only reports hold this verdict, because a call raises `LeakageError`.

    Examples:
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
    """The fields that the result of every check has. In Python, a result is true only for a pass.

    Attributes:
        id: The node id of the test that ran the check. The id of a test's second check ends in ` #2`, and so on.
        kind: The kind of check: `leakage`, `constant_time`, `dp`, `graph`, `sweep`, `conformance` or `crossing`.
        verdict: How the check ended.
        reason: A sentence that explains the verdict.
        bound: What the check was held to, in the unit of its kind. It is `None` if no bound was set.
        claim: What the check is meant to show, in its author's words. It may be empty.
        seed: The seed of the check's own random choices. It does not fix those of the program under test.
        seconds: How long the check took.
        rerun: The command line that runs this check again.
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
