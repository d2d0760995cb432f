"""Looking for two secrets with different traces.

A trace may also differ by chance, or through state that the function keeps. So two secrets are run again, in random
order, and a site counts against them only if it gives one record for all runs of the first and another for all runs of
the second. Any other site that differs is set aside as noisy, and the search goes on over the rest.
"""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.native.child.messages import KINDS, Answer, Kind, Locate, Record, Request, Traced
from pytest_leakage.harness.targets.native.child.messages import Instruction as Located
from pytest_leakage.harness.targets.native.comparing import Steps, parting, varying
from pytest_leakage.harness.targets.native.process import CallFailed, Child
from pytest_leakage.reports.results.instruction_trace import CodePlace, TraceDifference

REPEATS = 12
"""Of each of two secrets. Chance splits 24 runs in just that way once in 1.3 million times."""
BATCH_SECONDS = 0.1
BATCH_BYTES = 2**24
MOST_CALLERS = 8
KIND_NAMES = {Kind.ADDRESS: "address", Kind.DIVISION: "division", Kind.SYSTEM_CALL: "system call"}


class Candidate(NamedTuple):
    """A secret to try."""

    label: str
    sort: str
    """One of edge, random and listed."""
    request: Request


class Search:
    """Traces secrets in one child.

    Attributes:
        runs: how many calls were traced.
        finished: whether every candidate was tried.
        reference: the trace of the first secret.
        noisy: the sites that change from call to call with no regard to the secret, or not for it alone.
        first_noisy: the way to the first of those, or nothing.
        difference: where two secrets part, once that is proven.
    """

    def __init__(self, child: Child, first: Candidate, rng: random.Random) -> None:
        self.child, self.first, self._rng = child, first, rng
        self.runs = 0
        self.finished = False
        self.noisy: frozenset[int] = frozenset()
        self.first_noisy: list[int] = []
        self.difference: TraceDifference | None = None
        self._refer()

    def trace(
        self, candidates: Sequence[Candidate], *, whole: bool = False, expected: bytes = b"", noisy_too: bool = False
    ) -> list[Traced]:
        """One traced run of each, up to the first whose digest is not the expected one.

        A digest leaves out the noisy sites. With `noisy_too` it covers them, and their first values are sent.
        """
        skipped, sampled = (frozenset[int](), self.noisy) if noisy_too else (self.noisy, frozenset[int]())
        order = Record([one.request for one in candidates], skipped, whole, expected, sampled)
        try:
            runs: list[Traced] = self.child.ask(order, list[Traced])
        except CallFailed as failure:
            raise LeakageError(f"with the secret {candidates[max(0, failure.run)].label}, {failure}") from None
        self.runs += len(runs)
        return runs

    def _refer(self) -> None:
        run = self.trace([self.first] * 2, whole=True)[1]
        self._expected, self.reference, self._previous = run.digest, Steps(run.trace), self.first

    def sweep(
        self, candidates: Iterable[Candidate], seconds_left: Callable[[], float], max_runs: int
    ) -> Iterator[tuple[Candidate, Answer]]:
        """Each candidate that was tried, with what it gave, until a difference is proven or the budget ends."""
        stream, size = iter(candidates), 1
        waiting = list(islice(stream, size))
        most = max(1, BATCH_BYTES // (1 + sum(map(len, self.first.request.each.buffers))))
        while waiting and not self.difference and seconds_left() > 0 and self.runs < max_runs:
            batch = waiting[: min(size, max_runs - self.runs)]
            started = time.perf_counter()
            runs = self.trace(batch, expected=self._expected)
            size = max(1, min(4 * len(runs), most, int(BATCH_SECONDS * len(runs) / (time.perf_counter() - started))))
            del waiting[: len(runs)]
            waiting += islice(stream, max(0, size - len(waiting)))
            *_, before, self._previous = self._previous, *batch[: len(runs)]
            if runs[-1].digest != self._expected:
                self._explain(before, self._previous, Steps(runs[-1].trace))
            yield from zip(batch, (run.answer for run in runs), strict=False)
        self.finished = not waiting

    def _explain(self, before: Candidate, odd: Candidate, trace: Steps) -> None:
        """Find why a trace was not the reference: its secret, the secret before it, or neither."""
        noisy = set(self.noisy)
        for earlier in dict.fromkeys((odd, before)):
            usual, unusual = self._repeat((self.first, self.first), (earlier, odd))
            noisy |= varying(usual) | varying(unusual)
            one, other = Steps(usual[0]), Steps(unusual[0])
            if telling := one.differing(other) - noisy:
                secrets = self.first.label, odd.label
                self.difference = self.describe(parting(one, other, telling), secrets, earlier.label * (earlier != odd))
                return
        differing = self.reference.differing(trace)
        if not self.first_noisy:
            self.first_noisy = parting(self.reference, trace, differing)
        self.noisy = frozenset(noisy | differing)
        self._refer()

    def _repeat(self, *pairs: tuple[Candidate, Candidate]) -> list[list[bytes]]:
        """For each pair of calls, the traces of its second call."""
        order = [*range(len(pairs))] * REPEATS
        self._rng.shuffle(order)
        traces: list[list[bytes]] = [[] for _ in pairs]
        distinct: dict[bytes, bytes] = {}
        for which in order:
            trace = self.trace(pairs[which], whole=True)[1].trace
            traces[which].append(distinct.setdefault(trace, trace))
        return traces

    def describe(self, way: list[int], secrets: tuple[str, str], after: str = "") -> TraceDifference:
        """The difference at the end of this way."""
        instruction, places = self.locate(way)
        kind = KIND_NAMES.get(Kind(way[0] % KINDS), "branch")
        return TraceDifference(kind=kind, secrets=secrets, instruction=instruction, places=places, after=after)

    def locate(self, way: list[int]) -> tuple[str, tuple[CodePlace, ...]]:
        """The instruction of the first site, and the places of all."""
        from pytest_leakage.harness.targets.native.places import places

        found = self.child.ask(Locate([site // KINDS for site in way[: 1 + MOST_CALLERS]]), list[Located])
        return found[0].text, tuple(place for one in found for place in places(one.path, one.offset))
