"""The three pipes to one child."""

import fcntl
import os
import sys
import termios

from pytest_leakage.errors import LeakageError

READ_BYTES = 2**16


class Pipes:
    """Our ends are `stdin`, `stdout` and `stderr`; `child_ends` go to the child."""

    def __init__(self, empty_stdin: int | None = None) -> None:
        self._open: set[int] = set()
        self.stdout, out = self._pipe()
        self.stderr, err = self._pipe()
        if empty_stdin is None:
            # We keep the child's end too: a write can then never hit a broken pipe, and we can see
            # how much was left unread.
            self._source, self.stdin = self._pipe()
            os.set_blocking(self.stdin, False)
        else:
            self._source, self.stdin = empty_stdin, -1
        self.child_ends = self._source, out, err

    def _pipe(self) -> tuple[int, int]:
        try:
            ends = os.pipe()
        except OSError as error:
            self.close()
            raise LeakageError(
                f"cannot open a pipe: {error.strerror}. Use fewer workers, or raise ulimit -n."
            ) from None
        self._open.update(ends)
        return ends

    def handed_over(self) -> None:
        self.close(*self.child_ends[1:])

    def write(self, data: memoryview) -> memoryview:
        """Write what fits, and return the rest."""
        try:
            return data[os.write(self.stdin, data) :]
        except BlockingIOError:
            return data

    def unread(self) -> int:
        return int.from_bytes(fcntl.ioctl(self._source, termios.FIONREAD, bytes(4)), sys.byteorder)

    def close(self, *fds: int) -> None:
        """Close these, or all."""
        for fd in fds or tuple(self._open):
            if fd in self._open:
                self._open.remove(fd)
                os.close(fd)
