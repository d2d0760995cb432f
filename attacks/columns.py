"""A column of any kind as arrays of numbers that can be compared with another's."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.hashing import mix
from pytest_leakage.attacks.mobility.times import CLOCK, UnreadableTime, to_seconds

Keys = NDArray[np.float64]
"""A number for each node or row, or NaN where the value is missing."""

MISSING = frozenset({"", "none", "null", "na", "n/a", "nan", "nat", "<na>", "?", "-"})
MOSTLY = 0.8
"""A column is also read as numbers if this share of its distinct values hold one."""
FRAGMENTS, FRAGMENT_LENGTH, LONGEST_TEXT = 8, 3, 400
LARGEST_NUMBER = 1e100
"""Beyond this a number stands for "none" or "endless", and sums would overflow."""
FEWEST_TEXTS = 20
"""A column with fewer distinct values holds categories, whose spelling says nothing more."""
MOST_PARTS = 32

_AMOUNT = re.compile(r"[^\d-]{0,8}(-?\d+(?:[ ,.']\d+)*)(?:\D{0,12}|\s*(?:-|–|to)\s*[\d.,]+\D{0,3}|, [\d.]+\D)")
_MONTH_NAME = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_DATE = re.compile(
    rf"\d{{4}}-\d\d?-\d|\d([/-])\d\d?\1\d|^\d+\.\d\d?\.\d+(\s|$)|^\d{{8}}t\d|\b({_MONTH_NAME})\b.*\d\d", re.I
)
_PART = re.compile(r"(?<![\w.])-?\d+\.\d+(?:e[-+]?\d+)?(?![\d.])|(?<![\w.])-\d+|\d+|[^\W\d_]+")
_MONTH = re.compile(r"\d{4}-\d\d")


@dataclass(frozen=True, eq=False)
class ColumnReadings:
    """The ways in which one column can be read."""

    codes: Keys
    """Equal for equal values. 2, 2.0 and "2" are one value, and letter case does not count."""
    numbers: tuple[Keys, ...] = ()
    """As amounts or as seconds. There are several where the spelling leaves doubt, as 01/02/2020 does."""
    fragments: tuple[Keys, ...] = ()
    """MinHashes of text. Two texts agree in each about as often as they share a run of three letters."""
    intervals: tuple[Keys, ...] = ()
    """For an edge column, each number less the lowest at the row's first end, and at its second."""
    steps: tuple[Keys, ...] = ()
    """The same, less the next lower."""
    parts: tuple["ColumnReadings", ...] = ()
    """If the cells are built alike from several numbers or words, as `POINT (4.9 52.4)` is, a column for each."""

    def take(self, places: NDArray[np.integer]) -> "ColumnReadings":
        """The values at these places, and missing ones where a place is -1."""

        def pick(keys: Keys) -> Keys:
            return np.asarray(np.append(keys, np.nan)[places])

        groups = self.numbers, self.fragments, self.intervals, self.steps
        numbers, fragments, intervals, steps = (tuple(map(pick, group)) for group in groups)
        return ColumnReadings(
            pick(self.codes), numbers, fragments, intervals, steps, tuple(part.take(places) for part in self.parts)
        )

    @property
    def varies(self) -> bool:
        """Whether the column tells any two items apart."""
        return len(np.unique(self.codes)) > 1


def from_numbers(numbers: NDArray[np.number]) -> ColumnReadings:
    keys = np.where(np.isfinite(numbers), numbers, np.nan).astype(np.float64)
    return ColumnReadings(keys, (keys,))


def read_columns(columns: Mapping[str, Sequence[object]]) -> dict[str, ColumnReadings]:
    return {name: read_column(values) for name, values in columns.items()}


def read_column(values: Sequence[object]) -> ColumnReadings:
    """Every reading that fits these values, which may be numbers, dates, categories or free text."""
    with suppress(TypeError, ValueError, OverflowError):
        numbers = np.asarray(values, np.float64)
        if numbers.ndim == 1 and not (abs(numbers) > 2**53).any():
            return _with_compact_dates(from_numbers(numbers))
    places: dict[str, int] = {}
    spread = np.fromiter((places.setdefault(str(value), len(places)) for value in values), np.int64, len(values))
    texts = [text.strip() for text in places]
    present = np.array([text.casefold() not in MISSING for text in texts], bool)
    texts = [text for text, kept in zip(texts, present.tolist(), strict=True) if kept]
    return _read_texts(texts).take(np.where(present, np.cumsum(present) - 1, -1)[spread])


def read_in_parts(values: Sequence[object]) -> ColumnReadings | None:
    """Only the numbers and words that the values are built from, or None if they are not built alike from several."""
    texts = list(map(str, values))
    parts = _parts(texts, _sample(texts))
    return ColumnReadings(parts[0].codes, parts=parts) if parts else None


