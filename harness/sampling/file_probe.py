"""Watching the files that a target writes where it runs, on runs that are made for the purpose, one at a time."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.watch import Watch
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling.schedule import Plan, Schedule
from pytest_leakage.harness.sampling.sources import run_alone
from pytest_leakage.harness.targets.base import Mode, Session, Target
from pytest_leakage.harness.targets.folders import FolderWatcher, changes_since, writes_so_far
from pytest_leakage.harness.targets.run import FILES, Run
from pytest_leakage.harness.values import Frozen
from pytest_leakage.reports.results.leakage import Watched

FIRST_RUNS = 32
"""If so many write nothing, then what changed in the temporary directory was not the target's doing."""
GROWTH = 0.25
LISTED_FILES = 3


class Probed(NamedTuple):
    """What came of looking for files."""

    findings: Watched | None = None
    watch: Watch | None = None
    """If the files varied."""
    unseen: tuple[str, ...] = ()
    """Files that could not be watched, in words."""


class FileProbe:
    """Looks for what changed during a check, and then watches those folders run by run."""

    def __init__(self, target: Target, mode: Mode, schedule: Schedule, view: View, criteria: Criteria) -> None:
        self._target, self._schedule, self._view, self._criteria = target, schedule, view, criteria
        self._mode = replace(mode.alone(), lock_step=True, after_setup=self._changes)
        self._secrets = len(schedule.secrets.values)
        self._buffers: list[IO[Any]] = []

    def run(
        self, since_ns: int, own: list[Path], *, flush: bool, writes: int | None, runs: int, seconds: float
    ) -> Probed:
        """Search, and watch what is found.

        Args:
            since_ns: When the check began.
            own: The files that the check itself writes.
            flush: Whether files may be open.
            writes: What `writes_so_far` gave as the check began, or None if the target shows signs of writing.
            runs: How many runs the check took.
            seconds: How long the watching may take.
        """
        self._buffers = self._target.file_buffers() if flush else []
        self._flush()
        # All programs share the temporary directory. If nothing here has written at all, what changed there is theirs.
        silent = writes is not None and writes == writes_so_far()
        changes = changes_since(self._target.folders()[: 1 if silent else None], since_ns, own)
        unseen: tuple[str, ...] = () if changes.whole else ("files deep in the working directory",)
        if not changes.folders:
            return Probed(unseen=unseen)
        self._folders, self._deadline = FolderWatcher(changes.folders, since_ns), time.monotonic() + seconds
        # A file in the working directory changed in some of the check's runs, so it takes as many to see it again.
        least = runs if changes.files else FIRST_RUNS
        with closing(self._target.open(self._mode)) as session:
            found = self._watch(session, least)
            session.finish()
        traits = self._target.traits
        if not found.watch and traits.long_lived and traits.restartable and self._folders.changes():
            found = self._watch(None, FIRST_RUNS)  # The process writes only as it ends, so each run gets its own.
        if others := sorted(name for path, name in changes.files.items() if path not in self._folders.written):
            more = " and more" * (len(others) > LISTED_FILES)
            unseen += (
                f"files that changed, but in no run that was watched ({', '.join(others[:LISTED_FILES])}{more})",
            )
        return found._replace(unseen=unseen)

    def _watch(self, session: Session | None, least: int) -> Probed:
        """Run until the files are shown to leak, or do not look as if they might."""
        secrets, criteria = self._secrets, self._criteria
        recorder, watch = Recorder(self._view, secrets, public=self._schedule.has_public), None
        while True:
            plan = self._schedule.draw(-(-max(FIRST_RUNS, int(recorder.runs * GROWTH)) // secrets) * secrets)
            recorder.add(plan.secret, self._with_files(session, plan), plan.public, [])
            spent = time.monotonic() > self._deadline or not recorder.can_watch_more(FILES)
            if series := recorder.watched().get(FILES):
                watch = watch or Watch(FILES, secrets, series.observations, criteria)
                watch.follow(series)
                if spent or watch.limits.total_lower > criteria.fails_above or not watch.wants_more(series, least):
                    return Probed(watch.finish(series), watch)
            elif spent or recorder.runs >= least:
                return Probed(Watched(FILES, recorder.runs))

    def _with_files(self, session: Session | None, plan: Plan) -> Iterator[Run]:
        for request in plan.requests:
            (run,) = session.run([request]) if session else run_alone(self._target, self._mode, [request]).runs
            # What is in a fresh directory is left out here, as it is watched on the runs that count.
            yield run.plus({FILES: self._changes()})

    def _changes(self) -> Frozen:
        self._flush()
        return self._folders.changes()

    def _flush(self) -> None:
        for file in self._buffers:
            with suppress(OSError, ValueError, RuntimeError):
                file.flush()
