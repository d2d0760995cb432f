"""What the harness and the child say to each other."""

from enum import Enum, Flag, IntEnum, auto
from typing import Any, BinaryIO

import msgspec

MAX_ARGUMENTS = 16
MAX_BUFFER_BYTES = 2**24
WORD = 2**64 - 1
TIME_INSTEAD = "time the function instead, with within= and trace=False"


class Refusal(Exception):
    """The child cannot go on. The text names the cause and the fix."""


class ChildMessage(msgspec.Struct, frozen=True, array_like=True):
    """Plain data that travels as MessagePack."""


class ArgumentSource(IntEnum):
    """What the number in an argument stands for."""

    INTEGER = 0
    BUFFER = 1
    """A buffer of the request, which is filled afresh for each run."""
    KEPT = 2
    """A buffer of the calls that are made once."""
    RESULT = 3
    """What one of those calls returned."""


class PlannedCall(ChildMessage, frozen=True):
    """A function and its arguments."""

    function: str
    arguments: tuple[tuple[ArgumentSource, int], ...]


class CallList(ChildMessage, frozen=True):
    """Calls to make in order, and the first contents of their buffers."""

    invocations: tuple[PlannedCall, ...]
    buffers: tuple[bytes, ...]


class Request(ChildMessage, frozen=True):
    """One run. The last call of `each` is the one under test."""

    once: CallList
    each: CallList
    outputs: tuple[int, ...]
    """The buffers that are always sent back."""
    inputs: tuple[int, ...]
    """Those that are sent back if the function changed them."""


class CallResult(ChildMessage, frozen=True):
    """What one run gave."""

    returned: int
    outputs: tuple[bytes, ...]
    stdout: bytes
    stderr: bytes


class SiteKind(IntEnum):
    """What a site records. A site is an instruction's address times `KINDS`, plus its kind."""

    BRANCH = 0
    CALL = 1
    RETURN = 2
    ADDRESS = 3
    DIVISION = 4
    SYSTEM_CALL = 5
    CONDITION = 6


KINDS = 8
RUNS_BEGUN, INSTRUCTIONS_SEEN = range(2)
"""The words of the file through which the parent sees that the child is getting on."""
Trace = list[int | bytes]
"""Sites, each followed by the value that it recorded."""


class Order(ChildMessage, frozen=True, tag=True):
    """Something for the child to do."""


class Instrument(Enum):
    """What a child is for."""

    TRACER = "tracer"
    STOPWATCH = "stopwatch"
    ROUGH_STOPWATCH = "rough stopwatch"
    """It is quick to start, and right to a microsecond or so."""


class StartInstrument(Order, frozen=True):
    """Get an instrument ready, and reply with nothing."""

    instrument: Instrument


class Load(Order, frozen=True):
    """Load the library, and reply with the path of the file that holds the function."""

    library: str
    function: str


class TimeRuns(Order, frozen=True):
    """Reply with the `CallResult` and the nanoseconds of each run."""

    requests: list[Request]


class TraceMode(Flag):
    """What the trace of a run holds."""

    PLAIN = 0
    CONDITIONS = auto()
    """What each branch tested, too."""
    FIRST_CALLS = auto()
    """The first two calls of a process, which is forked for this run. The child must have made no other."""
    FROM_BUFFERS = auto()
    """Of the first calls, only what follows their first use of a buffer. The secret must reach them in no other way."""


class TraceRuns(Order, frozen=True):
    """Reply with a `Traced` for each run, which leaves out the sites in `skipped`."""

    requests: list[Request]
    skipped: frozenset[int] = frozenset()
    whole: bool = False
    expected: bytes = b""
    """Stop after the first run that has another digest, and send its trace whole."""
    sampled: frozenset[int] = frozenset()
    """Send the first values that these sites record."""
    mode: TraceMode = TraceMode.PLAIN


class Traced(ChildMessage, frozen=True):
    """One traced run."""

    answer: CallResult
    digest: bytes
    steps: int
    trace: bytes
    """A `Trace` as MessagePack, if it was asked for."""
    sample: list[int | bytes]


class ForceConditions(Order, frozen=True):
    """Reply with a packed `Trace` up to each site, outside `skipped`, that depends on a stored secret condition."""

    requests: list[Request]
    skipped: frozenset[int]
    call: int = 0
    """If not 0, each run is this call of a new process, counted from 1."""


class MarkReads(Order, frozen=True):
    """Reply with which bytes of each buffer one run reads."""

    request: Request
    with_setup: bool


class DigestReads(Order, frozen=True):
    """Reply with a digest of what each instruction of one call loads."""

    request: Request


class Locate(Order, frozen=True):
    """Reply with an `Instruction` for each address."""

    addresses: list[int]


class Instruction(ChildMessage, frozen=True):
    """An instruction, its file, and how far it lies from where that file was loaded."""

    text: str
    path: str
    offset: int


class Escapes(Order, frozen=True):
    """Reply with the `Unseen` work so far."""


class Unseen(ChildMessage, frozen=True):
    """Work that no trace shows."""

    system_calls: dict[int, int]
    """By number, each with the address of an instruction that made it."""
    threads: int
    handled_signals: list[int]
    steps_of_first_calls: int
    """How long they were if, in the part that is compared, they took a way that a third call did not. Otherwise 0."""


class Reply(ChildMessage, frozen=True):
    """A value, or why there is none."""

    value: msgspec.Raw
    refusal: str = ""


def send(stream: BinaryIO, message: ChildMessage) -> None:
    """Write a message, after its length."""
    data = msgspec.msgpack.encode(message)
    stream.write(len(data).to_bytes(8) + data)
    stream.flush()


def receive(stream: BinaryIO, expected: Any) -> Any:
    """Read a message of this type, or raise `EOFError`."""
    size = int.from_bytes(stream.read(8))
    if not size or len(data := stream.read(size)) < size:
        raise EOFError
    return msgspec.msgpack.decode(data, type=expected)
