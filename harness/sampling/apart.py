"""Watching one thing on runs that are made for the purpose, and that count toward no other limit."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.watch import Watch
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling.schedule import Plan, Schedule
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.reports.results.leakage import Watched

FIRST_RUNS = 32
GROWTH = 0.25


class Comparison(NamedTuple):
    """Some secrets to compare, what they are held to, and how many runs of them the check took."""

    schedule: Schedule
    criteria: Criteria
    runs: int


@dataclass(frozen=True)
class WatchApart:
    """A watch of the thing with this name, which ends by the deadline, in seconds of the monotonic clock."""

    name: str
    view: View
    comparison: Comparison
    deadline: float

    def run(
        self, runs_of: Callable[[Plan], Iterable[Run]], least: int, in_vain: Callable[[], bool] = bool
    ) -> tuple[Watched, Watch | None]:
        """Run until the thing is shown to leak, or does not look as if it might. There is a `Watch` if it varied.

        It takes `least` runs or more, unless `in_vain` says after the first few that there is nothing to watch.
        """
        name, (schedule, criteria, _) = self.name, self.comparison
        secrets = len(schedule.secrets.values)
        recorder, watch = Recorder(self.view, secrets, public=schedule.has_public), None
        while True:
            plan = schedule.draw(-(-max(FIRST_RUNS, int(recorder.runs * GROWTH)) // secrets) * secrets)
            is_first = not recorder.runs
            recorder.add(plan.secret, runs_of(plan), plan.public, [])
            if is_first and in_vain():
                return Watched(name, recorder.runs), None
            spent = time.monotonic() > self.deadline or not recorder.can_watch_more(name)
            if series := recorder.watched().get(name):
                watch = watch or Watch(name, secrets, series.observations, criteria)
                watch.follow(series)
                if spent or watch.limits.total_lower > criteria.fails_above or not watch.wants_more(series, least):
                    return watch.finish(series), watch
            elif spent or recorder.runs >= least:
                return Watched(name, recorder.runs), None
