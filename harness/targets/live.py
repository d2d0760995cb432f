"""Commands whose output is shown as it comes: a build step, or one run to watch. Never used to measure."""

import os
import shlex
import socket
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

import subprocess_tee

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.command import Command
from pytest_leakage.harness.targets.persistent import Persistent
from pytest_leakage.harness.targets.templates import as_bytes
from pytest_leakage.harness.targets.workspace import Workspace

BUILD_SECONDS = 3600
RELAY = Path(__file__).with_name("relay.py")


def build(argv: Sequence[str], cwd: str | None) -> None:
    done = _tee(argv, cwd, {}, os.devnull, BUILD_SECONDS)
    if done.returncode:
        ending = " | ".join((done.stderr or done.stdout).splitlines()[-5:])
        raise LeakageError(f"the build step {shlex.join(argv)} ended with status {done.returncode}: {ending}")


def watch(target: Command | Persistent, secret: Any, *public: Any) -> int:
    """Run the program once with this secret, show its output as it comes, and return its exit status."""
    if not isinstance(target, Command | Persistent):
        raise LeakageError("only a Command or a Persistent can be watched. Call a function directly.")
    target.set_up()
    with tempfile.TemporaryDirectory(prefix="leakage-") as scratch:
        cwd = target.cwd
        if isinstance(target, Command):
            request = target.prepare((secret, *public))
            workspace = Workspace(Path(scratch, "0"))
            (argv, env), stdin = request.lay_out(workspace), request.stdin or b""
            cwd = workspace.enter(request.files) if target.fresh_dir else cwd
        else:
            argv, stdin = [as_bytes(word) for word in target.argv], target.prepare((secret, *public))
            env = {os.fsencode(name): as_bytes(value) for name, value in target.env.items()}
        Path(scratch, "stdin").write_bytes(stdin)
        words = [target.path, *map(os.fsdecode, argv[1:])]
        return _tee(words, cwd, env, str(Path(scratch, "stdin")), target.timeout).returncode


def _tee(
    argv: Sequence[str], cwd: str | None, env: dict[bytes, bytes], stdin_file: str, seconds: float
) -> CompletedProcess[str]:
    ours, theirs = socket.socketpair()
    with ours:
        try:
            relay = [sys.executable, "-I", str(RELAY), str(seconds), stdin_file, *argv]
            return subprocess_tee.run(relay, cwd=cwd, env=dict(os.environb) | env, stdin=theirs)
        finally:
            # Tell the relay to kill what is left, and wait until it has gone.
            theirs.close()
            ours.shutdown(socket.SHUT_WR)
            ours.recv(1)
