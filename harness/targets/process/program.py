"""What `Command` and `Persistent` have in common: a program to build, find and identify."""

import hashlib
import os
import shlex
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import CodeSigns, Target
from pytest_leakage.harness.targets.process.clock_signs import clock_use
from pytest_leakage.harness.targets.process.templates import Template, mentions, shown
from pytest_leakage.reports.results.leakage import Subject

TIMEOUT_SECONDS = 10.0
MAX_TIMEOUT_SECONDS = 7 * 86400
MAX_OUTPUT_BYTES = 16 * 2**20
MAX_HASHED_BYTES = 2**30
SHELL_OPERATORS = {"|", "||", "&&", "<", ">", ">>", "2>", "2>&1", "2>/dev/null", ">/dev/null"}

Argv = str | Sequence[Template]


class Program(Target):
    """A program with its arguments, environment and limits."""

    noun: str
    """What reports call a program of this class."""

    def __init__(
        self,
        argv: Argv,
        env: Mapping[str, Template] | None,
        cwd: str | os.PathLike[str] | None,
        timeout: float,
        max_output: int,
        build: Argv | None,
    ) -> None:
        require_limits(timeout, max_output)
        for name in env or {}:
            if not isinstance(name, str) or not name or set(name) & {"=", "\0"}:
                raise LeakageError(f"{name!r} cannot be the name of an environment variable.")
        self.argv = split(argv)
        self.env = dict(env or {})
        self.cwd = None if cwd is None else os.fspath(cwd)
        self.timeout = timeout
        self.max_output = max_output
        self.build = None if build is None else [shown(word) for word in split(build)]
        self.path = ""
        self._built = False
        if mentions(self.argv[0], "secret"):
            raise LeakageError("the program itself must be fixed. Put the secret in a later argument.")

    def set_up(self) -> None:
        if self.cwd is not None and not Path(self.cwd).is_dir():
            raise LeakageError(f"cwd {self.cwd} is not a directory.")
        if self.build and not self._built:
            from pytest_leakage.harness.targets.process.tee import build

            build([self.find(self.build[0]), *self.build[1:]], self.cwd)
            self._built = True
        self.path = self.find(shown(self.argv[0]))

    @abstractmethod
    def templates(self) -> list[Template | None]:
        """Everything that is filled in for a run."""

    def takes_public(self) -> bool:
        return any(mentions(template, "public") for template in self.templates())

    def code_signs(self, requests: Sequence[Any]) -> CodeSigns:
        words = [shown(word) for word in self.argv[1:]]
        return CodeSigns(clock_use(Path(self.path), words, self.cwd))

    def folders(self) -> list[str]:
        temporary = shown(self.env["TMPDIR"]) if "TMPDIR" in self.env else os.environ.get("TMPDIR")
        return [self.cwd or ".", *filter(None, [temporary]), tempfile.gettempdir()]

    def varies(self) -> bool:
        return any(map(callable, self.templates()))

    def find(self, name: str) -> str:
        if "/" not in name:
            search = shown(self.env["PATH"]) if "PATH" in self.env else None
            if found := shutil.which(name, path=search):
                return str(Path(found).absolute())
            hint = f" For the file in this folder, write ./{name}." if Path(self.cwd or "", name).is_file() else ""
            raise LeakageError(f"program {name!r} is not on PATH.{hint or ' Check the spelling, or give its path.'}")
        path = Path(self.cwd or "", name).absolute()
        if not path.is_file():
            raise LeakageError(f"program {name} does not exist. Build it, or correct the path.")
        if not os.access(path, os.X_OK):
            raise LeakageError(f"program {name} is not executable. Run chmod +x on it, or name its interpreter first.")
        return str(path)

    def directory(self) -> str | None:
        """Where to run, or None if that is where we are."""
        return None if self.cwd is None or Path(self.cwd).samefile(".") else self.cwd

    def subject(self) -> Subject:
        words = [shown(word) for word in self.argv]
        paths = {word: os.path.join(self.cwd or "", word) for word in words[1:]}  # noqa: PTH118
        hashes = {word: sha256(path) for word, path in ({words[0]: self.path} | paths).items()}
        name = " ".join(word if word.strip("{}").isidentifier() else shlex.quote(word) for word in words)
        return Subject(self.noun, name, {word: digest for word, digest in hashes.items() if digest})

    def too_much_output(self) -> LeakageError:
        return LeakageError(
            f"one run wrote more than {self.max_output:,} bytes. If that is meant, raise max_output=; "
            "if not, the program is looping."
        )


def require_limits(timeout: float, max_output: int) -> None:
    """Raise unless these are a time and a size that a run can be held to."""
    if not isinstance(timeout, int | float) or not 0 < timeout < MAX_TIMEOUT_SECONDS:
        raise LeakageError(f"timeout must be a number of seconds above 0 and below a week, not {timeout!r}.")
    if not isinstance(max_output, int) or max_output < 1:
        raise LeakageError(f"max_output must be a whole number of bytes, not {max_output!r}.")


def split(argv: Argv) -> list[Template]:
    """A string is split as a shell would split it, but no shell ever runs it."""
    try:
        words: list[Template] = list(shlex.split(argv) if isinstance(argv, str) else argv)
    except (ValueError, TypeError) as error:
        raise LeakageError(f"cannot read the command {argv!r}: {error}. Give a list of arguments.") from None
    if not words:
        raise LeakageError("the command is empty. Name a program to run.")
    if isinstance(argv, str) and (operators := SHELL_OPERATORS.intersection(shlex.split(argv, posix=False))):
        raise LeakageError(
            f"no shell runs the command, so {min(operators)} would be a plain argument. Quote it if that is "
            "meant; otherwise put the pipeline in a script."
        )
    return words


def refuse_nul(texts: Iterable[bytes]) -> None:
    if any(b"\0" in text for text in texts):
        raise LeakageError(
            "a NUL byte cannot go into an argument or the environment. Send the secret by stdin= or {secret_file}."
        )


def sha256(path: str | os.PathLike[str]) -> str:
    """Of a regular file; empty for anything else."""
    try:
        if not Path(path).is_file() or Path(path).stat().st_size > MAX_HASHED_BYTES:
            return ""
        with Path(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (OSError, ValueError):
        return ""
