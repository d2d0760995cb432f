"""What the instruction traces of a native function have shown. Labelled secrets appear by label."""

from pytest_leakage.reports.results.base import Record, Verdict
from pytest_leakage.reports.results.leakage import Interval

SYSTEM = ("/usr/include/", "/usr/lib/")
"""Where the headers of the C library and of the compiler are."""


class CodePlace(Record, frozen=True, kw_only=True):
    """Where an instruction lies.

    Attributes:
        library: the file name of the shared library.
        offset: the instruction's address in that file, as `objdump` and `addr2line` count it.
        function: the function that holds it; empty if no symbol covers it.
        file, line: the source, from the debug information; empty and 0 if there is none.
        source: the lines around `line`, by number; empty if the file cannot be read.
    """

    library: str
    offset: int
    function: str = ""
    file: str = ""
    line: int = 0
    source: tuple[tuple[int, str], ...] = ()

    @property
    def short(self) -> str:
        """Text such as `mac.c:17` or, with no debug information, `libmac.so+0x1139`."""
        return f"{self.file.rpartition('/')[2]}:{self.line}" if self.line else f"{self.library}+{self.offset:#x}"


class TraceDifference(Record, frozen=True, kw_only=True):
    """The first instruction at which the traces of two secrets differ.

    Attributes:
        kind: "branch", "address", "division" or "system call".
        secrets: the two secrets, by label, in hexadecimal, or as they were made from another argument.
        instruction: the instruction, disassembled.
        places: where it lies, and then each call that led there, from the innermost outwards.
        after: the secret of the call before the second one, if the difference shows only after that call.
    """

    kind: str
    secrets: tuple[str, str]
    instruction: str
    places: tuple[CodePlace, ...]
    after: str = ""

    @property
    def place(self) -> CodePlace:
        """The innermost place in source that is at hand and not the system's; else with a line; else of all."""
        return max(self.places, key=lambda at: (bool(at.source) and not at.file.startswith(SYSTEM), bool(at.line)))


class TraceFindings(Record, frozen=True, kw_only=True):
    """The verdict of the instruction traces, and what it rests on.

    Attributes:
        verdict, reason: the verdict of the traces alone, and a sentence that explains it.
        runs: how many calls were traced, with those that were repeated.
        edge_values, random_values, listed_values: how many secrets of each sort were tried.
        rare_share: at `confidence`, a smaller share of random secrets than this gives another trace; None if there
            were no random values, or if more than one trace was seen.
        branches, addresses, divisions: how many of each the first secret's trace holds.
        difference: where two traces part, for a failure.
        varying: where the trace of one secret first changes from call to call, if it does.
        leakage: the limits, in bits, on what such traces leak.
        notes: what a reader must know of this run of the check.
        assumptions: what the verdict rests on.
    """

    verdict: Verdict
    reason: str
    confidence: float
    runs: int
    edge_values: int = 0
    random_values: int = 0
    listed_values: int = 0
    rare_share: float | None = None
    branches: int = 0
    addresses: int = 0
    divisions: int = 0
    difference: TraceDifference | None = None
    varying: CodePlace | None = None
    leakage: Interval | None = None
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()

    @property
    def location(self) -> str:
        """Text such as `mac.c:17` for a failure, or nothing."""
        return self.difference.place.short if self.difference else ""
