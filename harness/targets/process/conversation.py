"""Requests and replies with a persistent process, each reply credited to the request that caused it.

A conversation opens in lock step, for 256 requests and at least eight rounds. After each reply it waits until the
process blocks, and learns how late its stderr comes. macOS does not show a process block, so there it waits 1 ms.

Later requests are pipelined if the process is quick, has kept silent on stderr and seldom pauses within a reply, unless
its times look suspicious or the mode forbids it. If it then writes to stderr, stalls or ends, the whole check starts
again in lock step.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from time import perf_counter, perf_counter_ns
from typing import NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.stats.shuffle import OPENING_RUNS
from pytest_leakage.harness.targets.base import UNTIMED, Mode, NeedsLockStep
from pytest_leakage.harness.targets.process.arrivals import PauseRecorder
from pytest_leakage.harness.targets.process.children import Children
from pytest_leakage.harness.targets.process.line_process import LineProcess
from pytest_leakage.harness.targets.process.program import Program
from pytest_leakage.harness.targets.run import STDERR, Ending, Run
from pytest_leakage.reports.text.escaping import printable

QUICK_NANOSECONDS = 1_000_000
"""A process that never replies faster than this gains nothing from pipelining."""
PAUSE_NANOSECONDS = 150_000
MOST_PAUSED = 0.02
"""Pipelining hides pauses, so it waits while a larger share of the replies has had so long a one."""
PATIENT_SECONDS = 0.02
"""The wait after a reply while we learn how late this program's stderr comes."""
PATIENT_AT_START = 3
PATIENT_AFTER_STDERR = 24
BLIND_GRACE_SECONDS = 0.001
"""The wait for stderr where the system does not show whether a process is idle."""
CLOSING_SECONDS = 1.0
MAX_PIPELINED_BYTES = 2**28


class _Replies(dict[bytes, Run]):
    def __missing__(self, line: bytes) -> Run:
        run = self[line] = Run(line + b"\n", ending=Ending.REPLIED)
        return run


class PersistentOptions(NamedTuple):
    """The arguments of `Persistent` that say how to talk to the program."""

    banner: int
    settle: float
    pipeline: bool


