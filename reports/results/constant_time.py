"""The result of a constant-time check. Secrets appear by label."""

from pytest_leakage.reports.results.base import CheckResult, Record
from pytest_leakage.reports.results.instruction_trace import TraceFindings
from pytest_leakage.reports.results.leakage import SECONDS, Gap, Guard, Stop, Subject, Timing


class ShiftLimit(Record, frozen=True):
    """How far apart the classes' times can be at one decile."""

    quantile: float
    estimate: float
    """The slowest class's time there, less the fastest's."""
    limit: float
    """An upper confidence limit on that."""


class ConstantTimeResult(CheckResult, frozen=True, kw_only=True):
    """What `measure_constant_time` returns. It is true only for a pass.

    Attributes:
        bound: `within=`, or None.
        subject: what was run, or the file.
        secrets: the labels of those that were timed.
        confidence: a wrong pass and a wrong fail each have at most half of the remaining chance.
        stop: why no more runs were timed.
        unit: of the bound and of all times here: "seconds", or "units" for the numbers that a `Clock` read.
        runs: how many runs were timed or, if none was, traced.
        gap: how the times differ, if they are proven to depend on the secret.
        shift_limit: at the stated confidence, no two classes differ by more than this at any decile. It is None if
            there were too few runs for a limit.
        shifts: the estimate and the limit at each decile.
        timing: the medians, the noise and a histogram for each class.
        instructions: what the instruction traces of a `Native` showed.
        location: where two instruction traces part, such as "mac.c:17".
        more_runs: about how many more runs would give a pass, if the limit is merely too wide.
        traces: the file that the runs were saved to, if any.
        notes, assumptions: what a reader of this verdict must know, and what it rests on.
        guards: the tests of those assumptions.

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
