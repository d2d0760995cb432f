"""What equal traces leave open, and is searched before a pass: branches that no secret took, and the first calls."""

import random
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle, islice

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.native import Native
from pytest_leakage.harness.targets.native.child.messages import (
    KINDS,
    Escapes,
    ForceConditions,
    Instrument,
    SiteKind,
    TraceMode,
    Unseen,
)
from pytest_leakage.harness.targets.native.comparing import Steps
from pytest_leakage.harness.targets.native.process import Child
from pytest_leakage.harness.targets.native.reach import untraced_system_call
from pytest_leakage.harness.targets.native.search import TraceSearch, TriedSecret
from pytest_leakage.reports.results.instruction_trace import CodePlace, TraceDifference
from pytest_leakage.reports.text.instruction_trace import named

SECRETS_FOR_FIRST_CALLS = 6
SECRETS_FOR_THEIR_OWN_CODE, STEPS_FOR_THEIR_OWN_CODE = 64, 4_000_000
"""If first calls run code that later ones do not, they get so many secrets, or as many as fit in so many steps."""
SECRETS_FOR_CONDITIONS = 256
SECRETS_FOR_FORCING = 16
OUT_OF_TIME = "The time ran out in the searches that come before a pass. Raise max_seconds=."
FIRST_CALLS_UNSEEN = (
    "The first two calls of a process could not be compared: {} If they only set the library up, do that in init=, if "
    "need be by a call of this function with fixed arguments."
)
CHANGED_LATER = "The trace came to follow the secret at {}, but only after many calls. Check again with more runs=."
UNTAKEN = "The branch at {} tests a value that depends on the secret, though every secret tried sent it the same way."


@dataclass
class FurtherSearches:
    """The calls that they take are few, and `max_runs` does not limit them.

    Attributes:
        native: the function.
        done: the search that found no difference.
        tried: the secrets of that search.
        deadline: by the monotonic clock.
        rng: for the order of repeated calls.
        runs: how many calls these searches traced.
        difference: where the first calls of two secrets part, if they do.
        obstacles: why there can be no pass.
        notes: what a pass must say.
    """

    native: Native
    done: TraceSearch
    tried: Sequence[TriedSecret]
    deadline: float
    rng: random.Random
    runs: int = 0
    difference: TraceDifference | None = None
    obstacles: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self) -> None:
        """Make each search, until one finds something. The one that can be slow comes last."""
        for search in (self._tested_conditions, self._stored_conditions, self._first_calls):
            if not self.difference and not self.obstacles:
                search()

    def _first_calls(self) -> None:
        """The main search leaves them out, as a library may set itself up in them.

        They are too slow to be held to a limit in bits, so noise in them rules out a pass unless later calls have some.
        """
        calls, *others = {secret.request.each.invocations for secret in self.tried}
        only_in_buffers = len(calls) == 1 and not others  # No set-up call takes the secret, and no number holds it.
        mode = TraceMode.FIRST_CALLS | (TraceMode.FROM_BUFFERS if only_in_buffers else TraceMode.PLAIN)
        with closing(self.native.start(Instrument.TRACER)) as child:
            try:
                self._search_first_calls(child, mode)
            except LeakageError as error:
                self.obstacles.append(FIRST_CALLS_UNSEEN.format(error))

    def _search_first_calls(self, child: Child, mode: TraceMode) -> None:
        """Each run costs a new process, so a few secrets must do unless these calls run code that later ones do not."""
        search = TraceSearch(child, self.done.first, self.rng, mode | TraceMode.CONDITIONS)
        steps = child.ask(Escapes(), Unseen).steps_of_first_calls
        secrets = min(STEPS_FOR_THEIR_OWN_CODE // steps, SECRETS_FOR_THEIR_OWN_CODE) if steps else 0
        self._sweep(search, self.tried[1 : max(secrets, SECRETS_FOR_FIRST_CALLS)])
        if call := untraced_system_call(search, child.ask(Escapes(), Unseen)):
            self.obstacles = [FIRST_CALLS_UNSEEN.format(f"they make {call}.")]
        elif not self.done.noisy and any(site % KINDS != SiteKind.CONDITION for site in search.noisy):
            place = named(search.locate(search.first_noisy)[1][0])
            self.obstacles = [FIRST_CALLS_UNSEEN.format(f"their trace changes by chance, at {place}.")]
        elif search.parts_at_a_condition:  # There is no pass. A secret that takes the branch would make it a fail.
            self.runs += 2 * search.runs
            search = TraceSearch(child, self.done.first, self.rng, mode)
            deque(search.sweep(self.tried[1:], (time.monotonic() + self.deadline) / 2, sys.maxsize), maxlen=0)
        self.runs += 2 * search.runs
        self.difference = None if search.parts_at_a_condition else search.difference
        for number in (1, 2):
            if secrets == SECRETS_FOR_THEIR_OWN_CODE and not self.difference and not self.obstacles:
                self._force(search, SECRETS_FOR_FIRST_CALLS, number)

    def _tested_conditions(self) -> None:
        """All traces were equal, so a difference in this search is a branch that tests the secret and went one way."""
        search = TraceSearch(self.done.child, self.done.first, self.rng, TraceMode.CONDITIONS)
        self._sweep(search, self.tried[:SECRETS_FOR_CONDITIONS])
        if search.difference and not search.parts_at_a_condition:
            self.obstacles.append(CHANGED_LATER.format(named(search.difference.place)))
        self.runs += search.runs

    def _stored_conditions(self) -> None:
        self._force(self.done, SECRETS_FOR_FORCING)

    def _force(self, search: TraceSearch, secrets: int, call: int = 0) -> None:
        requests = [secret.request for secret in islice(cycle(self.tried), secrets)]
        self.runs += 2 * len(requests)
        for steps in map(Steps, search.child.ask(ForceConditions(requests, search.noisy, call), list[bytes])):
            if not self._accepted(search.describe(steps.way_to(len(steps.steps) - 1), ("", "")).place):
                return

    def _sweep(self, search: TraceSearch, secrets: Sequence[TriedSecret]) -> None:
        """Go on past each branch that tests the secret and is accepted."""
        deque(search.sweep(secrets, self.deadline, sys.maxsize), maxlen=0)
        while search.difference and search.parts_at_a_condition and self._accepted(search.difference.place):
            search.pass_over_difference()
            deque(search.sweep(secrets, self.deadline, sys.maxsize), maxlen=0)
        if not search.difference and (search.unexplained or not search.finished):
            self.obstacles.append(OUT_OF_TIME)

    def _accepted(self, place: CodePlace) -> bool:
        """Note a branch that no secret took, and say whether the user has accepted it."""
        untaken = UNTAKEN.format(named(place))
        if {place.short, place.function}.isdisjoint(self.native.rare_branches):
            self.obstacles.append(
                f"{untaken} That is so when a compare stops at the first word that differs. If no secret can send it "
                f'the other way, or so rare a branch is harmless, give the Native rare_branches=["{place.short}"].'
            )
            return False
        if (note := f"{untaken} It is accepted in rare_branches=.") not in self.notes:
            self.notes.append(note)
        return True
