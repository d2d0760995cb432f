"""What the instruction traces of a native function have shown. Labelled secrets appear by label."""

from pytest_leakage.reports.results.base import Record, Verdict
from pytest_leakage.reports.results.leakage import Interval

SYSTEM = ("/usr/include/", "/usr/lib/")
"""Where the headers of the C library and of the compiler are."""


class CodePlace(Record, frozen=True, kw_only=True):
    """Where an instruction lies.

    Attributes:
        library: The file name of the shared library.
        offset: The instruction's address in that file, as `objdump` and `addr2line` count it.
        function: The function that holds it. It is empty if no symbol covers the address.
        file: The source file. It is empty if there is no debug information.
        line: The line in that file. It is 0 if there is no debug information.
        source: The lines around `line`, as pairs of a number and a text. It is empty if the file cannot be read.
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
        kind: What differs: a `branch`, an `address`, a `division` or a `system call`.
        secrets: The two secrets, by label, in hexadecimal, or as they were made from another argument.
        instruction: The instruction, disassembled.
        places: Where it lies, and then each call that led there, from the innermost outwards.
        after: The secret of the call before the second one, if the difference shows only after that call.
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
    """The verdict of the instruction traces of a native function, and what it rests on.

    Attributes:
        verdict: The verdict of the traces alone.
        reason: A sentence that explains that verdict.
        confidence: The chance that `rare_share` and the limits in `leakage` hold.
        runs: How many calls were traced, including those that were repeated.
        edge_values: How many of the secrets were edge cases, such as all zeros.
        random_values: How many of the secrets were drawn at random.
        listed_values: How many of the secrets were listed by the check's author.
        rare_share: The share of random secrets that give another trace is below this. It is `None` if there were no
            random values, or if more than one trace was seen.
        branches: How many branches the first secret's trace holds.
        addresses: How many memory addresses that trace holds.
        divisions: How many divisions that trace holds.
        difference: For a failure, where two traces part.
        varying: Where the trace of one secret first changes from call to call, if it does.
        leakage: The limits, in bits, on what such changing traces leak.
        notes: What a reader of this verdict must know, in a sentence each.
        assumptions: What the verdict rests on, in a sentence each.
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
