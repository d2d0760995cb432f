"""Running a `Command`. Each worker is a thread that sees one process at a time from its start to its end."""

import os
import select
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter_ns
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Mode, Session
from pytest_leakage.harness.targets.process.arrivals import Arrival, PauseRecorder
from pytest_leakage.harness.targets.process.children import Children
from pytest_leakage.harness.targets.process.pipes import READ_BYTES, Pipes
from pytest_leakage.harness.targets.process.program import Program
from pytest_leakage.harness.targets.process.workspace import Workspace
from pytest_leakage.harness.targets.run import FILES, STDERR, STDOUT, Ending, Run

BACKGROUND_SECONDS = 1.0
"""What a run leaves in the background may still write files, so it gets so long to end, until one does not."""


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


class Spawner(Session):
    """A session of a `Command`."""

    def __init__(self, command: Program, mode: Mode, *, fresh_dir: bool, by_stdin_alone: bool) -> None:
        super().__init__()
        self._command = command
        self._mode = mode
        self._fresh = fresh_dir or FILES in mode.observed
        self._cwd = command.directory()
        self._env = dict(os.environb)
        self._stdin_was_read = not by_stdin_alone
        self._pauses = PauseRecorder(mode)
        self._awaits_background = FILES in mode.observed | mode.watched
        self._workspaces: Sequence[Workspace | None] = [None] * mode.workers
        self._null = os.open(os.devnull, os.O_RDONLY)
        self._children = Children()
        self._threads = ThreadPoolExecutor(mode.workers)

    def run(self, requests: Sequence[Invocation]) -> Iterable[Run]:
        scratch = self._children.janitor.folder
        if not self._workspaces[0] and (self._fresh or requests[0].secret_file is not None):
            self._workspaces = [Workspace(scratch / str(worker)) for worker in range(self._mode.workers)]
        if self._mode.workers == 1:
            return self._noted(self._run_one(request, self._workspaces[0]) for request in requests)
        runs: list[Any] = [None] * len(requests)
        waiting = iter(range(len(requests)))
        for worker in [self._threads.submit(self._work, requests, waiting, runs, each) for each in self._workspaces]:
            worker.result()
        return self._noted(runs)

    def _noted(self, timed_runs: Iterable[tuple[Run, int]]) -> Iterator[Run]:
        for run, nanoseconds in timed_runs:
            self.nanoseconds.append(nanoseconds)
            yield run

    def _work(
        self, requests: Sequence[Invocation], waiting: Iterator[int], runs: list[Any], workspace: Workspace | None
    ) -> None:
        try:
            for index in waiting:
                runs[index] = self._run_one(requests[index], workspace)
        finally:
            list(waiting)  # After an error, leave the other workers nothing to do.

    def _run_one(self, request: Invocation, workspace: Workspace | None) -> tuple[Run, int]:
        argv, env = request.lay_out(workspace)
        cwd = workspace.enter(request.files) if workspace and self._fresh else self._cwd
        pipes = Pipes(self._null if request.stdin is None else None)
        try:
            unsent = _feed(pipes, memoryview(request.stdin)) if request.stdin is not None else None
            env = self._env | env if env else self._env
            started = perf_counter_ns()
            pid = self._children.start(self._command.path, argv, env, cwd, pipes.child_ends)
            pipes.handed_over()
            deadline = started + self._command.timeout * 1e9
            arrivals: list[Arrival] = []
            stdout, stderr, unsent = self._exchange(pipes, unsent, deadline, arrivals)
            # Past the deadline it may still have ended, with a process that it started holding the pipes open.
            left = (deadline - perf_counter_ns()) / 1e9
            status, ending = self._children.wait(pid, left, spare=self._awaits_background), Ending.EXITED
            if status is None:
                status, ending = self._children.kill(pid), Ending.TIMED_OUT
            nanoseconds = perf_counter_ns() - started
            if not self._children.end_group(pid, BACKGROUND_SECONDS):
                self._awaits_background = False
            if not self._stdin_was_read and pipes.unread() < len(request.stdin or b"") - len(unsent or b""):
                self._stdin_was_read = True
        finally:
            pipes.close()
        run = self._pauses.added(Run(stdout, stderr, status, ending), arrivals, started, started + nanoseconds)
        return run.plus(workspace.leave(self._command.max_output)) if workspace and self._fresh else run, nanoseconds

    def _exchange(
        self, pipes: Pipes, unsent: memoryview | None, deadline: float, arrivals: list[Arrival]
    ) -> tuple[bytes, bytes, memoryview | None]:
        """Write and read until both output pipes close, or time is up. Each read is noted in `arrivals`."""
        output = {pipes.stdout: bytearray(), pipes.stderr: bytearray()}
        poller, still_open = select.poll(), 2
        if unsent:
            poller.register(pipes.stdin, select.POLLOUT)
        for fd in output:
            poller.register(fd, select.POLLIN)
        while still_open:
            left = (deadline - perf_counter_ns()) / 1e6
            for fd, event in poller.poll(max(left, 0)):
                if unsent and fd == pipes.stdin:
                    if not (unsent := _feed(pipes, unsent)):
                        poller.unregister(fd)
                    continue
                if data := os.read(fd, READ_BYTES) if event & select.POLLIN else b"":
                    arrivals.append((STDOUT if fd == pipes.stdout else STDERR, len(output[fd]), perf_counter_ns()))
                    output[fd] += data
                    if len(output[fd]) > self._command.max_output:
                        raise self._command.too_much_output()
                # A short read empties a pipe, and nothing can fill it once its writers are gone.
                if not data or (event & select.POLLHUP and len(data) < READ_BYTES):
                    poller.unregister(fd)
                    still_open -= 1
            if left <= 0:
                break
        return bytes(output[pipes.stdout]), bytes(output[pipes.stderr]), unsent

    def finish(self) -> None:
        if not self._stdin_was_read:
            raise LeakageError(
                "the secret never reaches the program: it was sent on stdin, which no run read. "
                "Pass it the way the program expects, such as {secret} in an argument."
            )

    def close(self) -> None:
        self._children.close()
        self._threads.shutdown()
        self._children.close()  # A worker may have written a file after the first removal.
        os.close(self._null)


def _feed(pipes: Pipes, data: memoryview) -> memoryview:
    """Write what fits, and close stdin after the last of it."""
    if not (rest := pipes.write(data)):
        pipes.close(pipes.stdin)
    return rest
