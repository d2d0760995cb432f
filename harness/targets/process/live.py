"""One run whose output is shown as it comes."""

import os
from contextlib import closing
from pathlib import Path

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.process.command import Command
from pytest_leakage.harness.targets.process.janitor import CleanupProcess
from pytest_leakage.harness.targets.process.persistent import Persistent
from pytest_leakage.harness.targets.process.tee import tee
from pytest_leakage.harness.targets.process.templates import as_bytes
from pytest_leakage.harness.targets.process.workspace import Workspace


def watch(target: Command | Persistent, secret: object, *public: object) -> int:
    """Run a program once, and show its output as it comes.

    Args:
        target: The program.
        secret: The secret to give it.
        *public: The public input, if it takes one.

    Returns:
        Its exit status.

    Examples:
        >>> watch(Command(["test", "{secret}", "=", "yes"]), "no")
        1
    """
    if not isinstance(target, Command | Persistent):
        raise LeakageError("only a Command or a Persistent can be watched. Call a function directly.")
    target.require_secret()
    target.set_up()
    with closing(CleanupProcess()) as janitor:
        scratch, cwd = janitor.folder, target.cwd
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
        return tee(words, cwd, env, str(Path(scratch, "stdin")), target.timeout).returncode
