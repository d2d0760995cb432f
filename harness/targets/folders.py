"""Finding the files that runs write outside a fresh directory, by comparing listings.

Files are found by their times of change, among the first 3,000 entries of the working and of the temporary directory,
and up to 30,000 in those folders of the working directory that changed lately. The test's own temporary folder is
searched as the working directory is, and a function's files are also found by name. If a run adds more than 4 kB to a
file, its first and last 2 kB are kept, with the length, a checksum and any secret's text that lies between. What
`file_news` brings out comes first. For that, a large file is its last megabyte and its changed pages up to 64 MB.
"""

import heapq
import os
import stat
import sys
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pytest_leakage.harness.targets.base import Session
from pytest_leakage.harness.targets.file_news import KEPT_BYTES, ChangedPages, FileNews
from pytest_leakage.harness.targets.process.janitor import PREFIX
from pytest_leakage.harness.targets.run import Run

MOST_ENTRIES = 3000
"""For each folder that is searched. Shallow subfolders come first, and before them those that changed lately."""
LATELY_NANOSECONDS = 600 * 10**9
MOST_RECENT_ENTRIES = 30_000
MOST_READ_BYTES = 2**20
MOST_HASHED_BYTES = 2**26
MOST_READ_FILES = 64
SKIPPED = frozenset({".git", ".hypothesis", ".pytest_cache", "__pycache__", "node_modules", "site-packages"})
# A file's times come from a clock that stands still between two of the kernel's ticks (CLOCK_REALTIME_COARSE).
FILE_CLOCK = 5 if sys.platform == "linux" else time.CLOCK_REALTIME
TICK_SECONDS = time.clock_getres(FILE_CLOCK) if sys.platform == "linux" else 0.001


class FileBaseline(NamedTuple):
    """The moment before a check's first run of any kind."""

    nanoseconds: int
    writes: int | None
    """What `writes_so_far` gave."""
    first_ends_ns: list[int]
    """When the first run and the first round ended, once `run_first_round` has noted that."""
    contents: dict[str, bytes]
    """What the small files in the test's own folders held."""

    @classmethod
    def now(cls, folders: Iterable[str] = ()) -> "FileBaseline":
        """A test's own files have earlier times than this, and those of its runs later ones."""
        contents = {}
        for path in [path for folder in folders for path in changes_since([folder], 0).files][:MOST_READ_FILES]:
            with suppress(OSError):
                if (status := os.lstat(path)).st_size <= MOST_READ_BYTES:
                    contents[path] = _content(path, status)
        return cls(_next_tick(), writes_so_far(), [], contents)

    def run_first_round(self, session: Session, requests: Sequence[Any]) -> Iterator[Run]:
        """The runs of one request for each secret, with a note of when they ended."""
        yield from session.run(requests[:1])
        first = _next_tick()
        yield from session.run(requests[1:]) if requests[1:] else ()
        self.first_ends_ns[:] = first, time.time_ns()


def _next_tick() -> int:
    """The time now. It waits for the clock of files to tick, so that any later change has a later time."""
    _wait_until_after(now := time.time_ns())
    return now


def _wait_until_after(nanoseconds: int) -> None:
    while 0 <= nanoseconds - time.clock_gettime_ns(FILE_CLOCK) < 10**9:
        time.sleep(TICK_SECONDS / 8)


class Changes(NamedTuple):
    """What a search found."""

    folders: dict[str, str]
    """The folders in which something of this user's has changed, each with a name to show it by."""
    files: dict[str, str]
    """The files that have, in the same form, but for those that may as well be another program's."""
    whole: bool = True
    """Whether all of the working directory was searched."""

    def plus(self, other: "Changes") -> "Changes":
        """With what a search of another place found."""
        return Changes(other.folders | self.folders, other.files | self.files, self.whole)


