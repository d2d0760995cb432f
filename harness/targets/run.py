"""What one run leaves behind: named channels, each in the canonical form of a value."""

import json
import signal
import subprocess
from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Self

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.responses import described, header_pairs
from pytest_leakage.harness.values import Frozen, as_text, freeze, record, thaw
from pytest_leakage.harness.values.responses import RESPONSE, SET_COOKIE, Header, ResponseParts, read_response
from pytest_leakage.reports.text.escaping import printable

if TYPE_CHECKING:
    import httpx

STDOUT, STDERR, EXIT = PROCESS = ("stdout", "stderr", "exit status")
RETURNED = "return value"
"""Or the exception that the function raised."""
PRINTED = {STDOUT: "printed to stdout", STDERR: "printed to stderr"}
LOGS = "logs"
FILES = "files"
FILE_MODES = "file modes"
STATUS, HEADERS, COOKIES, BODY, TRANSFER = HTTP = ("status", "headers", "cookies", "body", "transfer")
TRAFFIC = "traffic"
CONTENTS, ORDER, PAUSES = ("contents", "order", "pauses")
TICK_NANOSECONDS = 1_000_000
"""Pauses are counted in ticks of this length."""
STANDS_FOR = {BODY: STDOUT, TRAFFIC: STDOUT, STATUS: EXIT}
"""The channels that take the place of a process's, for observers and for the attributes of a `Run`."""

FINISHED_PROCESS = "CompletedProcess"
PROCESS_FIELDS = ("args", "returncode", "stdout", "stderr")
SHOWN_LINES = 4
SHOWN_BYTES = 400


class Ending(StrEnum):
    """How a run ended."""

    EXITED = "exited"
    REPLIED = "replied"
    """A persistent process or a server answered and went on running."""
    QUIT = "quit"
    """A persistent process ended, or a server gave less than a whole response."""
    TIMED_OUT = "timed out"
    RETURNED = "returned"
    RAISED = "raised"


