"""The pipes of one persistent process: write, read and wait, without ever blocking on a full pipe."""

import os
import select
import sys
from pathlib import Path
from time import perf_counter, perf_counter_ns, sleep

from pytest_leakage.harness.targets.process.arrivals import Arrival
from pytest_leakage.harness.targets.process.children import Children
from pytest_leakage.harness.targets.process.pipes import READ_BYTES, Pipes
from pytest_leakage.harness.targets.process.program import Program
from pytest_leakage.harness.targets.process.templates import as_bytes
from pytest_leakage.harness.targets.run import STDERR, STDOUT

BUSY_SECONDS = 0.1
"""The longest wait for a process that keeps computing after its reply."""
SPIN_SECONDS = 0.0002


class LineProcess:
    """One running process, and what it has written that is not yet taken."""

    def __init__(self, program: Program, children: Children) -> None:
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.arrivals: list[Arrival] = []
        """The reads since the last request was sent."""
        self.lines = 0
        """Complete lines in `stdout`."""
        self.ended = False
        """Whether stdout has been closed."""
        self.answered = 0
        self._program = program
        self._children = children
        self._unsent = memoryview(b"")
        self._partial = 0
        self._stat = -1
        self.pipes = pipes = Pipes()
        env = dict(os.environb) | {os.fsencode(name): as_bytes(value) for name, value in program.env.items()}
        argv = [as_bytes(word) for word in program.argv]
        try:
            self._pid = children.start(program.path, argv, env, program.directory(), pipes.child_ends)
        except BaseException:
            pipes.close()
            raise
        pipes.handed_over()
        self._poller = select.poll()
        self._poller.register(pipes.stdout, select.POLLIN)
        self._poller.register(pipes.stderr, select.POLLIN)
        if sys.platform == "linux" and Path("/proc/self/stat").exists():
            self._stat = os.open(f"/proc/{self._pid}/stat", os.O_RDONLY)

    @property
    def shows_when_idle(self) -> bool:
        return self._stat >= 0

    def send(self, data: bytes) -> None:
        self.arrivals.clear()
        self._unsent = self.pipes.write(memoryview(bytes(self._unsent) + data if self._unsent else data))
        if self._unsent:
            self._poller.register(self.pipes.stdin, select.POLLOUT)

    def pump(self, seconds: float) -> bool:
        """Move whatever is ready within so many seconds, and say whether anything was."""
        events = self._poller.poll(max(seconds, 0) * 1000)
        for fd, _ in events:
            if fd == self.pipes.stdin:
                self._unsent = self.pipes.write(self._unsent)
                if not self._unsent:
                    self._poller.unregister(fd)
            elif not (data := os.read(fd, READ_BYTES)):
                self._poller.unregister(fd)
                self.ended |= fd == self.pipes.stdout
            elif fd == self.pipes.stdout:
                self.arrivals.append((STDOUT, len(self.stdout), perf_counter_ns()))
                self.stdout += data
                lines = data.count(b"\n")
                self.lines += lines
                self._partial = 0 if lines else self._partial + len(data)
            else:
                self.arrivals.append((STDERR, len(self.stderr), perf_counter_ns()))
                self.stderr += data
        if max(self._partial, len(self.stderr)) > self._program.max_output:
            raise self._program.too_much_output()
        return bool(events)

    def await_lines(self, lines: int, seconds: float) -> bool:
        deadline = perf_counter() + seconds
        while self.lines < lines and not self.ended:
            left = deadline - perf_counter()
            self.pump(left)
            if left <= 0:
                break
        return self.lines >= lines

    def await_idle(self) -> None:
        """Wait until the process blocks, as it does on the next request, and collect what it wrote."""
        started = perf_counter()
        while self._running() and (waited := perf_counter() - started) < BUSY_SECONDS:
            if self.pump(0):
                continue
            if waited < SPIN_SECONDS:
                os.sched_yield()
            else:
                sleep(SPIN_SECONDS)
        while self.pump(0) and perf_counter() - started < BUSY_SECONDS:
            pass

    def _running(self) -> bool:
        # proc_pid_stat(5): the state follows the name, which is in parentheses and at most 16 bytes long.
        return self._stat >= 0 and os.pread(self._stat, 64, 0).rpartition(b") ")[2][:1] in (b"R", b"D")

    def take(self) -> tuple[bytes, bytes]:
        """All that has been read from stdout and stderr."""
        taken = bytes(self.stdout), bytes(self.stderr)
        self.stdout.clear()
        self.stderr.clear()
        self.lines = 0
        return taken

    def skip_lines(self, lines: int) -> None:
        self.stdout = self.stdout.split(b"\n", lines)[lines]
        self.lines -= lines

    def end_input(self) -> None:
        if self._unsent:
            self._poller.unregister(self.pipes.stdin)
        self._unsent = memoryview(b"")
        self.pipes.close(self.pipes.stdin)

    def await_exit(self, seconds: float) -> int | None:
        deadline = perf_counter() + seconds
        while (status := self._children.poll(self._pid)) is None and perf_counter() < deadline:
            self.pump(0.001)
        while self.pump(0) and perf_counter() < deadline + BUSY_SECONDS:
            pass
        return status

    def close(self) -> int:
        status = self._children.kill(self._pid)
        self.pipes.close()
        if self._stat >= 0:
            os.close(self._stat)
            self._stat = -1
        return status