def changes_since(roots: Iterable[str], since_ns: int, own: Iterable[Path] = ()) -> Changes:
    """Search the roots by times of change. All but the first are shared. `own` are the check's own files."""
    skipped = {os.path.realpath(path) for path in own}
    found, first = Changes({}, {}, whole=True), True
    for root in dict.fromkeys(map(os.path.realpath, roots)):
        waiting, entries = [(False, 0, root)], 0
        while waiting and entries < (MOST_RECENT_ENTRIES if first and not waiting[0][0] else MOST_ENTRIES):
            _, depth, folder = heapq.heappop(waiting)
            listing = _listing(folder)
            entries += len(listing) + 1
            with suppress(OSError):  # A file that was removed leaves a trace in its folder alone.
                listing[folder] = os.stat(folder)  # noqa: PTH116
            for path, status in listing.items():
                if stat.S_ISDIR(status.st_mode) and path != folder:
                    heapq.heappush(waiting, (status.st_ctime_ns < since_ns - LATELY_NANOSECONDS, depth + 1, path))
                elif status.st_ctime_ns >= since_ns and path not in skipped:
                    found.folders.setdefault(folder, os.path.relpath(folder, root))
                    if first and path != folder:
                        found.files[path] = os.path.relpath(path, root)
        found, first = found._replace(whole=not waiting) if first else found, False
    return found


def changes_among(paths: Iterable[str], since_ns: int, own: Iterable[Path] = ()) -> Changes:
    """The same for these very files and empty folders. A name includes the folders that are among them."""
    found = Changes({}, {})
    chosen = {Path(os.path.realpath(path)) for path in paths} - {Path(os.path.realpath(path)) for path in own}
    for path in sorted(path for path in chosen if not any(map(_is_skipped, path.parts[-2:]))):
        with suppress(OSError):
            changed = path.stat().st_ctime_ns >= since_ns
            if changed and (path.is_file() or (path.is_dir() and not any(path.iterdir()))):
                name = path.relative_to(next(folder for folder in path.parents if folder not in chosen))
                found.files[str(path)], found.folders[str(path.parent)] = str(name), str(name.parent)
    return found


def open_files() -> list[str]:
    """What this process has open, apart from its standard streams; if the system says."""
    links = {}
    with suppress(OSError):
        for link in list(Path("/proc/self/fd").iterdir()):
            with suppress(OSError):
                links[int(link.name)] = str(link.readlink())
    return sorted({path for path in links.values() if path.startswith("/")} - set(map(links.get, range(3))))


def read_if_changed(path: str, since_ns: int) -> tuple[bytes, int] | None:
    """What a file holds and when it changed, if that is certain to be after the given time."""
    with suppress(OSError):
        if (status := os.lstat(path)).st_ctime_ns > since_ns:
            return _content(path, status), status.st_ctime_ns
    return None


def writes_so_far() -> int | None:
    """How many calls this process, and the children that it has reaped, have made to write; if the system says."""
    try:
        return int(Path("/proc/self/io").read_text().partition("syscw:")[2].split()[0])
    except (OSError, IndexError):
        return None


def _is_skipped(name: str) -> bool:
    return name in SKIPPED or name.startswith(PREFIX)


def _listing(folder: str) -> dict[str, os.stat_result]:
    found = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not _is_skipped(entry.name):
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    if status.st_uid == os.geteuid() or stat.S_ISDIR(status.st_mode):
                        found[entry.path] = status
    return found


class _Known(NamedTuple):
    stamp: tuple[int, int, int]
    content: bytes | None
    """None until the file has been seen to change."""


