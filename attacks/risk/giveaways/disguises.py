"""Values that are the original's in a thin disguise: hashed, wrapped in text or shifted."""

import base64
import hashlib
import re
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.giveaways.columns import column, singled_out, text_column
from pytest_leakage.attacks.risk.giveaways.finding import Named, by_any
from pytest_leakage.attacks.risk.giveaways.in_step import MIN_SAME_PLACE

DIGESTS = (
    "md5",
    "sha1",
    "sha224",
    "sha256",
    "sha384",
    "sha512",
    "sha3_256",
    "sha3_512",
    "blake2b",
    "blake2s",
)
MARK_LENGTH = 6
"""So many characters of a digest are not found in an id by accident."""
PROBES = 60
"""A disguise is tried on everyone only if it fits one of so many people."""
MIN_SHIFTED = 6
EQUAL_STEPS = 0.25

Values = Sequence[object]
_NUMBER, _WORD = re.compile(r"0*([0-9]+)"), re.compile(r"[^\W_]+")


def hashed(published: Values, original: Values, truth: Positions) -> Named:
    """Who can be looked up by the start of an unsalted digest, as text or as a number.

    A value may have been put into one letter case before it was hashed, as email addresses often are.
    """
    probes = [(_as_digest(published[at]), original[truth[at]]) for at in probed_items(truth)]
    probes = [(text, value) for text, value in probes if len(text) >= MARK_LENGTH]
    ways = [np.zeros(len(truth))]
    tidyings: list[Callable[[object], str]] = [str, lambda v: str(v).strip().lower(), lambda v: str(v).strip().upper()]
    distinct = {tuple(tidy(value) for _, value in probes): tidy for tidy in reversed(tidyings)}
    for mark, (values, tidy) in product(_marks(), distinct.items()):
        if any(mark(value) in text for (text, _), value in zip(probes, values, strict=True)):
            marks = [mark(tidy(value)) for value in original]
            shown = (
                marks[place] if place >= 0 and marks[place] in _as_digest(value) else None
                for value, place in zip(published, truth.tolist(), strict=True)
            )
            ways.append(singled_out(text_column(shown), text_column(marks), truth))
    return by_any(ways)


def wrapped(published: Values, original: Values, truth: Positions) -> Named:
    """Who can be looked up by the first or last number or word of the value, as 42 is in `NY-0042`."""
    probes = [(published[at], original[truth[at]]) for at in probed_items(truth)]
    ours = cache(lambda pattern, end: text_column(_part(pattern, end, value) for value in published))
    theirs = cache(lambda pattern, end: text_column(_part(pattern, end, value) for value in original))
    ways = [np.zeros(len(truth))]
    for pattern, left, right in product((_NUMBER, _WORD), (0, -1), (0, -1)):
        if any(_part(pattern, left, new) == _part(pattern, right, old) is not None for new, old in probes):
            ways.append(singled_out(ours(pattern, left), theirs(pattern, right), truth))
    return by_any(ways)


def spellings(values: Values) -> list[Values]:
    """The values as they are, without punctuation, and as their first or last number or word. Each comes once."""
    ways = [[None if value is None else str(value).casefold() for value in values]]
    ways.append([value and "".join(_WORD.findall(value)) for value in ways[0]])
    ways += [[_part(pattern, end, value) for value in values] for pattern, end in product((_NUMBER, _WORD), (0, -1))]
    return [way for at, way in enumerate(ways) if way not in ways[:at]]


def computed(published: Values, original: Values, truth: Positions) -> Named:
    """Whose number is worked out from the original's: all are shifted alike, or equal steps stay equal."""
    named = np.zeros(len(truth))
    ours, theirs = (column([_part(_NUMBER, -1, value) for value in values]) for values in (published, original))
    items = np.flatnonzero((truth >= 0) & ours.unique & theirs.unique[truth])
    if ours.numbers is None or theirs.numbers is None or len(items) < MIN_SHIFTED:
        return named
    items = items[np.argsort(theirs.numbers[truth[items]])]
    steps, gaps = np.diff(ours.numbers[items]), np.diff(theirs.numbers[truth[items]])
    fitting = steps == gaps
    if not fitting.all():
        usual = gaps == _commonest(gaps)
        fitting = usual & (steps == _commonest(steps[usual]))
        if fitting.sum() < max(MIN_SAME_PLACE, EQUAL_STEPS * usual.sum()):
            return named
    named[items[:-1][fitting]] = named[items[1:][fitting]] = 1
    return named


def probed_items(truth: Positions) -> list[int]:
    """The few items on which a disguise is tried first."""
    common = np.flatnonzero(truth >= 0)
    return list(common[:: max(1, len(common) // PROBES)])


def _marks() -> Iterator[Callable[[object], str]]:
    """Functions that give the start of a value's digest: plain, as `echo` pipes it, or as a UUID."""
    digests: list[Callable[[bytes], bytes]] = [lambda data: zlib.crc32(data).to_bytes(4)]
    digests += [partial(_digest, name, b"", end) for name in DIGESTS for end in (b"", b"\n")]
    for space in (uuid.NAMESPACE_DNS, uuid.NAMESPACE_URL, uuid.NAMESPACE_OID):
        digests += [partial(_digest, name, space.bytes, b"") for name in ("md5", "sha1")]
    for digest in digests:
        for encode in (base64.b16encode, base64.urlsafe_b64encode):
            yield partial(_mark, digest, encode)


def _digest(name: str, start: bytes, end: bytes, data: bytes) -> bytes:
    return hashlib.new(name, start + data + end, usedforsecurity=False).digest()


def _mark(digest: Callable[[bytes], bytes], encode: Callable[[bytes], bytes], value: object) -> str:
    return encode(digest(str(value).encode(errors="replace")))[:MARK_LENGTH].decode().lower()


def _as_digest(value: object) -> str:
    """The value as text and, if it is a long whole number, in hexadecimal too."""
    text = str(value).lower().replace("+", "-").replace("/", "_")
    return f"{text} 00{int(text):x}" if text.isdecimal() and MARK_LENGTH < len(text) < 200 else text


def _part(pattern: re.Pattern[str], end: int, value: object) -> str | None:
    parts: list[str] = [] if value is None else pattern.findall(str(value).casefold())
    return parts[end] if parts else None


def _commonest(values: NDArray[np.float64]) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])