class Run(tuple[Ending, tuple[str, ...], tuple[Frozen, ...], Any]):
    """Exactly what one run gave, and how it ended. Observer functions and `expect=` get one for each run of a program.

    Attributes:
        stdout: The bytes that the program wrote to stdout.
        stderr: The bytes that it wrote to stderr.
        exit: Its exit status, which is negative for a signal.
        ending: How it ended, such as "exited" or "timed out".
        timed_out: Whether it was killed for taking too long.
        files: What it made, changed or removed in its fresh directory, by relative path; None if it had none.
        channels: All that was kept of the run, by name.

    Examples:
        >>> run = Run(b"denied", exit=1)
        >>> run.stdout, run.exit, list(run.channels)
        (b'denied', 1, ['stdout', 'stderr', 'exit status'])
    """

    __slots__ = ()

    def __new__(
        cls,
        stdout: bytes,
        stderr: bytes = b"",
        exit: int = 0,
        ending: Ending = Ending.EXITED,
        files: Mapping[str, bytes] | None = None,
    ) -> Self:
        run = tuple.__new__(cls, (ending, PROCESS, (stdout, stderr, exit), None))
        return run if files is None else run.plus({FILES: freeze(dict(files))})

    @classmethod
    def of(cls, ending: Ending, channels: Mapping[str, Frozen], original: Any = None) -> Self:
        """A run with any channels. `original` is the object that a function gave, for the user's own functions."""
        return tuple.__new__(cls, (ending, tuple(channels), tuple(channels.values()), original))

    @classmethod
    def of_response(cls, parts: ResponseParts, *, complete: bool = True, timed_out: bool = False) -> Self:
        """The run of an HTTP request."""
        ending = Ending.REPLIED if complete else Ending.TIMED_OUT if timed_out else Ending.QUIT
        return tuple.__new__(cls, (ending, HTTP, tuple(parts), None))

    @classmethod
    def returning(cls, value: Any, *, frozen: bool = True, keep: bool = False) -> Self:
        """The run of a function that returned `value`: held in canonical form, kept as it is, or both."""
        if isinstance(value, subprocess.CompletedProcess):
            if value.stdout is None:
                raise LeakageError(
                    "the function ran a process without capturing its output. Pass capture_output=True, "
                    "or return the returncode if that is all that is seen."
                )
            streams = (text.encode() if isinstance(text, str) else text or b"" for text in (value.stdout, value.stderr))
            more = {name: freeze(part) for name, part in vars(value).items() if name not in PROCESS_FIELDS and frozen}
            value = Run(next(streams), next(streams), value.returncode).plus(more)
        if parts := read_response(value):
            whole = record(RESPONSE, parts._asdict().items())
            return cls.of(Ending.REPLIED, {RETURNED: whole}, value if keep else None)
        if isinstance(value, Run):
            whole = record(RESPONSE if value.is_response else FINISHED_PROCESS, value.channels.items())
            return cls.of(value.ending, {RETURNED: whole}, value if keep else None)
        return cls.of(Ending.RETURNED, {RETURNED: freeze(value)} if frozen else {}, value if keep else None)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.ending, self.channels, self[3])

    def __repr__(self) -> str:
        return f"Run({self.ending.value}, {self.channels})"

    def plus(self, channels: Mapping[str, Frozen]) -> Self:
        """The same run with more channels."""
        return self.of(self.ending, self.channels | dict(channels), self[3])

    @property
    def ending(self) -> Ending:
        """How it ended."""
        return self[0]

    @property
    def channels(self) -> dict[str, Frozen]:
        """All that was kept of the run, by name."""
        return dict(zip(self[1], self[2], strict=True))

    def channel(self, name: str) -> Frozen:
        """One channel, or None.

        What a function returns counts as its stdout, unless it is a finished process or a response, which have
        channels of their own. A response's body counts as its stdout, and its status as its exit status.
        """
        if name in self[1]:
            return self[2][self[1].index(name)]
        if name not in PROCESS and name not in HTTP:
            return None
        parts = self._parts()
        parts |= {STANDS_FOR[own]: part for own, part in parts.items() if own in STANDS_FOR}
        if not self.is_process and RETURNED in parts:
            parts[STDOUT] = parts[RETURNED]
        if STDOUT in parts:
            parts = {STDERR: b"", EXIT: 0, **parts}
        return parts.get(name)

    def _parts(self) -> dict[str, Frozen]:
        """Its channels, or those of the process or response that a function returned."""
        if self.is_process and RETURNED in self[1]:
            returned: Any = self.channel(RETURNED)
            return dict(returned[2:])
        return self.channels

    @property
    def is_response(self) -> bool:
        """Whether it is an HTTP response, if only one that a function returned."""
        return self[1] is HTTP or (self.is_process and STATUS in self._parts())

    @property
    def is_process(self) -> bool:
        """Whether a process ran, if only one that a function returned."""
        return self.ending not in (Ending.RETURNED, Ending.RAISED)

    def outcome(self) -> Any:
        """What the user's own functions are given: what a function returned or raised, or else this run."""
        if self[3] is not None:
            return self[3]
        if self.is_response:
            return Response.of(self.ending, self._parts())
        if self.is_process:
            return Run(self.stdout, self.stderr, self.exit, self.ending) if RETURNED in self[1] else self
        return thaw(self.channel(RETURNED), faithful=True)

    @property
    def stdout(self) -> bytes:
        """The bytes written to stdout."""
        return as_text(self.channel(STDOUT))

    @property
    def stderr(self) -> bytes:
        """The bytes written to stderr."""
        return as_text(self.channel(STDERR))

    @property
    def exit(self) -> int:
        """The exit status. A signal is negative."""
        return self.channel(EXIT)  # type: ignore[return-value]

    returncode = exit

    @property
    def files(self) -> dict[str, bytes] | None:
        """The files that the run made, changed or removed in its fresh directory; None if it had none."""
        return thaw(self.channel(FILES))  # type: ignore[no-any-return]

    @property
    def timed_out(self) -> bool:
        """Whether the run was killed for taking too long."""
        return self.ending is Ending.TIMED_OUT

    @property
    def status(self) -> int | str:
        """The exit status or the HTTP status, or words for any other ending."""
        if self.is_response and self.ending is not Ending.TIMED_OUT:
            return self.exit if self.ending is Ending.REPLIED else "no whole response"
        if self.ending in (Ending.TIMED_OUT, Ending.RAISED):
            return self.ending.value
        status = f"killed: {signal.strsignal(-self.exit)}" if self.exit < 0 else self.exit
        return f"quit with {status}" if self.ending is Ending.QUIT else status

    def summary(self) -> str:
        """The run in a few words, for an error message."""
        if self.ending is Ending.RETURNED:
            return f"a returned {type(self.outcome()).__name__}"
        if self.is_response:
            parts: Any = map(self.channel, HTTP)
            return described(ResponseParts(*parts), complete=self.ending is Ending.REPLIED)
        if TRAFFIC in self[1]:
            return f"the traffic {printable(self.stdout, SHOWN_BYTES)}" if self.stdout else "no traffic"
        name, text = (STDERR, self.stderr) if self.stderr or not self.stdout else (STDOUT, self.stdout)
        # Whole lines only: half of a secret would not be recognised, and so not be redacted.
        lines = [line if len(line) <= SHOWN_BYTES else b"(a long line)" for line in text.strip().split(b"\n")]
        shown = printable(b"\n".join(lines[-SHOWN_LINES:]))
        if self.ending is Ending.RAISED:
            return f"raised {shown}"
        status = f"exit status {self.status}" if isinstance(self.status, int) else self.status
        return f"{status}; {name}: {shown or '(empty)'}"


class Response(Run):
    """A run of `Http`, as `expect=` and observer functions get it.

    Attributes:
        status: The HTTP status, or words if no whole response came.
        status_code: The HTTP status, as a number.
        headers: An `httpx.Headers`, in which the case of a name does not matter.
        cookies: The values that the response sets, by name.
        body: The body, as bytes.
        text: The body, as text.
    """

    __slots__ = ()
    status_code, body, content = Run.exit, Run.stdout, Run.stdout

    def _lines(self, channel: str) -> list[Header]:
        return header_pairs(as_text(self.channel(channel)))

    @property
    def headers(self) -> "httpx.Headers":
        """All headers, with those that set cookies last."""
        import httpx

        others = [line for line in self._lines(HEADERS) if line[0].lower() != SET_COOKIE]
        return httpx.Headers(others + self._lines(COOKIES))

    @property
    def cookies(self) -> dict[str, str]:
        """The values that the response sets, by name."""
        pairs = (line.decode("latin-1").partition(";")[0].partition("=") for _, line in self._lines(COOKIES))
        return {name.strip(): value.strip() for name, _, value in pairs}

    @property
    def text(self) -> str:
        """The body, in the character set that the response names, or else in UTF-8."""
        import httpx

        kind = [line for line in self._lines(HEADERS) if line[0].lower() == b"content-type"]
        return httpx.Response(200, headers=kind, content=self.stdout).text

    def json(self) -> Any:
        """The body, read as JSON."""
        return json.loads(self.stdout)
