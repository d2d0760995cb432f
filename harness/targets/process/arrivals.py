"""When each part of a program's output came, which any reader of its pipes can see."""

import random
from collections.abc import Iterator, Sequence

from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.run import PAUSES, STDERR, STDOUT, TICK_NANOSECONDS, Run
from pytest_leakage.harness.values import record

MOST_OF_A_RUN = 0.75
"""A wait for the first byte that takes this share of a run adds little to the run's own time, but for its noise."""
BEFORE, WITHIN, AFTER = "before", "in", "after"

Arrival = tuple[str, int, int]
"""A stream, how many of its bytes had come before one read, and the nanoseconds on the clock at that read."""


class PauseRecorder:
    """Gives runs the channel `pauses`, a record with fields such as "before stdout" and "in stdout, line 2, byte 1".

    A pause is named by the byte that ended it, so it keeps its name however the pipe splits the rest into reads. If the
    channel is observed, it is in nanoseconds. If it is watched, it is in ticks from a random phase, without zeros.
    """

    def __init__(self, mode: Mode) -> None:
        self._exact = PAUSES in mode.observed
        # A search has no timed rounds. It repeats one secret, so a drift in speed would set that secret's pauses apart.
        self.wanted = self._exact or (PAUSES in mode.watched and bool(mode.timed or mode.opening_runs))
        self._phases = random.Random()

    def added(self, run: Run, arrivals: Sequence[Arrival], started: int, ended: int) -> Run:
        """The run with its pauses, if it has any."""
        if not self.wanted:
            return run
        fields = []
        for name, pause in _pauses(run, arrivals, started, ended):
            if self._exact:
                fields.append((name, pause))
            elif name.startswith(BEFORE) and MOST_OF_A_RUN * (ended - started) < pause <= ended - started:
                continue
            elif ticks := int(pause / TICK_NANOSECONDS + self._phases.random()):
                fields.append((name, ticks))
        return run.plus({PAUSES: record(PAUSES, fields)}) if fields else run


def _pauses(run: Run, arrivals: Sequence[Arrival], started: int, ended: int) -> Iterator[tuple[str, int]]:
    for stream in (STDOUT, STDERR):
        if not (reads := [read for read in arrivals if read[0] == stream]):
            continue
        (_, _, last), *later = reads
        yield f"{BEFORE} {stream}", last - started
        text, counted, line, line_start = run.stdout if stream == STDOUT else run.stderr, 0, 1, 0
        for _, offset, now in later:
            line += text.count(b"\n", counted, offset)
            line_start = max(line_start, text.rfind(b"\n", counted, offset) + 1)
            yield f"{WITHIN} {stream}, line {line}, byte {offset - line_start + 1}", now - last
            counted, last = offset, now
        yield f"{AFTER} {stream}", max(ended - last, 0)
