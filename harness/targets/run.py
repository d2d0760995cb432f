"""What one run leaves behind."""

import signal
from enum import StrEnum
from typing import NamedTuple

from pytest_leakage.reports.text.escaping import printable

SHOWN_LINES = 4
SHOWN_BYTES = 400


class Ending(StrEnum):
    EXITED = "exited"
    REPLIED = "replied"
    """A persistent process answered and went on running."""
    QUIT = "quit"
    """A persistent process ended."""
    TIMED_OUT = "timed out"
    RAISED = "raised"
    """A callable raised; stderr holds the exception."""


class Files(dict[str, bytes]):
    """The files that a run wrote in its fresh directory, by relative path."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.items()))


class Run(NamedTuple):
    """Exactly the bytes that a run wrote, and how it ended. A signal is a negative `exit`."""

    stdout: bytes
    stderr: bytes = b""
    exit: int = 0
    ending: Ending = Ending.EXITED
    files: Files | None = None

    @property
    def returncode(self) -> int:
        return self.exit

    @property
    def timed_out(self) -> bool:
        return self.ending is Ending.TIMED_OUT

    @property
    def status(self) -> int | str:
        """The exit status, or words for any other ending."""
        if self.ending in (Ending.TIMED_OUT, Ending.RAISED):
            return self.ending.value
        status = f"killed: {signal.strsignal(-self.exit)}" if self.exit < 0 else self.exit
        return f"quit with {status}" if self.ending is Ending.QUIT else status

    def summary(self) -> str:
        """For an error message."""
        status = f"exit status {self.status}" if isinstance(self.status, int) else self.status
        name, text = ("stderr", self.stderr) if self.stderr or not self.stdout else ("stdout", self.stdout)
        # Whole lines only: half of a secret would not be recognised, and so not be redacted.
        lines = [line if len(line) <= SHOWN_BYTES else b"(a long line)" for line in text.strip().split(b"\n")]
        shown = printable(b"\n".join(lines[-SHOWN_LINES:]))
        return f"{status} {shown}" if self.ending is Ending.RAISED else f"{status}; {name}: {shown or '(empty)'}"
