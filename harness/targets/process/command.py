"""A process per run."""

import os
from collections.abc import Iterable, Mapping
from pathlib import PurePath

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs, Mode, Session, Traits
from pytest_leakage.harness.targets.process.program import (
    MAX_OUTPUT_BYTES,
    TIMEOUT_SECONDS,
    Argv,
    Program,
    refuse_nul,
)
from pytest_leakage.harness.targets.process.spawner import Invocation, Spawner
from pytest_leakage.harness.targets.process.templates import Template, as_bytes, fill, fill_around_file, mentions
from pytest_leakage.harness.targets.run import FILE_MODES, FILES, PAUSES


class Command(Program):
    """A program that is started afresh for each run. No shell is involved.

    Its stdout, stderr and exit status are observed, as bytes. A crash or a time-out is an observation too. The
    time before, between and after the parts of each stream is watched as `pauses`.

    The arguments, `stdin` and the values of `env` and `files` take placeholders, which are replaced once and literally:

    - `{secret}` is the secret: bytes as they are, a list or dict as JSON, and anything else as it prints.
    - `{secret.name}` and `{secret.keys.0}` are a key, an attribute or an item of it.
    - `{secret_file}` is the path of a private file that holds it. This works in `argv` and `env` only.
    - `{public}` and `{public.name}` are the public input.

    Any of those texts may instead be a function of the secret, and of the public input if there is one. It is called
    for every run, so it can draw a nonce.

    Each run leads a process group, which is killed when the run or the check ends, even if pytest itself is killed.
    If files are watched, what a run leaves in the background first gets a second to end. A process that leaves the
    group, as a daemon does, is beyond reach.

    Args:
        argv: The program and its arguments, as a list or as a string to split as a shell would.
        stdin: What to send; by default nothing. If the secret goes only here and no run reads it, that is an error.
        env: Variables to add to the current ones.
        files: Files to write before each run, by relative path. This implies `fresh_dir`.
        cwd: Where to run. A relative program is found from there, also with `fresh_dir`.
        fresh_dir: Whether each run has an empty directory of its own.
        timeout: The seconds until a run is killed and observed as timed out. A run lasts until its pipes close.
        ok_exits: The exit statuses that are not failures. List 1 for a login that always refuses.
        max_output: The most bytes that one run may write to each stream.
        build: A command to run once beforehand. Its output is shown as it comes.

    Examples:
        >>> measure_leakage(Command(["echo", "{secret}"]), ["yes", "no"], bound=0.1).verdict.value
        'fail'
    """

    noun = "command"

    def __init__(
        self,
        argv: Argv,
        *,
        stdin: Template | None = None,
        env: Mapping[str, Template] | None = None,
        files: Mapping[str, Template] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        fresh_dir: bool = False,
        timeout: float = TIMEOUT_SECONDS,
        ok_exits: int | Iterable[int] = (0,),
        max_output: int = MAX_OUTPUT_BYTES,
        build: Argv | None = None,
    ) -> None:
        super().__init__(argv, env, cwd, timeout, max_output, build)
        self.stdin = stdin
        self.files = dict(files or {})
        self.fresh_dir = fresh_dir or bool(self.files)
        self.ok_exits = (ok_exits,) if isinstance(ok_exits, int) else tuple(ok_exits)
        words = [*self.argv, *self.env.values()]
        self._uses_file = any(mentions(word, "secret_file") for word in words)
        self.by_stdin_alone = not self._uses_file and not any(
            mentions(template, "secret") for template in [*words, *self.files.values()]
        )

    @property
    def traits(self) -> Traits:
        return Traits(side_channels=(FILES, FILE_MODES, PAUSES), ok_exits=self.ok_exits, long_lived=False)

    def folders(self) -> list[str]:
        return super().folders()[self.fresh_dir :]

    def require_secret(self) -> None:
        if self.by_stdin_alone and not mentions(self.stdin, "secret"):
            raise LeakageError(
                "the secret never reaches the program. Put {secret} or {secret_file} in an argument, or "
                "{secret} in its stdin (--leakage-stdin) or environment."
            )

    def set_up(self) -> None:
        if any(mentions(template, "secret_file") for template in [self.stdin, *self.files.values()]):
            raise LeakageError("{secret_file} works in arguments and the environment only. Use {secret} here.")
        for name in self.files:
            if PurePath(name).is_absolute() or ".." in PurePath(name).parts:
                raise LeakageError(f"files= names {name}, which lies outside the run's directory. Use a relative path.")
            if any(PurePath(other) in PurePath(name).parents for other in self.files):
                raise LeakageError(f"files= names {name}, and also a file in place of its directory.")
        super().set_up()

    def templates(self) -> list[Template | None]:
        return [*self.argv, *self.env.values(), *self.files.values(), self.stdin]

    def prepare(self, inputs: Inputs) -> Invocation:
        argv = tuple(fill_around_file(word, inputs) for word in self.argv)
        env = tuple((os.fsencode(name), fill_around_file(value, inputs)) for name, value in self.env.items())
        refuse_nul(piece for pieces in [*argv, *dict(env).values()] for piece in pieces)
        return Invocation(
            argv,
            env,
            stdin=None if self.stdin is None else fill(self.stdin, inputs),
            files=tuple((name, fill(content, inputs)) for name, content in self.files.items()),
            secret_file=as_bytes(inputs[0]) if self._uses_file else None,
        )

    def open(self, mode: Mode) -> Session:
        must_read = self.by_stdin_alone and mentions(self.stdin, "secret")
        return Spawner(self, mode, fresh_dir=self.fresh_dir, by_stdin_alone=must_read)
