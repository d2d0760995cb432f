"""Leaving out what a library does before it looks at a secret, such as setting itself up and reading the clock."""
# ruff: noqa: TID251

from collections.abc import Sequence

from .messages import KINDS, SiteKind, Trace
from .runner import Buffer


def from_first_use(trace: Trace, buffers: Sequence[Buffer]) -> Trace:
    """The calls that were open at the first step that may touch one of the buffers, and all from that step on.

    A buffer can be reached only through a register, and the first address that is made from a register is always
    recorded. The bytes of a gather are not looked into, so one counts as a use.
    """
    near = [buffer.surroundings() for buffer in buffers]
    lowest, highest = min((one.start for one in near), default=0), max((one.stop for one in near), default=0)
    open_calls: Trace = []
    for at in range(0, len(trace), 2):
        kind, value = int(trace[at]) % KINDS, trace[at + 1]
        if kind == SiteKind.CALL:
            open_calls += trace[at : at + 2]
        elif kind == SiteKind.RETURN:
            del open_calls[-2:]
        elif isinstance(value, bytes):
            if kind == SiteKind.ADDRESS:
                return open_calls + trace[at:]
        elif lowest <= value < highest and any(value in one for one in near):
            return open_calls + trace[at:]
    return []


def ways_taken(trace: Trace) -> set[tuple[int | bytes, int | bytes]]:
    """Each jump and call, with where it led."""
    steps = zip(trace[::2], trace[1::2], strict=True)
    return {(site, target) for site, target in steps if int(site) % KINDS in (SiteKind.BRANCH, SiteKind.CALL)}
