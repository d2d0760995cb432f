"""One process that answers a line per line."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs, Mode, Session, Traits
from pytest_leakage.harness.targets.process.children import Children
from pytest_leakage.harness.targets.process.conversation import Conversation, PersistentOptions
from pytest_leakage.harness.targets.process.program import (
    MAX_OUTPUT_BYTES,
    TIMEOUT_SECONDS,
    Argv,
    Program,
    refuse_nul,
)
from pytest_leakage.harness.targets.process.templates import Template, as_bytes, fill, mentions
from pytest_leakage.harness.targets.run import FILES, PAUSES, Run


class Persistent(Program):
    """A program that reads a secret per line, writes and flushes one line for each, and ends when stdin does.

    The reply is observed, with the stderr that the request caused and any exit. A crash or a time-out is an
    observation, and a new process takes over. Any other line on stdout is an error, as it would shift every reply to
    the wrong secret. So is stderr that is held back until the process ends. If a reply comes in parts or with
    stderr, the time between those is watched as `pauses`.

    Args:
        argv: The program and its arguments, as a list or as a string to split as a shell would.
        line: The request, with the placeholders that `Command` has, or a function of the secret that gives it.
        env: Variables to add to the current ones.
        cwd: Where to run. A relative program is found from there.
        timeout: The seconds until a request is given up and observed as timed out.
        banner: How many lines it prints before the first reply. They must be flushed.
        settle: The seconds to wait after each reply for its stderr. A delay of up to 20 ms is learned without this.
        pipeline: Whether a request may be sent before the previous reply has come. That is done only once the
            process has proved quick, silent on stderr and free of pauses, and never while time or an observer function
            is observed.
        max_output: The most bytes that one reply may have.
        build: A command to run once beforehand. Its output is shown as it comes.

    Examples:
        >>> measure_leakage(Persistent(["cat"], line="LOGIN {secret}"), ["ann", "bo"], bound=0.1).verdict.value
        'fail'
    """

    noun = "persistent"

    def __init__(
        self,
        argv: Argv,
        *,
        line: Template = "{secret}",
        env: Mapping[str, Template] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        timeout: float = TIMEOUT_SECONDS,
        banner: int = 0,
        settle: float = 0.0,
        pipeline: bool = True,
        max_output: int = MAX_OUTPUT_BYTES,
        build: Argv | None = None,
    ) -> None:
        super().__init__(argv, env, cwd, timeout, max_output, build)
        if banner < 0 or not 0 <= settle < math.inf:
            raise LeakageError(f"banner and settle must be 0 or more, not {banner!r} and {settle!r}.")
        self.line = line
        self.options = PersistentOptions(banner, settle, pipeline)

    @property
    def traits(self) -> Traits:
        return Traits(side_channels=(FILES, PAUSES), pipelined=self.options.pipeline)

    def set_up(self) -> None:
        for word in [*self.argv, *self.env.values()]:
            if any(mentions(word, name) for name in ("secret", "secret_file", "public")):
                raise LeakageError(
                    "a persistent process gets its secrets as lines on stdin, so its arguments and environment "
                    "take no placeholder. Remove it, or run a process per secret (Command)."
                )
        if mentions(self.line, "secret_file"):
            raise LeakageError("the secret never reaches the program as {secret_file}. Put {secret} in its line.")
        refuse_nul(map(as_bytes, [*self.argv, *self.env.values()]))
        super().set_up()

    def require_secret(self) -> None:
        if not mentions(self.line, "secret"):
            raise LeakageError("the secret never reaches the program. Put {secret} in its line (--leakage-stdin).")

    def templates(self) -> list[Template | None]:
        return [self.line]

    def prepare(self, inputs: Inputs) -> bytes:
        line = fill(self.line, inputs).removesuffix(b"\n")
        if b"\n" in line:
            raise LeakageError(
                "a secret holds a line break, so it would be read as two requests. Encode it with line=, "
                "such as line=lambda secret: secret.hex(), or use Command."
            )
        return line + b"\n"

    def open(self, mode: Mode) -> Session:
        if FILES in mode.observed:
            raise LeakageError("files cannot be credited to one request of a persistent process. Use Command.")
        return _Conversations(self, mode)


class _Conversations(Session):
    """One process for each worker."""

    def __init__(self, program: Persistent, mode: Mode) -> None:
        super().__init__()
        self._children = Children()
        self._talks = [Conversation(program, program.options, mode, self._children) for _ in range(mode.workers)]
        self._threads = ThreadPoolExecutor(mode.workers)

    def run(self, requests: Sequence[bytes]) -> Iterable[Run]:
        if len(self._talks) == 1:
            return chain(self._talks[0].run(requests), self._gather_times())
        size = math.ceil(len(requests) / len(self._talks))
        parts = [requests[start : start + size] for start in range(0, len(requests), size)]
        runs = self._threads.map(lambda talk, part: list(talk.run(part)), self._talks, parts)
        return chain(chain.from_iterable(runs), self._gather_times())

    def _gather_times(self) -> Iterator[Run]:
        """Yields nothing. It comes last in a chain, and so runs once all replies are in."""
        for talk in self._talks:
            self.nanoseconds += talk.nanoseconds
            talk.nanoseconds.clear()
        yield from ()

    def time_every_run(self, wanted: bool) -> None:
        for talk in self._talks:
            talk.times_every_run = wanted

    def finish(self) -> None:
        for talk in self._talks:
            talk.finish()

    def close(self) -> None:
        self._children.close()
        self._threads.shutdown()
        for talk in self._talks:
            talk.close()
