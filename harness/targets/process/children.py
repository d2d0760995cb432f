"""Starting processes so that none outlives its check. Each child leads a process group of its own."""

import os
import select
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.process.janitor import CleanupProcess

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
FIRST_PAUSE_SECONDS = 1e-5
LONGEST_PAUSE_SECONDS = 1e-3
PYTHON_IGNORES = (signal.SIGPIPE, signal.SIGXFSZ)


_open: "weakref.WeakSet[Children]" = weakref.WeakSet()
_signalled: "weakref.WeakSet[Children]" = weakref.WeakSet()
"""Until these are closed no thread starts anything, or a queued job would replace what was just killed."""


class Children:
    """The processes of one session, and a private folder that is removed once they are gone.

    Signal handlers must be put back in the order in which they were set, so children that outlast other sessions go
    without `signals`. Their janitor still ends them if this process is ended.
    """

    def __init__(self, *, signals: bool = True) -> None:
        _open.add(self)
        self._janitor: CleanupProcess | None = None
        self._alive: dict[int, subprocess.Popen[bytes] | None] = {}
        self._orphaned: set[int] = set()
        """The groups that were spared when their leader ended."""
        self._closed = False
        self._lock = threading.RLock()
        self._starting: int | None = None
        self._postponed: int | None = None
        self._handlers: dict[int, Callable[[int, FrameType | None], Any] | int] = {}
        if signals and threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                handler = signal.getsignal(number)
                if handler is not None and handler != signal.SIG_IGN:
                    self._handlers[number] = handler
                    signal.signal(number, self._on_signal)

    @property
    def janitor(self) -> CleanupProcess:
        """Started on first use."""
        with self._lock:
            if self._closed or _signalled:
                raise LeakageError("the check was stopped.")
            self._janitor = self._janitor or CleanupProcess()
            return self._janitor

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        handler = self._handlers[number]
        if self._starting == threading.get_ident():
            self._postponed = number  # The new child's pid is not on record yet.
            return
        if not callable(handler) or handler is signal.default_int_handler:
            _signalled.add(self)
            for children in list(_open):  # Those of other threads too, which no exception would reach.
                children._stop()
        if callable(handler):
            handler(number, frame)
        else:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    def start(
        self,
        program: str,
        argv: Sequence[bytes],
        env: Mapping[bytes, bytes],
        cwd: str | None,
        fds: Sequence[int],
    ) -> int:
        """Start a child with `fds` as its stdin, stdout and stderr."""
        with self._lock:
            janitor = self.janitor
            self._starting = threading.get_ident()
            try:
                if cwd is None:  # posix_spawn is the quicker call, but it cannot change directory.
                    actions = [(os.POSIX_SPAWN_DUP2, fd, stream) for stream, fd in enumerate(fds)]
                    pid = os.posix_spawn(
                        program, tuple(argv), env, file_actions=actions, setpgroup=0, setsigdef=PYTHON_IGNORES
                    )
                    self._alive[pid] = None
                    janitor.remember(pid)
                    return pid
                stdin, stdout, stderr = fds
                process = subprocess.Popen(
                    argv,
                    executable=program,
                    env=env,
                    cwd=cwd,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    process_group=0,
                )
                self._alive[process.pid] = process
                janitor.remember(process.pid)
                return process.pid
            except OSError as error:
                raise LeakageError(
                    f"cannot start {program}: {error.strerror}. A script needs a #! line that names an installed "
                    "interpreter, and a long secret belongs on stdin or in a file."
                ) from None
            finally:
                self._starting = None
                if self._postponed is not None:
                    number, self._postponed = self._postponed, None
                    signal.raise_signal(number)

    def poll(self, pid: int, *, spare: bool = False) -> int | None:
        """The exit status if the child has ended. What it left running is killed, or spared until `end_group`."""
        with self._lock:
            if self._closed:
                raise LeakageError("the check was stopped.")  # What we killed is no observation.
            done, status = os.waitpid(pid, os.WNOHANG)
            if not done:
                return None
            if _signal_group(pid, 0 if spare else signal.SIGKILL) and spare:
                self._orphaned.add(pid)
            return self._forget(pid, status)

    def end_group(self, pid: int, seconds: float) -> bool:
        """Give what a child left running so long to end, and kill it then. Says whether it ended by itself."""
        if pid not in self._orphaned:
            return True
        deadline = time.monotonic() + seconds
        while (running := _group_is_running(pid)) and time.monotonic() < deadline and not self._closed:
            time.sleep(LONGEST_PAUSE_SECONDS)
        with self._lock:
            if pid in self._orphaned and self._janitor:
                self._orphaned.remove(pid)
                _signal_group(pid, signal.SIGKILL)
                self._janitor.forget(pid)
        return not running

    def wait(self, pid: int, seconds: float, *, spare: bool = False) -> int | None:
        """`poll`, waiting up to so long. A child's pipes close a moment before it can be reaped."""
        deadline, pause = time.monotonic() + seconds, FIRST_PAUSE_SECONDS
        while (status := self.poll(pid, spare=spare)) is None and (left := deadline - time.monotonic()) > 0:
            if not _sleep_until_exit(pid, left):
                time.sleep(pause := min(2 * pause, LONGEST_PAUSE_SECONDS))
        return status

    def kill(self, pid: int) -> int:
        """End the child and its group. The status is the child's own if it had ended already."""
        with self._lock:
            if pid not in self._alive:
                return -signal.SIGKILL
            _signal_group(pid, signal.SIGKILL)
            try:
                os.kill(pid, signal.SIGKILL)  # It may have left its group.
                return self._forget(pid, os.waitpid(pid, 0)[1])
            except (ProcessLookupError, ChildProcessError):  # An interrupt came just after it was reaped.
                return self._forget(pid, signal.SIGKILL)

    def _forget(self, pid: int, status: int) -> int:
        code = os.waitstatus_to_exitcode(status)
        if self._janitor and pid not in self._orphaned:
            self._janitor.forget(pid)
        if process := self._alive.pop(pid):
            process.returncode = code
        return code

    def _stop(self) -> None:
        with self._lock:
            self._closed = True
            for pid in list(self._alive):
                self.kill(pid)
            for pid in list(self._orphaned):
                self.end_group(pid, 0)
            if self._janitor:
                self._janitor.close()

    def close(self) -> None:
        """Kill all that still runs, and remove the folder."""
        self._stop()
        _open.discard(self)
        _signalled.discard(self)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self._handlers.clear()


def _sleep_until_exit(pid: int, seconds: float) -> bool:
    """Without reaping the child. False at once where that cannot be done: macOS, and Linux before 5.3."""
    try:
        ended = os.pidfd_open(pid)
    except (AttributeError, OSError):
        return False
    try:
        poller = select.poll()
        poller.register(ended, select.POLLIN)
        poller.poll(1000 * seconds)
    finally:
        os.close(ended)
    return True


def _group_is_running(pid: int) -> bool:
    """Orphans that have ended stay in their group until init reaps them, which in a container may be never."""
    if not _signal_group(pid, 0):
        return False
    states = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(path.name)) == pid:
                states.append((path / "stat").read_bytes().rpartition(b")")[2].split()[:1])
    return not states or any(state != [b"Z"] for state in states)


def _signal_group(pid: int, number: int) -> bool:
    """Says whether the group had a member."""
    try:
        os.killpg(pid, number)
    except (ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies.
        return False
    return True
