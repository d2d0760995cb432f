"""A constant-time result as lines of text."""

from typing import Literal

from pytest_leakage.reports.results.constant_time import ConstantTimeResult
from pytest_leakage.reports.results.leakage import SECONDS
from pytest_leakage.reports.text.instruction_trace import trace_lines
from pytest_leakage.reports.text.leakage import HEADINGS, gap_line, timing_line
from pytest_leakage.reports.text.numbers import amount


def lines(result: ConstantTimeResult) -> list[str]:
    """A headline and its details."""
    secrets = f"{len(result.secrets):,} secrets, " * bool(result.secrets)
    effort = f"{100 * result.confidence:.10g}%, {secrets}{result.runs:,} runs, {result.seconds:.1f} s"
    details = [f"{HEADINGS[result.verdict]} {result.id}: {result.reason} ({effort})"]
    if result.instructions:
        details += trace_lines(result.instructions)
    if result.gap:
        details.append(gap_line(result.gap))
        details += [f"also: {guard.detail}" for guard in result.guards if guard.alarm]
    if result.timing:
        details.append(timing_line(result.timing))
    return details + [f"note: {note}" for note in result.notes]


def measured(result: ConstantTimeResult) -> str:
    """The figure that the verdict rests on."""
    if result.gap:
        return f"a gap of about {_time(result.gap.size, result)}"
    if result.instructions and result.instructions.difference:
        return "traces differ"
    if result.shift_limit is not None:
        return f"a shift of at most {_time(result.shift_limit, result, 'up')}"
    return f"{result.runs:,} calls traced" if result.instructions and not result.timing else "nothing"


def allowed(result: ConstantTimeResult) -> str:
    """The bound, in the unit of `measured`."""
    if result.bound is None:
        return "identical traces" if result.instructions else "none set"
    return _time(result.bound, result)


def _time(value: float, result: ConstantTimeResult, rounding: Literal["up", "nearest"] = "nearest") -> str:
    return amount(value, result.unit, rounding) + f" {result.unit}" * (result.unit != SECONDS)
