"""Dates and times, as people write them, turned into seconds since 1970."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from pytest_leakage.tables.separators import NUMBER
from pytest_leakage.tables.text import excerpt

CLOCK = re.compile(r"(?<![\d+])(?<!:\d\d-)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?:\s*([ap])\.?m\b\.?)?", re.I)
_DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_COMPACT = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d[0-5]\d[0-5]\d)?")
_EPOCH = datetime(1970, 1, 1)
_LATEST_SECOND = 1e11  # The year 5138. Larger numbers count thousandths or less.
_SPREADSHEET_DAYS = (20_000, 80_000)


class UnreadableTime(Exception):
    """Carries the text, so that the caller can say where it stands."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(f"the time {excerpt(text)} {problem}")
        self.text = text


def to_seconds(texts: list[str], dayfirst: bool | None, unit: float | None) -> NDArray[np.float64]:
    """All of `texts` are read one way, so that 14/08/2010 settles what 12/09/2010 means."""
    if all(map(NUMBER.fullmatch, texts)) and (unit or not all(map(_COMPACT.fullmatch, texts))):
        return _from_numbers(texts, unit)
    try:
        return _from_moments(texts, datetime.fromisoformat)
    except ValueError:
        pass
    day_comes_first = _day_comes_first(texts, dayfirst)
    midnight = cache(lambda text: _parse(text, day_comes_first))
    return _from_moments(texts, lambda text: _from_writing(text, midnight))


def _from_numbers(texts: list[str], unit: float | None) -> NDArray[np.float64]:
    numbers = np.array([float(text.replace(",", ".")) for text in texts])
    if unit is None:
        if _SPREADSHEET_DAYS[0] < numbers.min() and numbers.max() < _SPREADSHEET_DAYS[1]:
            raise UnreadableTime(
                texts[0], "could count seconds, or days as a spreadsheet does. Set unit=1 or unit=86400."
            )
        middle = abs(np.median(numbers))
        unit = next((unit for unit in (1, 1e-3, 1e-6) if middle * unit < _LATEST_SECOND), 1e-9)
    seconds: NDArray[np.float64] = numbers * unit
    if not (abs(seconds) < _LATEST_SECOND).all():
        raise UnreadableTime(texts[abs(seconds).argmax()], "is out of range. Give all times in one unit.")
    return seconds


def _from_moments(texts: list[str], read: Callable[[str], datetime]) -> NDArray[np.float64]:
    epoch = _EPOCH.replace(tzinfo=UTC if read(texts[0]).tzinfo else None)
    seconds = np.empty(len(texts))
    for at, text in enumerate(texts):
        try:
            seconds[at] = (read(text) - epoch).total_seconds()
        except TypeError:
            raise UnreadableTime(
                text, f"and {excerpt(texts[0])} cannot be compared. Give all times a time zone, or none."
            ) from None
    return seconds


def _day_comes_first(texts: list[str], dayfirst: bool | None) -> bool:
    found = {date.group(1, 3, 4): text for text in texts if (date := _DAY_AND_MONTH.search(text))}
    dates = {(int(first), int(second), year): text for (first, second, year), text in found.items()}
    day_first = [text for (first, _, _), text in dates.items() if first > 12]
    month_first = [text for (_, second, _), text in dates.items() if second > 12]
    if dayfirst is not None:
        if against := month_first if dayfirst else day_first:
            raise UnreadableTime(against[0], f"does not fit dayfirst={dayfirst}. Correct one of them.")
        return dayfirst
    if day_first and month_first:
        raise UnreadableTime(
            month_first[0], f"has the month first, but {excerpt(day_first[0])} the day. Write them one way."
        )
    unclear = [text for (first, second, _), text in dates.items() if first != second]
    if unclear and not day_first and not month_first:
        raise UnreadableTime(unclear[0], "could have the day or the month first. Set dayfirst=True or dayfirst=False.")
    # The number that changes least is the year, and in 24-01-05 it comes first.
    if day_first and len({date[0] for date in dates}) < len({date[2] for date in dates if len(date[2]) == 2}):
        raise UnreadableTime(day_first[0], "may begin with the year. Write it in full, or set dayfirst=True.")
    return bool(day_first)


def _from_writing(text: str, midnight: Callable[[str], datetime]) -> datetime:
    """dateutil is slow, so it sees each day once, and the clock is read apart."""
    try:
        if not (clock := CLOCK.search(text)):
            return midnight(text)
        hour, seconds = int(clock[1]), float((clock[3] or "0").replace(",", "."))
        if clock[4] and hour <= 12:
            hour = hour % 12 + 12 * (clock[4].lower() == "p")
        day = midnight(f"{text[: clock.start()]}00:00:00{text[clock.end() :]}")
        return day.replace(hour=hour, minute=int(clock[2]), second=int(seconds), microsecond=int(seconds % 1 * 1e6))
    except (ValueError, OverflowError) as error:
        raise UnreadableTime(
            text,
            "is not a whole date, or names an unknown time zone. "
            "Write it as 2010-09-12 08:46, followed by +01:00 or the like if it has a zone.",
        ) from error


def _parse(text: str, day_comes_first: bool) -> datetime:
    # dateutil would apply dayfirst to 2010-09-12 too, and fill in what is missing from today's date.
    dayfirst = day_comes_first and bool(_DAY_AND_MONTH.search(text))
    one, other = (
        parser.parse(text, default=default, dayfirst=dayfirst, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other:
        raise ValueError("part of the date is missing")
    return one


def _offset(name: str | None, offset: int | None) -> int | None:
    """Names such as CST stand for several zones, and dateutil would ignore them."""
    if name and offset is None:
        raise ValueError("unknown time zone")
    return offset
