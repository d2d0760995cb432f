"""Commands whose output is shown as it comes: a build step, or one run to watch.

They go through subprocess-tee. Runs that are measured do not, because that library ignores time-outs, strips trailing
white space and stops reading at bytes that are not UTF-8.
"""

import os
import shlex
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess

import subprocess_tee

from pytest_leakage.errors import LeakageError
from pytest_leakage.reports.text.escaping import CI_COMMAND

BUILD_SECONDS = 3600
RELAY = Path(__file__).with_name("relay.py")


def build(argv: Sequence[str], cwd: str | None) -> None:
    """Run a build step, and raise if it fails."""
    done = tee(argv, cwd, {}, os.devnull, BUILD_SECONDS)
    if done.returncode:
        ending = " | ".join((done.stderr or done.stdout).splitlines()[-5:])
        raise LeakageError(f"the build step {shlex.join(argv)} ended with status {done.returncode}: {ending}")


def tee(
    argv: Sequence[str], cwd: str | None, env: dict[bytes, bytes], stdin_file: str, seconds: float
) -> CompletedProcess[str]:
    """Run a command for at most so many seconds, and show its output as text."""
    ours, theirs = socket.socketpair()
    with ours:
        try:
            relay = [sys.executable, "-I", str(RELAY), str(seconds), stdin_file, CI_COMMAND.pattern, *argv]
            return subprocess_tee.run(relay, cwd=cwd, env=dict(os.environb) | env, stdin=theirs)
        finally:
            # Tell the relay to kill what is left, and wait until it has gone.
            theirs.close()
            ours.shutdown(socket.SHUT_WR)
            ours.recv(1)
