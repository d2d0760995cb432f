"""The findings of instruction traces as text."""

from pytest_leakage.reports.results.instruction_trace import CodePlace, TraceFindings
from pytest_leakage.reports.text.escaping import printable
from pytest_leakage.reports.text.numbers import bits

SHOWN_CALLERS = 4
FUNCTION_CHARACTERS = 80


def trace_lines(findings: TraceFindings) -> list[str]:
    """The details that go under a headline, which has the reason."""
    lines = []
    if difference := findings.difference:
        first, second = difference.secrets
        lines += [f"one secret: {first}", f"the other:  {second}"]
        lines += [f"after a call with: {difference.after}"] * bool(difference.after)
        innermost, *callers = difference.places
        lines.append(f"{difference.kind} at {named(innermost)}: {difference.instruction}")
        place = difference.place
        shown = [caller for depth, caller in enumerate(callers) if depth < SHOWN_CALLERS or caller is place]
        lines += [f"called from {named(caller)}" for caller in shown]
        lines += [f"{'>' if number == place.line else ' '} {number:4} | {text}" for number, text in place.source]
    if findings.varying:
        lines.append(f"the trace of one secret changes from call to call, first at {named(findings.varying)}")
    if leakage := findings.leakage:
        lines.append(f"the traces leak {bits(leakage.lower, 'down')} to {bits(leakage.upper, 'up')} bits")
    lines.append(f"traced: {tried(findings)}, in {findings.runs:,} calls")
    return lines + [f"note: {note}" for note in findings.notes]


def named(place: CodePlace) -> str:
    """A place with its function, such as `mac.c:17 in verify`."""
    return f"{place.short} in {printable(place.function, FUNCTION_CHARACTERS)}" if place.function else place.short


def tried(findings: TraceFindings) -> str:
    """How many secrets of each sort were tried."""
    counts = {"listed": findings.listed_values, "edge": findings.edge_values, "random": findings.random_values}
    return " and ".join(f"{count:,} {sort} value{'s' * (count != 1)}" for sort, count in counts.items() if count)
