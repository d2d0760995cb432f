"""The result of a constant-time check. Secrets appear by label."""

from pytest_leakage.reports.results.base import CheckResult, Record
from pytest_leakage.reports.results.instruction_trace import TraceFindings
from pytest_leakage.reports.results.leakage import SECONDS, Gap, Guard, Stop, Subject, Timing


class ShiftLimit(Record, frozen=True):
    """How far apart the secrets' times are at one decile.

    Attributes:
        quantile: The decile, from 0.1 to 0.9.
        estimate: The slowest secret's time there, less the fastest secret's.
        limit: An upper confidence limit on that difference.
    """

    quantile: float
    estimate: float
    limit: float


class ConstantTimeResult(CheckResult, frozen=True, kw_only=True):
    """The result of a constant-time check, which `measure_constant_time` returns.

    It also has the fields of every check. Its `bound` is the value of `within=`.

    Attributes:
        subject: What was run, or the file of times.
        secrets: The labels of the secrets that were timed.
        runs: How many runs were timed or, if none was, how many were traced.
        confidence: The confidence of the verdict. A wrong pass and a wrong fail each have at most half of the remaining
            chance.
        stop: Why no more runs were timed.
        unit: The unit of the bound and of all times: `seconds`, or `units` for numbers that a `Clock` or a file gave.
        gap: How the times differ, if they are proven to depend on the secret.
        shift_limit: No two secrets' times differ by more than this at any decile. It is `None` if there were too few
            runs for a limit, or if none was timed.
        shifts: The estimate and the limit of the difference at each decile.
        timing: The medians, the noise and a histogram for each secret.
        instructions: What the instruction traces of a `Native` showed, if any were taken.
        location: Where two instruction traces part, such as `mac.c:17`. It is empty if they do not.
        more_runs: About how many more runs would give a pass, if the limit is merely too wide.
        notes: What a reader of this verdict must know, in a sentence each.
        assumptions: What the verdict rests on, in a sentence each.
        guards: The findings of the tests of those assumptions.
        traces: The file that the runs were saved to. It is empty if they were not saved.

    Examples:
        >>> from pytest_leakage import measure_constant_time
        >>> result = measure_constant_time([(s, 100 + 30 * s) for _ in range(50) for s in (0, 1)])
        >>> result.gap.higher, result.gap.median
        ('1', 30.0)
    """

    kind: str = "constant_time"
    subject: Subject
    secrets: tuple[str, ...] = ()
    runs: int
    confidence: float = 0.99
    stop: Stop = Stop.SETTLED
    unit: str = SECONDS
    gap: Gap | None = None
    shift_limit: float | None = None
    shifts: tuple[ShiftLimit, ...] = ()
    timing: Timing | None = None
    instructions: TraceFindings | None = None
    location: str = ""
    more_runs: int | None = None
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    guards: tuple[Guard, ...] = ()
    traces: str = ""
