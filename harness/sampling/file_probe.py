"""Watching the files that a target writes where it runs, on runs that are made for the purpose, one at a time.

Those runs count toward no other limit. A file that changes in none of them is listed as not observed, and is left to
`guards.written_once`.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.watch import Watch
from pytest_leakage.harness.guards.kept_secrets import Piles
from pytest_leakage.harness.guards.own_places import ChangedPlaces
from pytest_leakage.harness.guards.secret_texts import SecretTexts
from pytest_leakage.harness.guards.written_once import WrittenOnce
from pytest_leakage.harness.sampling.apart import FIRST_RUNS, WatchApart
from pytest_leakage.harness.sampling.schedule import Plan
from pytest_leakage.harness.sampling.sources import run_alone
from pytest_leakage.harness.targets.base import Mode, Session, Target
from pytest_leakage.harness.targets.folders import (
    MOST_READ_FILES,
    FileBaseline,
    FolderWatcher,
    changes_among,
    changes_since,
    read_if_changed,
    writes_so_far,
)
from pytest_leakage.harness.targets.run import FILES, Run
from pytest_leakage.harness.traces.format import SUFFIX
from pytest_leakage.reports.results.leakage import Guard, Watched

LISTED_FILES = 3
NOT_A_RUNS_DOING = re.compile(rf"\.py\Z|{re.escape(SUFFIX)}\b")
"""A test that is edited meanwhile holds the secrets, and so may the runs that another check saves."""


class FileFindings(NamedTuple):
    """What came of looking for files."""

    findings: Watched | None = None
    watch: Watch | None = None
    """If the files varied."""
    unseen: tuple[str, ...] = ()
    """Files that could not be watched, in words."""
    guards: tuple[Guard, ...] = ()
    """The alarms on what the files keep from run to run."""


class WrittenFiles:
    """The folders in which something has changed since a check began, and what is written to them from now on.

    Args:
        target: Whose folders to search.
        baseline: When the check began.
        own: The files that the check itself writes. Those of pytest are added, unless the target opens them.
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
        pytests = set(scope.own_files()) - set(map(os.path.realpath, target.paths_written()))
        since, own = baseline.nanoseconds, [*own, *map(Path, pytests)]
        found = changes_since(target.folders()[: 1 if silent else None], since, own)
        for folder in scope.current().folders():
            found = found.plus(changes_since([folder], since, own))
        found = found.plus(changes_among(target.paths_written(), since, own))
        # Any part of this process may hold a file open, so those are watched but are not taken for caches.
        held = changes_among([] if silent else target.paths_held_open(), since, own)
        self.found, self._names = found.plus(held._replace(files={})), found.plus(held).files
        self._watcher = FolderWatcher(self.found.folders, since, sought, own) if self.found.folders else None
        self._set_up: set[str] = set()

    def changes(self) -> bytes | None:
        """What has been written since the last call."""
        self._flush()
        return self._watcher.changes() if self._watcher else None

    def pass_over_setup(self) -> None:
        """What has been written since the last call of `changes` is a set-up's doing, and not the target's."""
        self.changes()
        self._set_up.update(self._watcher.added if self._watcher else ())

    def last_added(self) -> list[tuple[str, bytes]]:
        """What the last call of `changes` found in the target's own files, with their names."""
        added = self._watcher.added if self._watcher else {}
        return [(self._names[path], text) for path, text in added.items() if path in self._names]

    def are_not_ours(self, writes: int | None) -> bool:
        """Whether only shared folders changed, and nothing here has written since `writes_so_far` gave this."""
        return self._may_be_silent and not self.found.files and writes is not None and writes == writes_so_far()

    def not_written_again(self) -> dict[str, str]:
        """The target's own files that had changed, and that no call of `changes` has seen."""
        written = self._watcher.written if self._watcher else ()
        return {path: name for path, name in sorted(self.found.files.items()) if path not in written}

    def not_altered(self) -> dict[str, str]:
        """The same, and those that the target wrote again with just what they held."""
        altered = self._watcher.altered | self._set_up if self._watcher else ()
        return {path: name for path, name in sorted(self.found.files.items()) if path not in altered}

    def _flush(self) -> None:
        for file in self._buffers:
            with suppress(OSError, ValueError, RuntimeError):
                file.flush()


def written_once(searches: list[WrittenFiles], baseline: FileBaseline) -> list[WrittenOnce]:
    """The files that changed after the start, and whose contents none of these saw change again."""
    left = [search.not_altered() for search in searches]
    paths = [path for each in left[:1] for path in each if all(path in other for other in left)]
    paths = [path for path in paths if not NOT_A_RUNS_DOING.search(path)][:MOST_READ_FILES]
    return [
        WrittenOnce(left[0][path], read[0], read[1] if path in searches[0].not_written_again() else None)
        for path in paths
        if (read := read_if_changed(path, baseline.nanoseconds)) and read[0] != baseline.contents.get(path)
    ]


class FileProbe:
    """Watches the folders that changed during a check, run by run."""

    def __init__(
        self, target: Target, mode: Mode, watch: WatchApart, files: WrittenFiles, secrets: SecretTexts
    ) -> None:
        self._target, self._watch, self._files = target, watch, files
        self._piles, self._places = Piles(secrets), ChangedPlaces()
        self._mode = replace(mode.alone(), lock_step=True, after_setup=files.pass_over_setup)
        self._just_written: set[str] = set()

    def run(self) -> FileFindings:
        """Watch until there is an answer, or the time is up."""
        changes = self._files.found
        unseen: tuple[str, ...] = () if changes.whole else ("files deep in the working directory",)
        if not changes.folders:
            return FileFindings(unseen=unseen)
        # A file of the target's own changed in some of the check's runs, so it takes as many to see it again.
        least = self._watch.comparison.runs if changes.files else FIRST_RUNS
        with closing(self._target.open(self._mode)) as session:
            findings, watch = self._watched(session, least)
            session.finish()
        traits = self._target.traits
        if not watch and traits.long_lived and traits.restartable and self._files.changes():
            # The process writes only as it ends, so each run gets its own.
            findings, watch = self._watched(None, FIRST_RUNS)
        if others := [name for path, name in self._files.not_written_again().items() if not Path(path).is_dir()]:
            more = " and more" * (len(others) > LISTED_FILES)
            unseen += (
                f"files that changed, but in no run that was watched ({', '.join(others[:LISTED_FILES])}{more})",
            )
        return FileFindings(findings, watch, unseen, (*self._piles.guards(FILES), *self._places.guards()))

    def _watched(self, session: Session | None, least: int) -> tuple[Watched, Watch | None]:
        # The check itself may have written before, as it does to send jobs to an executor.
        in_vain = partial(self._files.are_not_ours, writes_so_far())
        return self._watch.run(partial(self._with_files, session), least, in_vain)

    def _with_files(self, session: Session | None, plan: Plan) -> Iterator[Run]:
        for secret, request in zip(plan.secret.tolist(), plan.requests, strict=True):
            (run,) = session.run([request]) if session else run_alone(self._target, self._mode, [request]).runs
            # What is in a fresh directory is left out here, as it is watched on the runs that count.
            written = self._files.changes()
            for name, added in (latest := self._files.last_added()):
                # If every run writes to a file, the watch tells a secret from a word that each run adds.
                self._piles.add(name, added, only_mixed=name in self._just_written)
                self._places.add(name, added, secret)
            self._just_written = {name for name, _ in latest}
            yield run.plus({FILES: written})
