"""Bets on the pauses within a reply or an output, which can follow the secret while the whole time does not."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from pytest_leakage.harness.analysis.bets import Bet
from pytest_leakage.harness.analysis.growing import GrowingArray
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.targets.process.arrivals import WITHIN
from pytest_leakage.harness.targets.run import PAUSES, STDERR, STDOUT, TICK_NANOSECONDS, Run

MOST_PAUSES = 32
BEFORE_EACH_PART = re.compile(rb"(?<!\S)\d+")


class PauseBets:
    """A bet on each pause of a run. The runs that warm up count for nothing, so they may choose which pauses those are.

    A service's pauses come in ticks from a random phase, so a shift of less than one shows too.

    Attributes:
        bets: one for each pause.
        places: for a program, where in its output each of them lies.
    """

    def __init__(self, secrets: int, risk: float, warm_up: int) -> None:
        self.bets: list[Bet] = []
        self.places: list[str] = []
        self._secrets, self._risk, self._warm_up = secrets, risk, warm_up
        self._opening: list[Run] = []
        self._nanoseconds: list[GrowingArray] = []

    @property
    def proven(self) -> int | None:
        """The position of the first pause that is proven to depend on the secret."""
        return next((at for at, bet in enumerate(self.bets) if bet.proven_at), None)

    def seconds(self, position: int) -> Floats:
        """One pause of each run that counts; NaN where the run had no such part."""
        nanoseconds: Floats = self._nanoseconds[position].array[self._warm_up :]
        return nanoseconds / 1e9

    def add(self, runs: Iterable[Run]) -> None:
        """Take the next runs."""
        if not self.bets:
            runs = self._opening = [*self._opening, *runs]
            if len(runs) < self._warm_up:
                return
            self._place_bets(runs[: self._warm_up or 1])
        rows = [_at_places(run, self.places) if self.places else _of_a_service(run) for run in runs]
        for at, column in enumerate(self._nanoseconds):
            column.extend(np.array([row[at] if at < len(row) else np.nan for row in rows], np.float64))

    def _place_bets(self, opening: Sequence[Run]) -> None:
        self.places = _places(opening) if STDOUT in opening[0].channels else []
        count = len(self.places) or max(len(_of_a_service(run)) for run in opening)
        self.bets = [Bet(self._secrets, self._risk / count) for _ in range(count)]
        self._nanoseconds = [GrowingArray(np.float64) for _ in range(count)]

    def follow(self, secret: Ints, *, to_the_end: bool = False) -> None:
        """Bet on the runs that count, whose secrets these are."""
        for at, bet in enumerate(self.bets):
            bet.follow(secret, self.seconds(at), to_the_end=to_the_end)


def _of_a_service(run: Run) -> list[float]:
    """From the first byte of an HTTP response to its last, or before each part of an exchange on the wire."""
    pauses = run.channel(PAUSES) or 0
    if isinstance(pauses, bytes):
        return [int(found[0]) * TICK_NANOSECONDS for found in islice(BEFORE_EACH_PART.finditer(pauses), MOST_PAUSES)]
    assert isinstance(pauses, int)
    return [pauses * TICK_NANOSECONDS]


def _of_a_program(run: Run) -> Counter[str]:
    """Its pauses by place. One within a stream is also added to those of its line and of the whole stream."""
    pauses: Counter[str] = Counter()
    record: Any = run.channel(PAUSES) or ()
    for place, pause in record[2:]:
        while place:
            pauses[place] += pause
            place = place.rpartition(", ")[0]
    return pauses


def _places(opening: Sequence[Run]) -> list[str]:
    """Where the pauses were longest.

    What is printed is not judged, and may move a pause to another place. So lines are told apart only if all these
    runs have as many, and bytes only if the lines are as long.
    """
    longest = sum(map(_of_a_program, opening), Counter({f"{WITHIN} {STDOUT}": 1}))
    most_commas = {}
    for stream, texts in {STDOUT: {run.stdout for run in opening}, STDERR: {run.stderr for run in opening}}.items():
        shapes = {tuple(map(len, text.split(b"\n"))) for text in texts}
        most_commas[stream] = 2 if len(shapes) == 1 else 1 if len(set(map(len, shapes))) == 1 else 0
    places = (place for place, _ in longest.most_common() if place.count(",") <= most_commas[_stream(place)])
    return list(islice(places, MOST_PAUSES))


def _at_places(run: Run, places: Sequence[str]) -> list[float]:
    """Bytes that came in one read had no pause between them. A stream that stayed empty has none to compare."""
    pauses = _of_a_program(run)
    return [
        pauses[place] if place in pauses or (place.startswith(WITHIN) and run.channel(_stream(place))) else np.nan
        for place in places
    ]


def _stream(place: str) -> str:
    return STDERR if STDERR in place else STDOUT
