"""Comparing traces site by site. A site is one thing that one instruction records."""

from collections import Counter, defaultdict
from collections.abc import Sequence, Set

import msgspec

from pytest_leakage.harness.targets.native.child.messages import KINDS, SiteKind

Step = tuple[int, int | bytes]
"""A site and the value that it recorded."""


class Steps:
    """One trace, in order and by site."""

    def __init__(self, packed: bytes) -> None:
        self.packed, trace = packed, msgspec.msgpack.decode(packed)
        self.steps: list[Step] = list(zip(trace[::2], trace[1::2], strict=True))
        self.by_site: dict[int, list[int | bytes]] = defaultdict(list)
        for site, value in self.steps:
            self.by_site[site].append(value)

    def counts(self) -> Counter[SiteKind]:
        """How many steps of each kind it has."""
        counts: Counter[SiteKind] = Counter()
        for site, values in self.by_site.items():
            counts[SiteKind(site % KINDS)] += len(values)
        return counts

    def differing(self, other: "Steps") -> set[int]:
        """The sites at which the two traces recorded anything different."""
        sites = self.by_site.keys() | other.by_site.keys()
        return {site for site in sites if self.by_site.get(site) != other.by_site.get(site)}

    def way_to(self, position: int) -> list[int]:
        """The site of one step, and then those of the calls that had not yet returned, from the innermost."""
        calls = []
        for site, _ in self.steps[:position]:
            if site % KINDS == SiteKind.CALL:
                calls.append(site)
            elif site % KINDS == SiteKind.RETURN:
                del calls[-1:]
        return [self.steps[position][0], *reversed(calls)]


def parting(one: Steps, other: Steps, sites: Set[int]) -> list[int]:
    """The way to the first step at which two traces differ, of those at these sites. There must be one."""
    ours, theirs = (_positions(trace.steps, sites) for trace in (one, other))
    for here, there in zip(ours, theirs, strict=False):
        if one.steps[here] != other.steps[there]:
            return one.way_to(here)
    return one.way_to(ours[len(theirs)]) if len(ours) > len(theirs) else other.way_to(theirs[len(ours)])


def _positions(steps: Sequence[Step], sites: Set[int]) -> list[int]:
    return [position for position, (site, _) in enumerate(steps) if site in sites]