def _sample(texts: list[str]) -> list[str]:
    return texts[:: 1 + len(texts) // 100]


def _with_compact_dates(readings: ColumnReadings) -> ColumnReadings:
    """20200131 is a number, and a date too."""
    distinct, spread = np.unique(readings.codes, return_inverse=True)
    known = distinct[~np.isnan(distinct)]
    if len(known) and any(19e6 * scale < known[0] <= known[-1] < 21e6 * scale for scale in (1, 1e6)):
        with suppress(UnreadableTime):
            seconds = np.append(to_seconds([f"{number:.0f}" for number in known], None, None), np.nan)
            return replace(readings, numbers=(*readings.numbers, seconds[spread]))
    return readings


def _read_texts(texts: list[str]) -> ColumnReadings:
    if texts and all(map(_MONTH.fullmatch, texts)):
        texts = [f"{text}-01" for text in texts]
    sample = _sample(texts)
    looks_like_dates = sum(bool(_DATE.search(text)) for text in sample) >= MOSTLY * len(sample) > 0
    if looks_like_dates and (dates := tuple(_dates(texts))):
        return ColumnReadings(dates[0], dates)
    encoded = [text.casefold().encode(errors="replace") for text in texts]
    plain = np.array([_number(text) for text in texts])
    codes = np.where(abs(plain) <= 2**53, plain, np.array([zlib.crc32(text) + 0.5 for text in encoded]))
    if _mostly(plain):
        return ColumnReadings(codes, (plain,))
    if _mostly(np.array([_time_of_day(text) for text in sample])):
        clock = np.array([_time_of_day(text) for text in texts])
        return ColumnReadings(clock, (clock,))
    if looks_like_dates:
        # The spelling of a date says far less than its value, and must not pass for an attack on it.
        return ColumnReadings(codes)
    if len(texts) < FEWEST_TEXTS:
        return ColumnReadings(codes, tuple(_amounts(texts)))
    return ColumnReadings(codes, tuple(_amounts(texts)), _fragments(encoded), parts=_parts(texts, sample))


def _parts(texts: list[str], sample: list[str]) -> tuple[ColumnReadings, ...]:
    [(count, alike)] = Counter(len(_PART.findall(text)) for text in sample).most_common(1)
    if not 1 < count <= MOST_PARTS or alike < MOSTLY * len(sample):
        return ()
    cells = [found if len(found := _PART.findall(text)) == count else [None] * count for text in texts]
    parts = tuple(part for part in map(read_column, zip(*cells, strict=True)) if np.nanstd(part.codes) > 0)
    return parts if len(parts) > 1 else ()


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return np.nan
    return number if abs(number) < LARGEST_NUMBER else np.nan


def _time_of_day(text: str) -> float:
    if not (found := CLOCK.fullmatch(text)):
        return np.nan
    hour = int(found[1]) % 12 + 12 * (found[4].lower() == "p") if found[4] else int(found[1])
    return 3600 * hour + 60 * int(found[2]) + float((found[3] or "0").replace(",", "."))


def _mostly(numbers: Keys) -> bool:
    return bool(len(numbers) and np.mean(~np.isnan(numbers)) >= MOSTLY)


def _dates(texts: list[str]) -> Iterator[Keys]:
    """As seconds, with the day and then the month first if that is in doubt. Words such as "unknown" are missing."""
    dated = [at for at, text in enumerate(texts) if _DATE.search(text)]
    for dayfirst in (None, True, False):
        with suppress(UnreadableTime):
            seconds = np.full(len(texts), np.nan)
            seconds[dated] = to_seconds([texts[at] for at in dated], dayfirst, None)
            yield seconds
            if dayfirst is None:
                return


def _amounts(texts: list[str]) -> Iterator[Keys]:
    """The number in "$1,200.50", "12,5 kg" or "30-39", with a point and then a comma as the decimal mark."""
    digits = [found[1] if (found := _AMOUNT.fullmatch(text)) else "" for text in texts]
    marks = [str.maketrans("", "", " ',")]
    if any("," in text for text in digits):
        marks.append(str.maketrans(",", ".", " '."))
    for mark in marks:
        if _mostly(numbers := np.array([_number(text.translate(mark)) if text else np.nan for text in digits])):
            yield numbers


def _fragments(texts: list[bytes]) -> tuple[Keys, ...]:
    padded = [b" %b " % text[:LONGEST_TEXT] for text in texts]
    letters = np.frombuffer(b"".join(padded), np.uint8).astype(np.uint32)
    lengths = np.array(list(map(len, padded)))
    ends = np.cumsum(lengths)
    runs = sum(np.roll(letters, -shift) << np.uint32(8 * shift) for shift in range(FRAGMENT_LENGTH))
    # The last runs of a text reach into the next one, so they repeat its first instead.
    runs = np.asarray(runs)
    for back in range(1, FRAGMENT_LENGTH):
        runs[ends - back] = runs[ends - lengths]
    distinct, spread = np.unique(runs, return_inverse=True)
    hashes = (
        (mix(distinct.astype(np.int64) + (salt << 32)) >> np.uint64(32)).astype(np.uint32) for salt in range(FRAGMENTS)
    )
    return tuple(np.minimum.reduceat(hashed[spread], ends - lengths).astype(np.float64) for hashed in hashes)
