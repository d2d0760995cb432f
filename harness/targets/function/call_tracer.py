"""Learning from a few calls whether a function may read the clock or write files.

The profiler shows which Python code runs and which built-in functions it calls. The code is also searched for the
names of such functions, to cover branches that these calls did not take.
"""

import ctypes
import dis
import functools
import gc
import inspect
import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType
from typing import Any

from pytest_leakage.harness.targets.base import ClockUse, CodeSigns
from pytest_leakage.harness.values.form import PLAIN

CLOCK_NAMES = frozenset(
    {"now", "utcnow", "today", "datetime64", "times", "gettimeofday", "uuid1", "uuid7"}
    | {"localtime", "gmtime", "ctime", "asctime", "strftime", "clock_gettime", "clock_gettime_ns"}
    | {f"{name}{unit}" for name in ("time", "monotonic", "perf_counter", "process_time") for unit in ("", "_ns")}
)
SEED_NAMES = frozenset({"seed", "srand", "Random", "RandomState", "default_rng"})
FILE_NAMES = frozenset(
    {
        "open",
        "write",
        "writerow",
        "writerows",
        "writelines",
        "write_text",
        "write_bytes",
        "dump",
        "save",
        "tofile",
        "touch",
        "mkstemp",
    }
    | {"mkdir", "makedirs", "unlink", "remove", "rename", "chmod", "symlink"}
)
SOCKET_MODULES = frozenset({"socket", "_socket", "_ssl"})
OUTSIDE_MODULES = SOCKET_MODULES | {"_posixsubprocess", "_sqlite3", "subprocess", "_cffi_backend"}
OUTSIDE_NAMES = frozenset({"system", "posix_spawn", "posix_spawnp", "fork", "start_new_thread", "submit", "put"})
"""By these a function hands work to another process or thread, which may do anything."""
MACHINERY = ("logging", "warnings", "asyncio", "selectors", "threading", "concurrent", __name__.rpartition(".")[0])
"""These read the clock for their own ends."""
MOST_HOLDERS = 16
TRACED_CALLS = 16
KNOWN_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy"}
FOREIGN = (ctypes.CDLL, ctypes._CFuncPtr)  # type: ignore[attr-defined]


class CallTracer:
    """Gathers the names that a function's calls use."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._seen: set[CodeType] = set()
        self._modules: set[str] = set()
        self._outside = self._sends = False
        self._calls = 0

    @contextmanager
    def around(self) -> Iterator[None]:
        """Trace this thread for the length of the block."""
        previous: Any = sys.getprofile()
        collecting = gc.isenabled()
        gc.disable()  # A collection calls other code, such as Hypothesis's callback that reads the clock.
        sys.setprofile(self._on_event)
        try:
            yield
        finally:
            sys.setprofile(previous if callable(previous) else None)
            if collecting:
                gc.enable()
            if hasattr(previous, "enable"):  # Before Python 3.12, this is how cProfile is put back.
                previous.enable()

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        """What the function gives. The first calls are traced."""
        self._calls += 1
        if self._calls > TRACED_CALLS:
            return function(argument)
        with self.around():
            return function(argument)

    def sign_of_the_clock(self) -> ClockUse:
        """For a set-up or an observer. Only a sign counts, or every one that uses a library would be waited for."""
        clock = self.code_signs().clock
        return clock if clock >= ClockUse.READS else ClockUse.NEVER

    def code_signs(self) -> CodeSigns:
        """What the calls so far have shown."""
        outside = self._outside or not self._names.isdisjoint(OUTSIDE_NAMES)
        if self._names.isdisjoint(CLOCK_NAMES):
            clock = ClockUse.UNKNOWN if outside else ClockUse.NEVER
        else:
            clock = ClockUse.READS if self._names.isdisjoint(SEED_NAMES) else ClockUse.SEEDS
        writes = outside or not self._names.isdisjoint(FILE_NAMES)
        return CodeSigns(clock, writes, frozenset(self._modules), sends=self._sends)

    def _on_event(self, frame: FrameType, event: str, called: Any) -> None:
        module = frame.f_globals.get("__name__") or ""
        if module.startswith(MACHINERY):
            self._outside |= event == "call" and frame.f_code.co_name in ("submit", "start", "run_in_executor")
        elif event == "c_call":
            self._note(called)
        elif event == "call" and frame.f_code not in self._seen:
            self._outside |= module in OUTSIDE_MODULES
            if module.partition(".")[0] not in KNOWN_LIBRARIES:
                self._modules.add(module)
                self._read(frame.f_code, frame.f_globals, list(frame.f_locals.values()))
            self._seen.add(frame.f_code)

    def _note(self, called: Any) -> None:
        owner = getattr(called, "__self__", None)
        module = getattr(called, "__module__", None) or (owner if isinstance(owner, type) else type(owner)).__module__
        self._outside |= module in OUTSIDE_MODULES or module.partition(".")[0] not in KNOWN_LIBRARIES
        self._sends |= module in SOCKET_MODULES and called.__name__.startswith(("send", "write"))
        if not isinstance(owner, list | set | dict) and (called.__name__ != "strftime" or owner is time):
            self._names.add(called.__name__)

    def _read(self, code: CodeType, namespace: dict[str, Any], in_reach: list[Any]) -> None:
        """Search the code, and that of the functions of its own module that it names."""
        self._seen.add(code)
        used = _names_used(code)
        seeding = {name for name in used & SEED_NAMES if not _is_a_namesake(namespace.get(name))}
        self._names |= seeding | (used & (CLOCK_NAMES | FILE_NAMES))
        parts = [*in_reach, *(namespace[name] for name in code.co_names if name in namespace)]
        holders = [part for part in parts if type(part) not in PLAIN][:MOST_HOLDERS]
        parts += [inspect.getattr_static(holder, name, None) for holder in holders for name in used]
        for part in parts:
            while isinstance(part, functools.partial | staticmethod | classmethod):
                part = part.func if isinstance(part, functools.partial) else part.__func__
            self._outside |= isinstance(part, FOREIGN)
            if isinstance(part, io.IOBase):
                self._names.add("write")
            elif isinstance(part, FunctionType) and part.__globals__ is namespace and part.__code__ not in self._seen:
                self._read(part.__code__, namespace, [])
            elif isinstance(part, BuiltinFunctionType):
                self._note(part)


def is_installed(module: str) -> bool:
    """Whether the imported module of this name belongs to an installed package, and not to the user's own code."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def _is_a_namesake(value: Any) -> bool:
    """A package's class that is named like a generator but is none, as Django's `Random` is a piece of SQL."""
    return isinstance(value, type) and is_installed(value.__module__) and SEED_NAMES.isdisjoint(dir(value))


def _names_used(code: CodeType) -> set[str]:
    """A global named `time` is left out: it is most often the module, of which only `sleep` may be used."""
    names = set(code.co_names)
    if "time" in names and not any(
        step.argval == "time" and step.opname in ("LOAD_ATTR", "LOAD_METHOD") for step in dis.get_instructions(code)
    ):
        names.remove("time")
    return names
