"""The lines of a saved trace file. Every later release must read what this one writes."""

import base64
from typing import Any, NamedTuple

import msgspec

from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.harness.targets.run import Ending
from pytest_leakage.harness.values import Frozen
from pytest_leakage.reports.results.leakage import Guard, Stop, Subject, Watched

NAME = "pytest-leakage traces"
VERSION = 2
SUFFIX = ".traces"


class SavedClaim(msgspec.Struct, kw_only=True):
    """What a check of differential privacy was held to. Each of its rounds runs the two secrets of one pair.

    Attributes:
        pairs: The neighbouring secrets, by position.
        epsilon: The claimed ε.
        delta: The claimed δ.
        tolerance: What a pass may add to δ, or `null`.
        low_bits: Whether a witness was sought in the lowest bits of floats.
        share: The part of the allowed error that was left for these runs.
    """

    pairs: list[tuple[int, int]]
    epsilon: float
    delta: float
    tolerance: float | None
    low_bits: bool
    share: float = 1.0


class Header(msgspec.Struct, kw_only=True):
    """The first line. It also has the check's `ignore`, `metric`, `confidence`, `repeats`, `seed` and `assumptions`.

    Attributes:
        subject: What was run, as in the JSON results.
        secrets: The labels, to which rounds refer by position.
        labelled: Whether the labels stand for values, which are stored only where an output holds them.
        parts: For each part of the secrets, a number per secret that is equal where their values are.
        traits: The target's default `channels`, its `side_channels` and `ok_exits`, and whether it is `long_lived`,
            `restartable`, `pipelined`, `one_at_a_time` and `batched`.
        observe: The observers' names. It is `[]` for the default, and `null` if one has no name.
        kept: The channels that were looked for, besides those that a target always gives.
        timed: Whether time was observed. Otherwise it was only watched, and some runs may have none.
        warm_up: How many of the first runs only warmed the target up.
        dp: The claim of differential privacy, or `null`.
    """

    format: str = NAME
    version: int = VERSION
    subject: Subject
    secrets: list[str]
    parts: dict[str, list[int]]
    traits: Traits
    observe: list[str] | None
    ignore: list[str] = []
    kept: list[str]
    timed: bool
    warm_up: int = 0
    labelled: bool
    metric: str = ""
    confidence: float = 0.0
    repeats: int = 1
    seed: int | None
    assumptions: list[str]
    dp: SavedClaim | None = None


class Definition(msgspec.Struct, tag_field="line", omit_defaults=True, kw_only=True):
    """A line that gives something an id, by which rounds refer to it.

    Attributes:
        id: The id.
        hide: Pieces of labelled secrets that occur in it, in base64, each with the label by which reports show it.
    """

    id: int
    hide: list[tuple[bytes, str]] = []


class RunLine(Definition, tag="run", kw_only=True):
    """A definition with `"line": "run"`.

    Attributes:
        ending: One of `exited`, `replied`, `quit`, `timed out`, `returned` and `raised`.
        channels: A value for each channel of the run.
    """

    ending: Ending
    channels: dict[str, Any]


class ValueLine(Definition, tag="value", kw_only=True):
    """A definition with `"line": "value"`, whose `value` is a public input."""

    value: Any


class EndLine(msgspec.Struct, tag_field="line", tag="end", kw_only=True):
    """The last line, with what was found on runs that are not in the file.

    Attributes:
        stop: Why the check stopped.
        guards: The findings of the guards that had runs of their own.
        watches: The same for what was watched.
        unseen: The files that changed during the check, but in none of the runs that watched for files.
        steady: Whether each request of the clock guard always gave the same whole run, and not just one observation.
        word_lengths: The lengths of the words in labelled secrets.
        error: The error, if the check ended in one.
    """

    stop: Stop
    guards: list[Guard]
    watches: list[Watched] = []
    unseen: list[str] = []
    steady: bool = True
    word_lengths: list[int] = []
    error: str = ""


class Round(NamedTuple):
    """One run of each secret, in the order taken."""

    secrets: list[int]
    outcomes: list[int]
    public: list[int] | None = None
    nanoseconds: list[int] | None = None


Line = Round | RunLine | ValueLine | EndLine


def value_to_json(value: Frozen) -> Any:
    """How a value is written, since JSON has no bytes, no lone surrogates, and in many readers no large integers.

    A value is `null`, an integer, a string, `{"bytes": …}` in base64, `{"text": …}` for text that is not printable
    (UTF-8 in base64), or `{"int": "0x…"}` from 2⁵³ up. Anything else is an array of a shape, the name of a Python type,
    and the contents.

    | Shape | Contents |
    | --- | --- |
    | `bool`, `float` | 0 or 1; the shortest decimal that reads back exactly, or `nan` and its bits |
    | `list`, `set` | the items, in the order in which they come |
    | `dict`, `record` | a key and a value for each item, or for each field of a dataclass or a named tuple |
    | `ndarray` | the dtype, the shape, and the bytes or a list of the items |
    | `same`, `text`, `number` | an equal built-in value, or how a date, a path or a number prints |
    | `enum` | a member's name and value |
    | `object`, `raised` | a value or an exception's message, and a record of its further attributes |

    When they are read back, records become dicts whose keys are also attributes, and other classes become text.
    """
    if isinstance(value, tuple):
        return list(map(value_to_json, value))
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, str) and not value.isprintable():
        return {"text": base64.b64encode(value.encode(errors="surrogatepass")).decode()}
    return {"int": hex(value)} if isinstance(value, int) and abs(value) >= 2**53 else value


def value_from_json(data: Any) -> Frozen:
    """The inverse of `value_to_json`."""
    match data:
        case list():
            return tuple(map(value_from_json, data))
        case {"bytes": text}:
            return base64.b64decode(text)
        case {"text": text}:
            return base64.b64decode(text).decode(errors="surrogatepass")
        case {"int": text}:
            return int(text, 16)
        case int() | str() | None:
            return data
    raise ValueError(f"{data!r} is not a saved value")
