"""Watching the files that a target writes where it runs, on runs that are made for the purpose, one at a time."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.watch import Watch
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling.schedule import Plan, Schedule
from pytest_leakage.harness.targets.base import Mode, Session, Target
from pytest_leakage.harness.targets.folders import FolderWatcher
from pytest_leakage.harness.targets.run import FILES, Run
from pytest_leakage.reports.results.leakage import Watched

FIRST_RUNS = 32
"""If so many write nothing, or always the same, then what changed was not the target's doing, or tells nothing."""
GROWTH = 0.25


def probe_files(
    target: Target,
    mode: Mode,
    schedule: Schedule,
    view: View,
    criteria: Criteria,
    folders: FolderWatcher,
    *,
    seconds: float,
) -> tuple[Watched, Watch | None]:
    """Run until the files are shown to leak, or do not look as if they might. The watch comes too, if they varied."""
    secrets, deadline = len(schedule.secrets.values), time.monotonic() + seconds
    recorder, watch = Recorder(view, secrets, public=schedule.has_public), None
    with closing(target.open(replace(mode.alone(), lock_step=True))) as session:
        folders.changes()
        while True:
            plan = schedule.draw(-(-max(FIRST_RUNS, int(recorder.runs * GROWTH)) // secrets) * secrets)
            recorder.add(plan.secret, _with_files(session, plan, folders), plan.public, [])
            if not (series := recorder.watched().get(FILES)):
                return Watched(FILES, recorder.runs), None
            watch = watch or Watch(FILES, secrets, series.observations, criteria)
            watch.follow(series)
            spent = time.monotonic() > deadline or not recorder.can_watch_more(FILES)
            if spent or watch.limits.total_lower > criteria.fails_above or not watch.wants_more(series, 0):
                return watch.finish(series), watch


def _with_files(session: Session, plan: Plan, folders: FolderWatcher) -> Iterator[Run]:
    for request in plan.requests:
        (run,) = session.run([request])
        # In a fresh directory, the files are watched on the runs that count.
        yield Run.of(run.ending, run.channels | {FILES: folders.changes()})