class Conversation:
    """The runs of one worker."""

    def __init__(self, program: Program, options: PersistentOptions, mode: Mode, children: Children) -> None:
        self.nanoseconds: list[int] = []
        self.may_pipeline = options.pipeline and not (mode.lock_step or mode.timed or options.settle)
        self._banner = options.banner
        self._opening_runs = max(OPENING_RUNS, mode.opening_runs)
        self._sees_stderr = STDERR in mode.observed
        self._program = program
        self._children = children
        self._process: LineProcess | None = None
        self.times_every_run = False
        self._uses_stderr = False
        self._grace = options.settle
        self._patience = 0
        self._quickest = QUICK_NANOSECONDS
        self._last_reply_seconds = 0.0
        self._pauses = PauseRecorder(mode)
        self._paused = 0

    def run(self, lines: Sequence[bytes]) -> Iterator[Run]:
        return chain.from_iterable(self._stretches(lines))

    def _stretches(self, lines: Sequence[bytes]) -> Iterator[Sequence[Run]]:
        for index, line in enumerate(lines):
            process = self._process
            if process and self.may_pipeline and not self.times_every_run and self._has_proved_fit(process):
                yield self._pipeline(process, lines[index:])
                return
            yield (self._exchange(process or self._start(), line),)

    def _has_proved_fit(self, process: LineProcess) -> bool:
        quick = process.answered >= self._opening_runs and self._quickest < QUICK_NANOSECONDS
        return quick and self._paused <= MOST_PAUSED * process.answered

    def _start(self) -> LineProcess:
        self._process = process = LineProcess(self._program, self._children)
        self._patience = max(self._patience, PATIENT_AT_START)
        if banner := self._banner:
            if not process.await_lines(banner, self._program.timeout):
                raise LeakageError(
                    f"banner={banner}, but the program printed {process.lines} lines before its first request "
                    f"({Run(*process.take(), ending=Ending.QUIT).summary()}). Correct the count."
                )
            process.skip_lines(banner)
        return process

    def _exchange(self, process: LineProcess, line: bytes) -> Run:
        started = perf_counter_ns()
        process.send(line)
        replied = process.await_lines(1, self._program.timeout)
        elapsed = perf_counter_ns() - started
        self.nanoseconds.append(elapsed)
        if not replied:
            return self._without_reply(process, line)
        self._settle(process)
        self._refuse_strays(process, 1)
        if not process.answered and process.pipes.unread() >= len(line):
            raise self._stray(process.stdout)  # It came before the request was even read.
        process.answered += 1
        self._quickest = min(self._quickest, elapsed)
        self._last_reply_seconds = elapsed / 1e9
        run = self._last_words(process) if process.ended else Run(*process.take(), ending=Ending.REPLIED)
        if len(arrivals := process.arrivals) < 2 or not self._pauses.wanted:
            return run  # A reply that came in one piece has only its time.
        self._paused += arrivals[-1][2] - arrivals[0][2] > PAUSE_NANOSECONDS
        return self._pauses.added(run, arrivals, started, started + elapsed)

    def _settle(self, process: LineProcess) -> None:
        """Wait for whatever else this request makes the process write."""
        process.await_idle()
        wait = self._grace
        if self._patience:
            self._patience -= 1
            wait = max(wait, PATIENT_SECONDS)
        elif self._uses_stderr and not process.shows_when_idle:
            wait = max(wait, BLIND_GRACE_SECONDS)
        # What a process says as it starts up is no sign of how it treats requests.
        learning = self._sees_stderr and process.answered > 0
        idle = perf_counter()
        while wait and not process.ended and (left := idle + wait - perf_counter()) > 0:
            if process.pump(left) and process.stderr and learning:
                self._grace = max(self._grace, min(2 * (perf_counter() - idle), 2 * PATIENT_SECONDS))
        if process.stderr and learning and not self._uses_stderr:
            self._uses_stderr, self.may_pipeline = True, False
            self._patience = PATIENT_AFTER_STDERR

    def _without_reply(self, process: LineProcess, line: bytes) -> Run:
        if process.ended:
            if process.answered and process.pipes.unread() >= len(line):
                raise LeakageError(
                    "the program ended between two requests, too long after its last reply to be credited "
                    "to it. Keep it reading until stdin ends, set settle=, or use Command."
                )
            return self._last_words(process)
        stdout, stderr = process.take()
        if not self._last_reply_seconds:
            process.end_input()
            if process.await_lines(1, CLOSING_SECONDS):
                raise LeakageError(
                    f"no reply came in {self._program.timeout:g} s, but one came once stdin was closed. The program "
                    "must read line by line and flush each reply: print(..., flush=True), python -u, fflush(stdout) "
                    "or stdbuf -oL. If it is only slow to start, raise timeout=."
                )
        return Run(stdout, stderr, self._retire(process), Ending.TIMED_OUT)

    def _last_words(self, process: LineProcess) -> Run:
        status = process.await_exit(self._program.timeout)
        killed = self._retire(process)
        ending = (killed, Ending.TIMED_OUT) if status is None else (status, Ending.QUIT)
        return Run(*process.take(), *ending)

    def _retire(self, process: LineProcess) -> int:
        self._process, self.may_pipeline = None, False
        return process.close()

    def _pipeline(self, process: LineProcess, lines: Sequence[bytes]) -> list[Run]:
        process.send(b"".join(lines))
        while process.lines < len(lines):
            moving = process.await_lines(process.lines + 1, self._program.timeout)
            if not moving or len(process.stdout) > MAX_PIPELINED_BYTES:
                raise NeedsLockStep
            self._require_silence(process)
        process.await_idle()
        self._require_silence(process)
        self._refuse_strays(process, len(lines))
        process.answered += len(lines)
        self.nanoseconds += [UNTIMED] * len(lines)
        return list(map(_Replies().__getitem__, process.take()[0].split(b"\n")[:-1]))

    def _require_silence(self, process: LineProcess) -> None:
        if process.ended or (process.stderr and self._sees_stderr):
            raise NeedsLockStep
        process.stderr.clear()

    def _refuse_strays(self, process: LineProcess, expected: int) -> None:
        if process.lines > expected or (process.stdout and not process.stdout.endswith(b"\n")):
            raise self._stray(process.stdout)

    def _stray(self, output: bytearray) -> LeakageError:
        return LeakageError(
            f"the program printed a line that no request asked for, such as a banner, prompt or log line, in "
            f"'{printable(bytes(output[-200:]))}'. Replies would be credited to the wrong secrets. Print exactly "
            "one line per request and all else to stderr, or skip opening lines with banner=."
        )

    def finish(self) -> None:
        """A line left over at the end means that every reply may belong to an earlier request."""
        if process := self._process:
            process.end_input()
            process.await_lines(1, CLOSING_SECONDS + 2 * self._last_reply_seconds)
            self._refuse_strays(process, 0)
            if self._sees_stderr and (left_over := self._closing_stderr(process)):
                idle = self._start()
                idle.end_input()
                if not self._closing_stderr(idle, self._program.timeout).endswith(left_over):
                    raise LeakageError(
                        "the program wrote to stderr only as it ended, and not what it writes after no requests, so "
                        "that cannot be credited to a request. Flush stderr with each reply, or do not observe it."
                    )

    def _closing_stderr(self, process: LineProcess, seconds: float = PATIENT_SECONDS) -> bytes:
        """Its last stderr, with numbers such as a count of requests made alike."""
        process.await_exit(seconds)
        self._retire(process)
        return re.sub(rb"\d[\d.,]*", b"0", process.take()[1])

    def close(self) -> None:
        if self._process:
            self._retire(self._process)
