"""Watching the files that a target writes where it runs, on runs that are made for the purpose, one at a time.

Those runs count toward no other limit. A file that changes in none of them is listed as not observed, and is left to
`guards.written_once`.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, NamedTuple

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.recorder import Recorder
from pytest_leakage.harness.analysis.watch import Watch
from pytest_leakage.harness.guards.written_once import WrittenOnce
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.sampling.schedule import Plan, Schedule
from pytest_leakage.harness.sampling.sources import run_alone
from pytest_leakage.harness.targets.base import Mode, Session, Target
from pytest_leakage.harness.targets.folders import (
    FileBaseline,
    FolderWatcher,
    changes_since,
    read_if_changed,
    writes_so_far,
)
from pytest_leakage.harness.targets.run import FILES, Run
from pytest_leakage.harness.traces.format import SUFFIX
from pytest_leakage.reports.results.leakage import Watched

FIRST_RUNS = 32
"""If so many write nothing, then what changed in the temporary directory was not the target's doing."""
GROWTH = 0.25
LISTED_FILES = 3
MOST_READ_FILES = 64
NOT_A_RUNS_DOING = re.compile(rf"\.py\Z|{re.escape(SUFFIX)}\b")
"""A test that is edited meanwhile holds the secrets, and so may the runs that another check saves."""


class FileFindings(NamedTuple):
    """What came of looking for files."""

    findings: Watched | None = None
    watch: Watch | None = None
    """If the files varied."""
    unseen: tuple[str, ...] = ()
    """Files that could not be watched, in words."""


class WrittenFiles:
    """The folders in which something has changed since a check began, and what is written to them from now on.

    Args:
        target: Whose folders to search.
        baseline: When the check began.
        own: The files that the check itself writes.
        flush: Whether files may be open.
        may_be_silent: Whether the target showed no sign of writing.
        sought: Texts that are kept even from the middle of a long file.
    """

    def __init__(
        self,
        target: Target,
        baseline: FileBaseline,
        own: list[Path],
        *,
        flush: bool,
        may_be_silent: bool,
        sought: Sequence[bytes] = (),
    ) -> None:
        self._buffers: list[IO[Any]] = target.file_buffers() if flush else []
        self._may_be_silent = may_be_silent
        self._flush()
        # All programs share the temporary directory. If nothing here has written at all, what changed there is theirs.
        silent = may_be_silent and baseline.writes is not None and baseline.writes == writes_so_far()
        self.found = changes_since(target.folders()[: 1 if silent else None], baseline.nanoseconds, own)
        self._watcher = FolderWatcher(self.found.folders, baseline.nanoseconds, sought) if self.found.folders else None

    def changes(self) -> bytes | None:
        """What has been written since the last call."""
        self._flush()
        return self._watcher.changes() if self._watcher else None

    def are_not_ours(self, writes: int | None) -> bool:
        """Whether only shared folders changed, and nothing here has written since `writes_so_far` gave this."""
        return self._may_be_silent and not self.found.files and writes is not None and writes == writes_so_far()

    def not_written_again(self) -> dict[str, str]:
        """The files of the working directory that had changed, and that no call of `changes` has seen."""
        written = self._watcher.written if self._watcher else ()
        return {path: name for path, name in sorted(self.found.files.items()) if path not in written}

    def _flush(self) -> None:
        for file in self._buffers:
            with suppress(OSError, ValueError, RuntimeError):
                file.flush()


def written_once(searches: list[WrittenFiles], baseline: FileBaseline) -> list[WrittenOnce]:
    """The files that changed after the start, and that none of these saw change again."""
    left = [search.not_written_again() for search in searches]
    paths = [path for each in left[:1] for path in each if all(path in other for other in left)]
    paths = [path for path in paths if not NOT_A_RUNS_DOING.search(path)][:MOST_READ_FILES]
    return [
        WrittenOnce(left[0][path], *read) for path in paths if (read := read_if_changed(path, baseline.nanoseconds))
    ]


class FileProbe:
    """Watches the folders that changed during a check, run by run."""

    def __init__(
        self, target: Target, mode: Mode, schedule: Schedule, view: View, criteria: Criteria, files: WrittenFiles
    ) -> None:
        self._target, self._schedule, self._view, self._criteria, self._files = target, schedule, view, criteria, files
        self._mode = replace(mode.alone(), lock_step=True, after_setup=files.changes)
        self._secrets = len(schedule.secrets.values)

    def run(self, runs: int, seconds: float) -> FileFindings:
        """Watch for at most so many `seconds`. The check itself took so many `runs`."""
        changes = self._files.found
        unseen: tuple[str, ...] = () if changes.whole else ("files deep in the working directory",)
        if not changes.folders:
            return FileFindings(unseen=unseen)
        self._deadline = time.monotonic() + seconds
        # A file in the working directory changed in some of the check's runs, so it takes as many to see it again.
        least = runs if changes.files else FIRST_RUNS
        with closing(self._target.open(self._mode)) as session:
            found = self._watch(session, least)
            session.finish()
        traits = self._target.traits
        if not found.watch and traits.long_lived and traits.restartable and self._files.changes():
            found = self._watch(None, FIRST_RUNS)  # The process writes only as it ends, so each run gets its own.
        if others := list(self._files.not_written_again().values()):
            more = " and more" * (len(others) > LISTED_FILES)
            unseen += (
                f"files that changed, but in no run that was watched ({', '.join(others[:LISTED_FILES])}{more})",
            )
        return found._replace(unseen=unseen)

    def _watch(self, session: Session | None, least: int) -> FileFindings:
        """Run until the files are shown to leak, or do not look as if they might."""
        secrets, criteria = self._secrets, self._criteria
        recorder, watch = Recorder(self._view, secrets, public=self._schedule.has_public), None
        while True:
            plan = self._schedule.draw(-(-max(FIRST_RUNS, int(recorder.runs * GROWTH)) // secrets) * secrets)
            writes, is_first = writes_so_far(), not recorder.runs
            recorder.add(plan.secret, self._with_files(session, plan), plan.public, [])
            # The check itself may have written before, as it does to send jobs to an executor.
            if is_first and self._files.are_not_ours(writes):
                return FileFindings(Watched(FILES, recorder.runs))
            spent = time.monotonic() > self._deadline or not recorder.can_watch_more(FILES)
            if series := recorder.watched().get(FILES):
                watch = watch or Watch(FILES, secrets, series.observations, criteria)
                watch.follow(series)
                if spent or watch.limits.total_lower > criteria.fails_above or not watch.wants_more(series, least):
                    return FileFindings(watch.finish(series), watch)
            elif spent or recorder.runs >= least:
                return FileFindings(Watched(FILES, recorder.runs))

    def _with_files(self, session: Session | None, plan: Plan) -> Iterator[Run]:
        for request in plan.requests:
            (run,) = session.run([request]) if session else run_alone(self._target, self._mode, [request]).runs
            # What is in a fresh directory is left out here, as it is watched on the runs that count.
            yield run.plus({FILES: self._files.changes()})
