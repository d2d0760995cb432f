"""The guards that need runs of their own, which count toward no limit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.guards import clock
from pytest_leakage.harness.guards.base import ONE_OUTPUT_EACH, Answer, Prober, replay_excuse
from pytest_leakage.harness.guards.replay import replay_guard
from pytest_leakage.harness.observers.clock import without_reading
from pytest_leakage.harness.options import OPTIONS
from pytest_leakage.harness.sampling.schedule import Schedule
from pytest_leakage.harness.sampling.sources import runs_in_turn
from pytest_leakage.harness.targets.base import CodeSigns, Mode, Target
from pytest_leakage.harness.targets.run import PAUSES, Run
from pytest_leakage.reports.results.leakage import Guard

POOL_RUNS, VARIED_POOL_RUNS = 4, 64
"""Requests for a guard to try: at least one round, and more where public inputs or secrets are drawn."""
TRACING_SECONDS = 0.5
LONGEST_PROBE_SECONDS = OPTIONS["max_seconds"].default


class ProbeFindings(NamedTuple):
    """What the guards' own runs showed."""

    guards: list[Guard]
    steady: bool
    """Whether each request gave the same run every time, in all its channels."""


@dataclass(frozen=True)
class Probes:
    """Makes the guards' runs, once the runs that count are over."""

    target: Target
    mode: Mode
    schedule: Schedule
    repeat: Callable[[Sequence[Any]], Iterable[Run]]
    """Gives the runs for these requests, in a session of their own."""
    run_seconds: float
    """About how long one run takes."""

    def code_signs(self) -> CodeSigns:
        """Whether the target may read the clock or write files."""
        return self.target.code_signs(self.draw(min(self._variety, int(TRACING_SECONDS / self.run_seconds))))

    def draw(self, runs: int) -> list[Any]:
        """So many requests, and at least one for each secret."""
        return self.schedule.draw(max(len(self.schedule.secrets.values), runs)).requests

    def guards(
        self,
        recorder: Recorder,
        criteria: Criteria,
        signs: CodeSigns,
        *,
        seconds: float,
        seconds_seen: set[int],
        saving: bool,
        show: Callable[[float, str], None],
    ) -> ProbeFindings:
        """Run the replay guard and the clock guard.

        Args:
            recorder: It holds the runs that count.
            criteria: What those are held to.
            signs: What `code_signs` gave.
            seconds: The budget of the check.
            seconds_seen: The seconds of the clock in which those runs were made.
            saving: Whether they are saved, and so may meet another observer.
            show: Takes the progress.
        """
        view, untimed, secrets = recorder.view, recorder.untimed(), recorder.secrets
        varied = recorder.watched()
        # A pause that happened to be the same so far is a time, and no output that could follow the clock.
        constant = [at for at, name in enumerate(view.sides) if name not in (*varied, PAUSES)]
        first_runs: dict[int, Any] = {}
        steady = True

        def answers(repeat: Callable[[Sequence[Any]], Iterable[Run]], requests: Sequence[Any]) -> list[Answer]:
            nonlocal steady
            found = []
            for request, run in zip(requests, repeat(requests), strict=True):
                # The request is kept too, so that no other can take its id.
                steady &= first_runs.setdefault(id(request), (request, run[:3]))[1] == run[:3]
                seen, sides = view.split(run)
                found.append(Answer(without_reading(view.observers, seen), tuple(sides[at] for at in constant)))
            return found

        prober, fresh = (Prober(self.draw, partial(answers, one), self._variety) for one in (self.repeat, self._afresh))
        replay = replay_excuse(self.target.traits, deterministic=untimed.is_deterministic(secrets))
        if replay == ONE_OUTPUT_EACH and saving:
            replay = self._replay_whole_runs(untimed)
        guards = [
            replay or replay_guard(fresh, untimed.secret, untimed.output),
            clock.clock_guard(
                prober,
                untimed,
                secrets,
                signs.clock,
                seconds_seen=seconds_seen,
                run_seconds=self.run_seconds,
                longest_ticks=clock.ticks_to_watch(criteria, secrets, min(seconds, LONGEST_PROBE_SECONDS)),
                show=show,
            ),
        ]
        return ProbeFindings(guards, steady)

    @property
    def _variety(self) -> int:
        return VARIED_POOL_RUNS if self.schedule.secrets.drawn or self.schedule.has_public else POOL_RUNS

    def _afresh(self, requests: Sequence[Any]) -> Iterable[Run]:
        return runs_in_turn(self.target, replace(self.mode.alone(), fresh=True), requests)

    def _replay_whole_runs(self, untimed: Series) -> Guard:
        """Another observer of the saved runs may see coins. If those repeat, the excuse stays, and bars its pass."""

        def answers(requests: Sequence[Any]) -> list[Answer]:
            return [Answer((run.stdout, run.stderr), ()) for run in self._afresh(requests)]

        first = untimed.rows(slice(VARIED_POOL_RUNS))
        found = replay_guard(Prober(self.draw, answers, self._variety), first.secret, first.output)
        return ONE_OUTPUT_EACH if found.alarm else found
