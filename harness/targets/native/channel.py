"""Noisy traces as the outputs of a target, so that the leakage limits apply to them."""

import math
import random
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from scipy.stats import chi2_contingency

from pytest_leakage.harness.targets.base import ClockUse, CodeSigns, Inputs, Mode, Session, Target, Traits
from pytest_leakage.harness.targets.native.comparing import Steps
from pytest_leakage.harness.targets.native.search import TraceSearch, TriedSecret
from pytest_leakage.harness.targets.run import RETURNED, Run
from pytest_leakage.reports.results.instruction_trace import TraceDifference
from pytest_leakage.reports.results.leakage import Subject

SHARE_SEEN = 0.5
"""A run is two calls with one secret, of which one is seen. So it shows at least this share of what either leaks."""
CALLS_FOR_A_REPEAT = 500
CALLS_FOR_NOISE = 20_000
SCREENING_RUNS = 24
MOST_STEPS_TO_LOCATE = 2_000_000
MOST_RUNS_TO_LOCATE = 1000
CLEAR_P_VALUE = 1e-6


class TraceChannel(Target):
    """A secret is a place among `candidates`, and a run gives a trace's digest, length and first noisy values.

    The first of its two calls follows another secret and the second follows its own, so state cannot hide a leak.
    """

    def __init__(self, search: TraceSearch, candidates: Sequence[TriedSecret], rng: random.Random) -> None:
        self.search, self.candidates, self.rng = search, candidates, rng

    @property
    def traits(self) -> Traits:
        # Another process would have its code and buffers at other addresses.
        return Traits(channels=(RETURNED,), restartable=False, one_at_a_time=True)

    def subject(self) -> Subject:
        return Subject("native", "instruction traces")

    def code_signs(self, requests: Sequence[int]) -> CodeSigns:
        return CodeSigns(ClockUse.UNKNOWN, writes_files=False)

    def prepare(self, inputs: Inputs) -> int:
        return int(inputs[0])

    def open(self, mode: Mode) -> Session:
        return _Traces(self)


class _Traces(Session):
    def __init__(self, channel: TraceChannel) -> None:
        super().__init__()
        self._channel = channel

    def run(self, requests: Sequence[int]) -> Iterable[Run]:
        channel = self._channel
        traced = channel.search.trace([channel.candidates[at] for at in requests for _ in range(2)], noisy_too=True)
        self.nanoseconds += [1] * len(requests)
        for start in range(0, len(traced), 2):
            seen = traced[start + (call := channel.rng.getrandbits(1))]
            yield Run.returning(
                # The digest stands for the whole. The rest lets a decoder find a leak where traces never repeat.
                {"call": call, "steps": seen.steps, "values": seen.sample, "trace": int.from_bytes(seen.digest[:16])}
            )

    def close(self) -> None:
        """The child is the search's."""


def ever_repeats(search: TraceSearch, deadline: float) -> bool:
    """Whether a trace of the first secret comes again soon enough for an upper limit to be within reach."""
    digests: set[bytes] = set()
    for calls in range(1, CALLS_FOR_A_REPEAT + 1):
        digests.add(search.trace([search.first], noisy_too=True)[0].digest)
        if len(digests) < calls or time.monotonic() > deadline:
            break
    return len(digests) < calls


def noise_left_out(search: TraceSearch, candidates: Sequence[TriedSecret], deadline: float, max_runs: int) -> list[int]:
    """The way to a noisy site that no longer changes among these candidates; or nothing.

    Limits on them say nothing of such a site. It may leak only while a cache is cold, or only for other secrets.
    """
    last_run, unchanged = min(max_runs, search.runs + CALLS_FOR_NOISE), set(search.noisy)
    first = Steps(search.trace(candidates[:1], whole=True)[0].trace)
    while unchanged and search.runs < last_run and time.monotonic() < deadline:
        for run in search.trace(candidates, whole=True):
            if run.trace != first.packed:
                unchanged -= first.differing(Steps(run.trace))
    return [min(unchanged)] if unchanged else []


def most_unusual(
    search: TraceSearch, candidates: Sequence[TriedSecret], deadline: float, max_runs: int
) -> list[TriedSecret]:
    """The candidates, by how much a few traces of each differ from those of all; none if the budget ends first."""
    if search.runs + SCREENING_RUNS * len(candidates) > max_runs:
        return []
    seen = []
    for candidate in candidates:
        if time.monotonic() > deadline:
            return []
        seen.append(Counter(run.digest for run in search.trace([candidate] * SCREENING_RUNS, noisy_too=True)))
    pooled = Counter(digest for counts in seen for digest in counts.elements())
    surprise = [sum(n * math.log(n / pooled[digest]) for digest, n in counts.items()) for counts in seen]
    return [candidates[at] for at in sorted(range(len(seen)), key=lambda at: -surprise[at])]


def most_telling(search: TraceSearch, candidates: Sequence[TriedSecret], rng: random.Random) -> TraceDifference | None:
    """For a proven leak, the earliest noisy site that clearly follows the secret, if one does. It decides nothing."""
    runs = min(MOST_RUNS_TO_LOCATE, MOST_STEPS_TO_LOCATE // len(search.reference.steps))
    order = [rng.randrange(len(candidates)) for _ in range(runs)]
    traces = [Steps(search.trace([candidates[at]], whole=True)[0].trace) for at in order]
    for site in dict.fromkeys(site for trace in traces for site in trace.by_site if site in search.noisy):
        records = [trace.by_site.get(site, []) for trace in traces]
        # Where whole records never repeat, their lengths or their first values still may.
        for seen in (map(tuple, records), map(len, records), (tuple(record[:1]) for record in records)):
            if pair := _told_apart(order, list(seen)):
                trace = next(trace for trace in traces if site in trace.by_site)
                way = trace.way_to([step[0] for step in trace.steps].index(site))
                return search.describe(way, (candidates[pair[0]].label, candidates[pair[1]].label))
    return None


def _told_apart(secrets: list[int], seen: list[object]) -> tuple[int, int] | None:
    """The two secrets that differ most in what was seen, if it clearly depends on the secret."""
    rows, columns, counts = sorted(set(secrets)), list(dict.fromkeys(seen)), Counter(zip(secrets, seen, strict=True))
    table = {row: [counts[row, column] for column in columns] for row in rows}
    if min(len(rows), len(columns)) < 2 or chi2_contingency(list(table.values())).pvalue > CLEAR_P_VALUE:
        return None
    shares = {row: [count / sum(cells) for count in cells] for row, cells in table.items()}
    pairs = [(one, other) for one in rows for other in rows if one < other]
    return max(pairs, key=lambda pair: sum(abs(a - b) for a, b in zip(shares[pair[0]], shares[pair[1]], strict=True)))
