"""A function of a shared library as a target."""

import ctypes
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.options import OPTIONS
from pytest_leakage.harness.targets.base import CodeSigns, Inputs, Mode, Session, Target, Traits
from pytest_leakage.harness.targets.native.calls import Call, as_request
from pytest_leakage.harness.targets.native.child.messages import CallResult, Instrument, Request, TimeRuns
from pytest_leakage.harness.targets.native.notation import Notation, Term
from pytest_leakage.harness.targets.native.process import Child, LibraryFunction
from pytest_leakage.harness.targets.process.clock_signs import clock_use
from pytest_leakage.harness.targets.process.program import TIMEOUT_SECONDS, Argv, sha256, split
from pytest_leakage.harness.targets.process.templates import shown
from pytest_leakage.harness.targets.run import FILES, PRINTED, RETURNED, STDERR, STDOUT, Run
from pytest_leakage.reports.results.leakage import Subject

RETURN_TYPES: dict[str, Callable[[int], Any]] = {
    "int": lambda word: ctypes.c_int32(word).value,
    "long": lambda word: ctypes.c_int64(word).value,
    "bool": lambda word: bool(word & 0xFF),
    "void": lambda word: None,
}

Steps = str | Call | Sequence[Call]
Given = Callable[[Inputs], Sequence[Any]]


class Native(Target):
    """A function of a shared library, called in a child process with no driver to write.

    `assert_constant_time` traces its instructions. Other checks see what it returns or, if it has output buffers, a
    tuple of that and their contents. A plain argument that the function overwrites counts as an output, and a buffer
    that it shares with a set-up call does not. What it prints is watched.

    A call takes up to 16 arguments, which are given in Python or as text with commas between:

    | in Python | as text | what the function is given |
    | --- | --- | --- |
    | bytes, text or an array | `hex:00ff`, `text:abc`, `file:key.bin` | a pointer to a copy, with zeros after it |
    | a whole number | `32`, `-1`, `0x20` | that number, of up to 64 bits |
    | `None` | `null` | a null pointer |
    | `bytearray(64)` | `out:64` | an output buffer, which holds zeros at the start of each run |
    | `bytearray(data)` | `inout:00ff` | an output buffer, which holds those bytes at the start of each run |
    | `Call("new_context", 1)` | `new_context(1)` | what that function of the library returned |
    | `secret` | `secret` | whatever its type calls for, as above |
    | `len(secret)` | `secret:len` | the length of the secret |
    | `bytes.fromhex(secret)` | `secret:hex` | a secret that was written in hexadecimal |
    | `int(secret)` | `secret:int` | the secret as a number, where bytes are read with the lowest first |

    A buffer holds up to 16 MiB. Floating-point numbers and structures cannot be passed by value, so such a function
    needs a small wrapper. One `bytearray` object is one piece of memory in all the calls that take it.

    In text, `public` has the same forms as `secret`. Semicolons or line breaks come between calls, and `name=` before
    an argument lets later arguments use it, as in `setup="expand(schedule=out:176, secret)", args="out:16,schedule"`.
    An argument that holds a comma, a semicolon or a bracket must be written as `hex:`.

    It is an error if a call crashes, times out or writes just past a buffer. A traced call must not start a thread or
    a process, or record more than 20 million values. Nor may it run an AVX-512 or transactional instruction, an x87
    division, or code that it has rewritten.

    Args:
        library: A path, or a name for the system's loader to find.
        function: The function's symbol.
        args: A function of the secret (and of the public input, if there is one) that gives the arguments, or the same
            as text. By default the secret is the only argument.
        init: Calls to make once, before all runs: a `Call`, a list of them, or text.
        setup: Calls to make before each run, which are neither traced nor timed. They are given as those of `init`
            are, or by a function of the secret.
        returns: The type of the result: "int", "long", "bool" or "void".
        rare_branches: Branches that test the secret, but that no secret takes or that are too rare to matter. Each
            is a place as the check names it, such as "mac.c:17", or the name of a function. One that a secret is seen
            to take still fails.
        timeout: How many seconds one call may take.
        env: Variables to add to the child's environment.
        build: A command to run first.

    Examples:
        >>> compare = Native("libc.so.6", "memcmp", args=lambda secret: (secret, b"sesame", 6))
        >>> measure_constant_time(compare, secrets=6).verdict.value
        'fail'
    """

    def __init__(
        self,
        library: str | os.PathLike[str],
        function: str,
        args: Callable[..., Any] | str | None = None,
        *,
        init: Steps | None = None,
        setup: Callable[..., Steps] | Steps | None = None,
        returns: str = "int",
        rare_branches: str | Sequence[str] = (),
        timeout: float = TIMEOUT_SECONDS,
        env: Mapping[str, str] | None = None,
        build: Argv | None = None,
    ) -> None:
        if not isinstance(library, str | os.PathLike) or not os.fspath(library):
            raise LeakageError("the library is a path such as ./libmac.so, or a name such as libsodium.so.23.")
        if returns not in list(RETURN_TYPES):
            raise LeakageError(f"returns must be one of {', '.join(RETURN_TYPES)}, not {returns!r}.")
        if not (args is None or isinstance(args, str) or callable(args)):
            raise LeakageError("args= is a function of the secret, such as lambda secret: (secret, 32), or text.")
        self.library, self.function, self.returns = library, Call(function).function, returns
        self.rare_branches = list(rare_branches) if isinstance(rare_branches, list | tuple) else [rare_branches]
        if not all(isinstance(place, str) and place for place in self.rare_branches):
            raise LeakageError('rare_branches= takes places or functions by name, such as ["mac.c:17", "verify"].')
        self.timeout = OPTIONS["timeout"].checked(timeout)
        self.env = OPTIONS["env"].checked(dict(env or {}))
        self.build = None if build is None else [shown(word) for word in split(build)]
        self._has_functions = callable(args) or callable(setup)
        self._path = ""
        self._built = False
        self._notation = Notation()
        self._init = self._steps(init, "init")
        if callable(init) or self._notation.mentioned:
            raise LeakageError("the calls of init= are made only once, so they cannot take the secret. Use setup=.")
        self._setup = self._steps(setup, "setup")
        if callable(args):
            self._args = _applied(args, "args")
        else:
            self._args = _evaluated(self._notation.arguments("secret" if args is None else args))

    def _steps(self, steps: Any, name: str) -> Given:
        if isinstance(steps, str):
            return _evaluated(self._notation.calls(steps))
        return _applied(steps, name) if callable(steps) else lambda inputs: _as_calls(steps or (), name)

    @property
    def traits(self) -> Traits:
        return Traits(channels=(RETURNED,), side_channels=(*PRINTED.values(), FILES), one_at_a_time=True)

    def require_secret(self) -> None:
        if not self._has_functions and "secret" not in self._notation.mentioned:
            raise LeakageError("the secret never reaches the function. Put the word secret among its arguments.")

    def set_up(self) -> None:
        if self.build and not self._built:
            from pytest_leakage.harness.targets.process.tee import build

            build(self.build, None)
            self._built = True
        self._resolved()

    def _resolved(self) -> str:
        """The library as the loader is to be given it."""
        path = Path(self.library)
        if isinstance(self.library, str) and "/" not in self.library and not path.is_file():
            return self.library
        if not path.is_file():
            raise LeakageError(f"the library {self.library} does not exist. Build it, or correct the path.")
        return str(path.absolute())

    def start(self, instrument: Instrument) -> Child:
        """A process with the library loaded, for the caller to close."""
        child = Child(LibraryFunction(self._resolved(), self.function, self.env, self.timeout), instrument)
        self._path = child.path
        return child

    def _file(self) -> str:
        if not self._path and not Path(self._resolved()).is_absolute():
            with closing(self.start(Instrument.ROUGH_STOPWATCH)):  # Only the loader knows which file a name stands for.
                pass
        return self._path or self._resolved()

    def subject(self) -> Subject:
        name = os.fspath(self.library)
        return Subject("native", f"{self.function} in {name}", {name: sha256(self._file())})

    def takes_public(self) -> bool:
        return self._has_functions or "public" in self._notation.mentioned

    def varies(self) -> bool:
        return self._has_functions

    def code_signs(self, requests: Sequence[Any]) -> CodeSigns:
        return CodeSigns(clock_use(Path(self._file()), (), None))

    def folders(self) -> list[str]:
        return [".", *filter(None, [self.env.get("TMPDIR")]), tempfile.gettempdir()]

    def prepare(self, inputs: Inputs) -> Request:
        setup = _as_calls(self._setup(inputs), "setup")
        return as_request(self._init(()), setup, Call(self.function, *self._args(inputs)))

    def outcome(self, answer: CallResult) -> Any:
        """What a call returned or, if it has outputs, a tuple of that and their contents."""
        return (self.returned(answer), *answer.outputs) if answer.outputs else self.returned(answer)

    def returned(self, answer: CallResult) -> Any:
        """What a call returned, as its type."""
        return RETURN_TYPES[self.returns](answer.returned)

    def open(self, mode: Mode) -> Session:
        return _Runs(self, mode)