class FolderWatcher:
    """Says what has been written to some folders, and to new ones in them, since it last looked.

    `sought` are texts that are kept wherever they stand in a file, and `own` are the check's own files.
    """

    def __init__(
        self, folders: dict[str, str], since_ns: int, sought: Sequence[bytes] = (), own: Iterable[Path] = ()
    ) -> None:
        self._sought, self._own = sought, {os.path.realpath(path) for path in own}
        self.written: set[str] = set()
        """The files that have been seen to change."""
        self.altered: set[str] = set()
        """Those of them that got other contents."""
        self.added: dict[str, bytes] = {}
        """What the last call of `changes` found in each file, at full length."""
        self._folders = folders
        self._known: dict[str, _Known] = {}
        self._news: defaultdict[str, FileNews] = defaultdict(FileNews)
        self._pages: defaultdict[str, ChangedPages] = defaultdict(ChangedPages)
        for folder in folders:
            for path, status in _listing(folder).items():
                lately = status.st_ctime_ns >= since_ns
                self._known[path] = _Known(_stamp(status), _content(path, status) if lately else None)
        time.sleep(TICK_SECONDS)

    def changes(self) -> bytes | None:
        """The names, modes and new contents of the files that changed, as one text. Of a log, what was added."""
        lines, listed, latest, self.added = [], set(), 0, {}
        waiting = list(self._folders.items())
        while waiting:
            folder, shown = waiting.pop()
            for path, status in sorted(_listing(folder).items()):
                listed.add(path)
                before, name = self._known.get(path), os.path.normpath(os.path.join(shown, os.path.basename(path)))  # noqa: PTH118, PTH119
                is_folder = stat.S_ISDIR(status.st_mode)
                if path in self._own or (before and (is_folder or before.stamp == _stamp(status))):
                    continue
                self.written.add(path)
                latest = max(latest, status.st_ctime_ns)
                waiting += [(path, name)] * is_folder
                content = _content(path, status)
                if not before or before.content != content:
                    self.altered.add(path)
                old = (before and before.content) or b""
                added = content[len(old) :] if len(content) > len(old) and content.startswith(old) else content
                if before and status.st_size > max(MOST_READ_BYTES, before.stamp[1]):
                    added = content[before.stamp[1] - status.st_size :]
                self._known[path] = _Known(_stamp(status), content)
                kept = self._kept(path, status, content, added)
                lines.append(b"%s %o\n%s" % (os.fsencode(name), stat.S_IMODE(status.st_mode), kept))
        for path in self._known.keys() - listed:
            if os.path.dirname(path) in self._folders:  # noqa: PTH120
                lines.append(os.fsencode(f"{os.path.basename(path)} removed"))  # noqa: PTH119
            del self._known[path]
            self._news.pop(path, None)
            self._pages.pop(path, None)
        _wait_until_after(latest)  # So that the next write to the same file gets another time.
        return b"\n".join(sorted(lines)) or None

    def _kept(self, path: str, status: os.stat_result, content: bytes, added: bytes) -> bytes:
        is_cut = status.st_size > MOST_READ_BYTES and added == content
        pages = self._pages[path].among(_start(path, status)) if is_cut else b""
        self.added[path] = whole = added + pages
        counts = +Counter({text: whole.count(text) for text in self._sought})
        return self._news[path].of(status.st_size, content + pages, whole, counts) + _abridged(added, counts)


def _abridged(added: bytes, counts: Counter[bytes]) -> bytes:
    """Decoders read every byte, so the middle of a long text is left to a checksum and the sought texts in it."""
    if len(added) <= 2 * KEPT_BYTES:
        return added
    held = b" ".join(b"%s (%d)" % (text[:KEPT_BYTES], count) for text, count in counts.items())
    return b"%s %s %d %08x %s" % (held, added[:KEPT_BYTES], len(added), zlib.crc32(added), added[-KEPT_BYTES:])


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ctime_ns, status.st_size, status.st_ino


def _start(path: str, status: os.stat_result) -> bytes:
    """What comes before the end of a large file."""
    if status.st_size > MOST_READ_BYTES and stat.S_ISREG(status.st_mode):
        with suppress(OSError), Path(path).open("rb") as file:
            return file.read(min(status.st_size - MOST_READ_BYTES, MOST_HASHED_BYTES))
    return b""


def _content(path: str, status: os.stat_result) -> bytes:
    """Of a large file, a checksum and its end."""
    with suppress(OSError):
        if stat.S_ISLNK(status.st_mode):
            return bytes(Path(path).readlink())
        if stat.S_ISREG(status.st_mode):
            start = _start(path, status)
            with Path(path).open("rb") as file:
                file.seek(max(status.st_size - MOST_READ_BYTES, 0))
                return (b"%08x " % zlib.crc32(start) if start else b"") + file.read(MOST_READ_BYTES)
    return b""
