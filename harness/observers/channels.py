"""Observers of a whole channel, or of its size."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer, positive, stream_named
from pytest_leakage.harness.targets.process.workspace import MARKS
from pytest_leakage.harness.targets.run import EXIT, FILES, PRINTED, RETURNED, STDERR, STDOUT, TRAFFIC, TRANSFER, Run
from pytest_leakage.harness.values import Frozen, as_text, record, thaw
from pytest_leakage.harness.values.form import encoded, shape_of, with_leaves
from pytest_leakage.harness.values.responses import CODED_LENGTH, RELATIVE_LENGTH

BYTES = "|u1"
"""The dtype of the only arrays that have a length. Others hold numbers."""


class Whole(Observer):
    """All of one channel. For a function, a stream includes what it printed there."""

    def __init__(self, channel: str) -> None:
        self.name = self.channel = channel

    def see(self, run: Run) -> Frozen:
        return run.status if self.channel == EXIT else with_printed(run, self.channel)


def with_printed(run: Run, channel: str) -> Frozen:
    """A channel, together with whatever a function printed to the stream of that name."""
    value = run.channel(channel)
    if channel not in PRINTED or (printed := run.channel(PRINTED[channel])) is None:
        return value
    return printed if channel == STDERR and not value else record("", [("printed", printed), ("returned", value)])


class Length(Observer):
    """How many bytes were written, as someone who sees encrypted traffic would know.

    Of a container or dataclass that a function returns, it sees the shape and the length of each text or string of
    bytes. A number has no length, and is seen whole. So is an array, unless it holds single bytes. Of an HTTP
    response it sees the length of the body, and also that of its compressed form.

    Args:
        stream: "stdout" or "stderr". What a function returns counts as stdout.

    Examples:
        >>> Length()("denied")
        6
    """

    def __init__(self, stream: str = "stdout") -> None:
        self.channel = stream_named(stream)
        self.name = f"{stream} length"
        self.spelled = f"length={stream}"

    def see(self, run: Run) -> Frozen:
        if self.channel == STDERR:
            return with_leaves(with_printed(run, STDERR), _length)
        if TRAFFIC in run[1]:
            return run.channel(TRAFFIC)  # It is lengths already.
        if run.is_response:
            return _response_length(run)
        return with_leaves(run.channel(RETURNED if RETURNED in run.channels else STDOUT), _length)


def _response_length(run: Run) -> Frozen:
    length, coded = len(run.stdout), CODED_LENGTH.findall(as_text(run.channel(TRANSFER)))
    if RELATIVE_LENGTH in as_text(run.channel(TRANSFER)):
        raise LeakageError(
            "an echo was taken out of the compressed length of these runs. Observe the length alone, live."
        )
    if length and coded[:1] == [b"0"]:
        raise LeakageError("the response came compressed, and its library did not count the bytes. Use Http or httpx.")
    return record("", [("body", length), ("compressed", b" ".join(coded))]) if coded else length


def _length(leaf: Any) -> Frozen:
    shape = shape_of(leaf)
    if shape == "text" and leaf[1].endswith(("Path", "UUID")):
        leaf = leaf[2]
    elif shape == "ndarray" and leaf[2] == repr(BYTES) and leaf[3] != "scalar":
        leaf = leaf[-1]
    elif shape == "array" and leaf[1] == BYTES:  # As format 1 of saved traces holds it.
        leaf = thaw(leaf).tobytes()
    if isinstance(leaf, str | bytes):
        return len(encoded(leaf))
    # Marked, or the number 3 would be the same observation as three bytes.
    return ("same", "int", leaf) if isinstance(leaf, int) else leaf


class FilesWritten(Observer):
    """The names and contents of the files that a `Command` makes, changes or removes. Each run gets a fresh directory.

    Args:
        pattern: Which files, written as in a shell, such as `*.log`.

    Examples:
        >>> FilesWritten("*.log")(Run(b"", files={"app.log": b"ann logged in", "cache": b""}))
        {'app.log': b'ann logged in'}
    """

    channel = FILES

    def __init__(self, pattern: str = "*") -> None:
        self.pattern = pattern
        self.spelled = None if "," in pattern else f"files={pattern}"
        self.name = "files" if pattern == "*" else f"files {pattern}"

    def see(self, run: Run) -> Frozen:
        files = run.channel(FILES)
        if not isinstance(files, tuple):
            raise LeakageError("files can be observed only for a Command, which then runs in a fresh directory.")
        return *files[:2], *[entry for entry in files[2:] if self._matches(entry[0])]

    def _matches(self, entry: str) -> bool:
        return any(fnmatchcase(entry.removesuffix(mark), self.pattern) for mark in ("", *MARKS))


@dataclass(frozen=True)
class Time:
    """Elapsed time. Raw times can show a leak but never rule one out, so a pass needs a `resolution`.

    A `Command` is timed from its start to its exit, a `Persistent` from the request to the reply, and a function from
    the call to its end. Runs are made one at a time on this machine, after at least 16 warm-up runs that only the
    first-run guard sees. The result gives the resolution, the noise (the interquartile range of the raw times) and
    the range of the secrets' medians.

    The clock starts at a random phase, so a difference of less than a tick still shows now and then. A machine's speed
    always drifts, so the observer is also told the window in which a run fell: rounds 0 to 63, 64 to 127, 128 to 255,
    and so on.

    Args:
        resolution: The seconds between two ticks of the observer's clock. The ticks during a run are counted.

    Examples:
        >>> import time
        >>> measure_leakage(time.sleep, [0, 0.005], observe=Time(resolution=0.001), bound=0.1).verdict.value
        'fail'
    """

    resolution: float | None = None

    def __post_init__(self) -> None:
        if self.resolution is not None:
            positive(self.resolution)

    @property
    def spelled(self) -> str:
        """The name that gives the same observer."""
        return "time" if self.resolution is None else f"time={self.resolution!r}"