class _Runs(Session):
    """Each batch is made in one go, one call at a time, and timed in the child."""

    def __init__(self, native: Native, mode: Mode) -> None:
        super().__init__()
        self._native, self._mode = native, mode
        self._child = native.start(Instrument.STOPWATCH if mode.timed else Instrument.ROUGH_STOPWATCH)

    def run(self, requests: Sequence[Request]) -> Iterable[Run]:
        timed = self._child.ask(TimeRuns(list(requests)), list[tuple[CallResult, int]]) if requests else []
        self.nanoseconds += [nanoseconds for _, nanoseconds in timed]
        runs = {answer: self._as_run(answer) for answer in {answer for answer, _ in timed}}
        return [runs[answer] for answer, _ in timed]

    def _as_run(self, answer: CallResult) -> Run:
        run = Run.returning(self._native.outcome(answer), keep=self._mode.originals)
        printed = {PRINTED[STDOUT]: answer.stdout, PRINTED[STDERR]: answer.stderr}
        wanted = self._mode.observed | self._mode.watched
        return run.plus({channel: text for channel, text in printed.items() if text and channel in wanted})

    def close(self) -> None:
        self._child.close()


def _evaluated(terms: list[Term]) -> Given:
    return lambda inputs: [term(inputs) for term in terms]


def _applied(function: Callable[..., Any], name: str) -> Given:
    def given(inputs: Inputs) -> Sequence[Any]:
        try:
            values = function(*inputs)
        except LeakageError:
            raise
        except Exception as error:
            raise LeakageError(f"{name}= raised {type(error).__name__}: {error}. Correct that function.") from None
        return values if isinstance(values, tuple | list) else [values]

    return given


def _as_calls(steps: Any, name: str) -> list[Call]:
    calls = list(steps) if isinstance(steps, tuple | list) else [steps]
    if not all(isinstance(call, Call) for call in calls):
        raise LeakageError(f'{name}= must give calls, such as Call("expand_key", schedule, secret), or a list of them.')
    return calls
