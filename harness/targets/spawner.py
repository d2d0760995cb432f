"""Running a `Command`: one thread starts the processes and polls all of their pipes."""

import os
import select
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import perf_counter_ns
from typing import TYPE_CHECKING, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Mode, Session
from pytest_leakage.harness.targets.children import Children
from pytest_leakage.harness.targets.pipes import READ_BYTES, Pipes
from pytest_leakage.harness.targets.run import Ending, Run
from pytest_leakage.harness.targets.workspace import Workspace

if TYPE_CHECKING:
    from pytest_leakage.harness.targets.command import Command

EXIT_SPIN_NANOSECONDS = 2_000_000
"""A child's pipes close a moment before it can be reaped. Past this, it is waited for a millisecond at a time."""


class Invocation(NamedTuple):
    """Arguments and variables are in pieces that the path of `secret_file` goes between."""

    argv: tuple[tuple[bytes, ...], ...]
    env: tuple[tuple[bytes, tuple[bytes, ...]], ...]
    stdin: bytes | None
    files: tuple[tuple[str, bytes], ...]
    secret_file: bytes | None

    def lay_out(self, workspace: Workspace | None) -> tuple[list[bytes], dict[bytes, bytes]]:
        """Write the secret's file, and return the final arguments and variables."""
        path = workspace.write_secret(self.secret_file) if workspace and self.secret_file is not None else b""
        return [path.join(word) for word in self.argv], {name: path.join(value) for name, value in self.env}


class _Flight:
    """One process, from its start until its outcome is known."""

    __slots__ = (
        "closed",
        "index",
        "listening",
        "output",
        "pid",
        "pipes",
        "sent",
        "started",
        "unsent",
        "workspace",
    )
    pid: int
    started: int
    closed: int
    """When its last output pipe closed."""

    def __init__(self, index: int, pipes: Pipes, stdin: bytes, workspace: Workspace | None) -> None:
        self.index = index
        self.pipes = pipes
        self.workspace = workspace
        self.sent = len(stdin)
        self.unsent = memoryview(stdin)
        self.output = {pipes.stdout: bytearray(), pipes.stderr: bytearray()}
        self.listening = 2


class Spawner(Session):
    def __init__(self, command: "Command", mode: Mode) -> None:
        super().__init__()
        self._command = command
        self._mode = mode
        self._fresh = command.fresh_dir or mode.files
        self._cwd = command.directory()
        self._timeout = int(command.timeout * 1e9)
        self._env = dict(os.environb)
        self._poller = select.poll()
        self._flights: list[_Flight] = []
        self._by_fd: dict[int, _Flight] = {}
        self._scratch: Path | None = None
        self._workspaces: list[Workspace] = []
        self._stdin_was_read = not command.by_stdin_alone
        self._null = os.open(os.devnull, os.O_RDONLY)
        self._children = Children(self._remove_scratch)

    def run(self, requests: Sequence[Invocation]) -> Iterator[Run]:
        done: dict[int, Run] = {}
        started = 0
        for index in range(len(requests)):
            while index not in done:
                while started < len(requests) and len(self._flights) < self._mode.workers:
                    self._start(started, requests[started])
                    started += 1
                self._wait(done)
            yield done.pop(index)

    def _start(self, index: int, request: Invocation) -> None:
        workspace = self._workspace() if self._fresh or request.secret_file is not None else None
        argv, env = request.lay_out(workspace)
        cwd = workspace.enter(request.files) if workspace and self._fresh else self._cwd
        pipes = Pipes(self._null if request.stdin is None else None)
        flight = _Flight(index, pipes, request.stdin or b"", workspace)
        self._flights.append(flight)
        if request.stdin is not None:
            self._feed(flight)
        env = self._env | env if env else self._env
        flight.started = perf_counter_ns()
        flight.pid = self._children.start(self._command.path, argv, env, cwd, pipes.child_ends)
        pipes.handed_over()
        for fd in flight.output:
            self._listen(fd, select.POLLIN, flight)
        if flight.unsent:
            self._listen(pipes.stdin, select.POLLOUT, flight)

    def _workspace(self) -> Workspace:
        if self._workspaces:
            return self._workspaces.pop()
        self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="leakage-"))
        return Workspace(self._scratch / str(len(self._flights)))

    def _listen(self, fd: int, event: int, flight: _Flight) -> None:
        self._by_fd[fd] = flight
        self._poller.register(fd, event)

    def _unlisten(self, fd: int) -> None:
        del self._by_fd[fd]
        self._poller.unregister(fd)

    def _feed(self, flight: _Flight) -> None:
        flight.unsent = flight.pipes.write(flight.unsent)
        if not flight.unsent:
            if flight.pipes.stdin in self._by_fd:
                self._unlisten(flight.pipes.stdin)
            flight.pipes.close(flight.pipes.stdin)

    def _wait(self, done: dict[int, Run]) -> None:
        now = perf_counter_ns()
        milliseconds = max(0, self._flights[0].started + self._timeout - now) / 1e6
        for flight in self._flights:
            if not flight.listening:
                milliseconds = min(milliseconds, now - flight.closed > EXIT_SPIN_NANOSECONDS)
                os.sched_yield()
        events = self._poller.poll(milliseconds)
        for fd, event in events:
            flight = self._by_fd[fd]
            if event & select.POLLOUT:
                self._feed(flight)
            elif event & select.POLLIN and (data := os.read(fd, READ_BYTES)):
                flight.output[fd] += data
                if len(flight.output[fd]) > self._command.max_output:
                    raise self._command.too_much_output()
            else:
                self._unlisten(fd)
                flight.listening -= 1
                flight.closed = now
        for flight in self._flights[:]:
            status = None if flight.listening else self._children.poll(flight.pid)
            if status is not None:
                done[flight.index] = self._land(flight, status, Ending.EXITED)
            elif now - flight.started > self._timeout:
                # It may have ended while a process that it started held the pipes open.
                status = self._children.poll(flight.pid)
                if status is None:
                    done[flight.index] = self._land(flight, self._children.kill(flight.pid), Ending.TIMED_OUT)
                else:
                    done[flight.index] = self._land(flight, status, Ending.EXITED)

    def _land(self, flight: _Flight, status: int, ending: Ending) -> Run:
        if self._mode.timed:
            self.nanoseconds.append(perf_counter_ns() - flight.started)
        if not self._stdin_was_read:
            self._stdin_was_read = flight.pipes.unread() < flight.sent - len(flight.unsent)
        if flight.listening or flight.unsent:
            for fd in [fd for fd, owner in self._by_fd.items() if owner is flight]:
                self._drain(fd, flight)
                self._unlisten(fd)
        flight.pipes.close()
        self._flights.remove(flight)
        files = None
        if flight.workspace:
            files = flight.workspace.leave(self._command.max_output) if self._fresh else None
            self._workspaces.append(flight.workspace)
        stdout, stderr = flight.output.values()
        return Run(bytes(stdout), bytes(stderr), status, ending, files)

    def _drain(self, fd: int, flight: _Flight) -> None:
        """Keep what was written just before the kill."""
        if fd in flight.output and any(ready == fd for ready, _ in self._poller.poll(0)):
            flight.output[fd] += os.read(fd, 2**20)

    def finish(self) -> None:
        if not self._stdin_was_read:
            raise LeakageError(
                "the secret never reaches the program: it was sent on stdin, which no run read. "
                "Pass it the way the program expects, such as {secret} in an argument."
            )

    def close(self) -> None:
        self._children.close()
        for flight in self._flights:
            flight.pipes.close()
        os.close(self._null)

    def _remove_scratch(self) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
