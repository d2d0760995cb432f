"""Looking for two secrets with different traces.

A trace may also differ by chance, or through state that the function keeps. So two secrets are run again, in random
order, and a site counts against them only if it gives one record for all runs of the first and another for all runs of
the second. Any other site that differs is set aside as noisy, and the search goes on over the rest.
"""

import random
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.native.child.messages import (
    KINDS,
    CallResult,
    Locate,
    Request,
    SiteKind,
    Traced,
    TraceMode,
    TraceRuns,
)
from pytest_leakage.harness.targets.native.child.messages import Instruction as Located
from pytest_leakage.harness.targets.native.comparing import Steps, parting
from pytest_leakage.harness.targets.native.process import CallFailed, Child
from pytest_leakage.reports.results.instruction_trace import CodePlace, TraceDifference

REPEATS = 12
"""Of each of two secrets. Chance splits 24 runs in just that way once in 2.7 million times."""
BATCH_SECONDS = 0.1
BATCH_BYTES = 2**24
MOST_CALLERS = 8
KIND_NAMES = {SiteKind.ADDRESS: "address", SiteKind.DIVISION: "division", SiteKind.SYSTEM_CALL: "system call"}


class TriedSecret(NamedTuple):
    """A secret to try."""

    label: str
    sort: str
    """One of edge, random, listed and repeat."""
    request: Request


class TraceSearch:
    """Traces secrets in one child.

    Attributes:
        runs: how many calls were traced.
        finished: whether every candidate was tried.
        unexplained: whether the time ran out while a trace that differed was being repeated.
        reference: the trace of the first secret.
        noisy: the sites that change from call to call with no regard to the secret, or not for it alone.
        first_noisy: the way to the first of those, or nothing.
        difference: where two secrets part, once that is proven.
        lengths_differ: whether those two have buffers of different lengths.
    """

    def __init__(self, child: Child, first: TriedSecret, rng: random.Random, mode: TraceMode = TraceMode.PLAIN) -> None:
        self.child, self.first, self._rng, self._mode = child, first, rng, mode
        self._parting_site = 0
        self.runs = 0
        self.finished = self.unexplained = self.lengths_differ = False
        self.noisy: frozenset[int] = frozenset()
        self.first_noisy: list[int] = []
        self.difference: TraceDifference | None = None
        self._refer()

    def trace(
        self, candidates: Sequence[TriedSecret], *, whole: bool = False, expected: bytes = b"", noisy_too: bool = False
    ) -> list[Traced]:
        """One traced run of each, up to the first whose digest is not the expected one.

        A digest leaves out the noisy sites. With `noisy_too` it covers them, and their first values are sent.
        """
        skipped, sampled = (frozenset[int](), self.noisy) if noisy_too else (self.noisy, frozenset[int]())
        order = TraceRuns([one.request for one in candidates], skipped, whole, expected, sampled, self._mode)
        try:
            runs: list[Traced] = self.child.ask(order, list[Traced])
        except CallFailed as failure:
            raise LeakageError(f"with the secret {candidates[max(0, failure.run)].label}, {failure}") from None
        self.runs += len(runs)
        return runs

    def _trace_after(self, earlier: TriedSecret, secret: TriedSecret) -> Traced:
        """First calls are each made in a new process, where no earlier run can matter."""
        return self.trace([secret] if TraceMode.FIRST_CALLS in self._mode else [earlier, secret], whole=True)[-1]

    def _refer(self) -> None:
        run = self._trace_after(self.first, self.first)
        self._expected, self.reference, self._previous = run.digest, Steps(run.trace), self.first

    def sweep(
        self, candidates: Iterable[TriedSecret], deadline: float, max_runs: int
    ) -> Iterator[tuple[TriedSecret, CallResult]]:
        """Each candidate that was tried, with what it gave, until a difference is proven or the budget ends.

        Once there is noise it takes only half of the time, and leaves the rest for measuring that.
        """
        halfway = (time.monotonic() + deadline) / 2
        stream, size = iter(candidates), 1
        waiting = list(islice(stream, size))
        most = max(1, BATCH_BYTES // (1 + sum(_lengths(self.first))))
        while waiting and not self.difference and self.runs < max_runs:
            if time.monotonic() > (halfway if self.noisy else deadline):
                break
            batch = waiting[: min(size, max_runs - self.runs)]
            started = time.perf_counter()
            runs = self.trace(batch, expected=self._expected)
            size = max(1, min(4 * len(runs), most, int(BATCH_SECONDS * len(runs) / (time.perf_counter() - started))))
            del waiting[: len(runs)]
            waiting += islice(stream, max(0, size - len(waiting)))
            *_, before, self._previous = self._previous, *batch[: len(runs)]
            if runs[-1].digest != self._expected:
                self._explain(before, self._previous, runs[-1].trace, deadline)
            yield from zip(batch, (run.answer for run in runs), strict=False)
        self.finished = not waiting

    def _explain(self, before: TriedSecret, odd: TriedSecret, packed: bytes, deadline: float) -> None:
        """Find why a trace was not the reference: its secret, the secret before it, or neither."""
        trace = Steps(packed)
        differing = self.reference.differing(trace) - self.noisy
        for earlier in dict.fromkeys((odd, before)):
            order = [((self.first, self.first), self.reference), ((earlier, odd), trace)] * REPEATS
            self._rng.shuffle(order)
            steady = set(differing)
            while steady and order:
                if time.monotonic() > deadline:
                    self.unexplained = True
                    return
                calls, foreseen = order.pop()
                if (again := self._trace_after(*calls).trace) != foreseen.packed:
                    steady -= foreseen.differing(Steps(again))
            if steady:
                way, after = parting(self.reference, trace, steady), "" if earlier == odd else earlier.label
                self.difference = self.describe(way, (self.first.label, odd.label), after)
                self.lengths_differ, self._parting_site = _lengths(self.first) != _lengths(odd), way[0]
                return
        self.first_noisy = self.first_noisy or parting(self.reference, trace, differing)
        self.noisy |= differing
        self._refer()

    @property
    def parts_at_a_condition(self) -> bool:
        """Whether the difference lies in what a branch tested, and so need not be one in where it led."""
        return self.difference is not None and self._parting_site % KINDS == SiteKind.CONDITION

    def pass_over_difference(self) -> None:
        """Set the site of the difference aside, so that another sweep can find the next."""
        self.difference = None
        self.noisy |= {self._parting_site}
        self._refer()

    def describe(self, way: list[int], secrets: tuple[str, str], after: str = "") -> TraceDifference:
        """The difference at the end of this way."""
        instruction, places = self.locate(way)
        kind = KIND_NAMES.get(SiteKind(way[0] % KINDS), "branch")
        return TraceDifference(kind=kind, secrets=secrets, instruction=instruction, places=places, after=after)

    def locate(self, way: list[int]) -> tuple[str, tuple[CodePlace, ...]]:
        """The instruction of the first site, and the places of all."""
        from pytest_leakage.harness.targets.native.places import places

        found = self.child.ask(Locate([site // KINDS for site in way[: 1 + MOST_CALLERS]]), list[Located])
        return found[0].text, tuple(place for one in found for place in places(one.path, one.offset))


def _lengths(candidate: TriedSecret) -> list[int]:
    return list(map(len, candidate.request.each.buffers))
