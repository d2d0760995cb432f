"""Check-ins from a file or from rows: who was where, and when."""

import os
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.mobility.times import CLOCK, UnreadableTime, to_seconds
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import Column, Table, code_rows, read_table, read_text, words
from pytest_leakage.tables.separators import NUMBER

CheckinSource: TypeAlias = str | os.PathLike[str] | Iterable[Sequence[Any]]

_NAMES = {
    "user": {"user", "userid", "username", "uid", "person", "device", "member", "customer", "who"},
    "place": {"place", "placeid", "loc", "locid", "location", "venue", "venueid", "poi", "spot", "where"},
    "time": {"time", "timestamp", "datetime", "date time", "time stamp", "ts", "created at", "when"},
    "date": {"date", "day"},
}
_FILLER = {"id", "name", "check", "in", "checkin", "utc", "local", "unix", "epoch"}


@dataclass(frozen=True, eq=False)
class Checkins:
    ids: Sequence[Hashable]
    users: NDArray[np.int32]
    """For each check-in, a position in `ids`."""
    seconds: NDArray[np.float64]
    places: NDArray[np.int32]
    source: str
    notes: tuple[str, ...]


def load_checkins(
    source: CheckinSource,
    columns: Sequence[str | int] | None,
    header: bool | None,
    dayfirst: bool | None,
    unit: float | None,
) -> Checkins:
    given: dict[str, Hashable] = {}
    if isinstance(source, str | os.PathLike):
        table = _read_file(source, columns, header)
    elif isinstance(source, Iterable):
        table = _from_rows(source, given)
    else:
        raise LeakageError(f"give a path or rows of (user, time, place), not {type(source).__name__}.")
    for column, role in zip(table.columns, ("user", "time", "place"), strict=True):
        if (empty := column.equals("")).any():
            raise table.error(f"the {role} is missing. Fill it in, or remove the row.", empty)
    users, times, places = table.columns
    try:
        seconds = to_seconds(times.values, dayfirst, unit)[times.codes]
    except UnreadableTime as error:
        raise table.error(str(error), times.equals(error.text)) from error
    notes = table.notes + places.lookalikes("place")
    if not (seconds % 86_400).any():
        notes += ("the times are whole days, so check-ins on one day count as simultaneous",)
    ids = [given.get(user, user) for user in users.values]
    return Checkins(ids, users.codes, seconds, places.codes, "" if given else table.source, notes)


def _from_rows(rows: Iterable[Sequence[Any]], given: dict[str, Hashable]) -> Table:
    """Users go into `given` as they came, so that they still equal a networkx graph's nodes."""

    def as_text(row: Sequence[Any]) -> list[str]:
        if isinstance(row, str | dict) or not hasattr(row, "__len__") or len(row) != 3:
            raise LeakageError(f"each check-in is a row of (user, time, place), not {row!r:.60}.")
        # None and NaN, which is not equal to itself, both mean missing.
        cells = ["" if cell is None or cell != cell else str(cell) for cell in row]
        given[cells[0]] = row[0]
        return cells

    columns = code_rows(map(as_text, rows), width=3)
    if not given:
        raise LeakageError("there are no check-ins. Give rows of (user, time, place).")
    return Table("the check-ins", None, columns, np.arange(1, len(columns[0].codes) + 1, dtype=np.int32))


def _read_file(path: str | os.PathLike[str], columns: Sequence[str | int] | None, header: bool | None) -> Table:
    """A table of user, time and place."""
    table = read_table(read_text(path), _is_header, chosen=columns or (), header=header)
    positions = _find_columns(table) if columns is None else [table.find(c, "columns=") for c in columns]
    if len(positions) not in (3, 4) or len(set(positions)) < len(positions):
        raise table.error(
            "cannot tell the user, time and place columns. Set columns=(user, time, place) or "
            f"columns=(user, date, time, place), by name or position. {table.listing()}"
        )
    user, *moment, place = (table.columns[position].map(str.strip) for position in positions)
    if len(moment) == 2:
        date, clock = moment
        moment = [Column.of(list(map(_combine, date.cells(), clock.cells())))]
    used = "user, time and place come from " + ", ".join(repr(table.name(at)) for at in positions)
    return Table(
        table.source,
        None,
        [user, moment[0], place.map(_normalized_place)],
        table.lines,
        (*table.notes, used, *user.lookalikes("user")),
    )


def _normalized_place(place: str) -> str:
    """One spelling of accents and spaces, so that a place is not split in two."""
    return " ".join(unicodedata.normalize("NFKC", place).split())


def _combine(date: str, clock: str) -> str:
    # A spreadsheet may show a date as its midnight.
    return f"{date.removesuffix('00:00:00').rstrip('T ')} {clock}" if date and clock else ""


def _is_header(names: list[str]) -> bool:
    return sum(_role(name) is not None for name in names) >= 2


def _role(name: str) -> str | None:
    core = " ".join(word for word in words(name) if word not in _FILLER)
    return next((role for role, names in _NAMES.items() if core in names), None)


def _find_columns(table: Table) -> list[int]:
    """User, time (or date and time) and place; nothing if the file leaves any in doubt."""
    first = [column.values[0].strip() for column in table.columns]
    if table.names is None:
        if len(first) == 3 or (len(first) == 4 and CLOCK.match(first[2])):
            return list(range(len(first)))
        # SNAP's Gowalla and Brightkite: user, time, latitude, longitude, place.
        return [0, 1, 4] if len(first) == 5 and all(map(NUMBER.fullmatch, first[2:4])) else []
    found: dict[str, list[int]] = {}
    for role in _NAMES:
        candidates = [at for at, name in enumerate(table.names) if _role(name) == role]
        found[role] = [at for at in candidates if table.names[at].lower().endswith("id")] or candidates
    user, date, time, place = (found[role] for role in ("user", "date", "time", "place"))
    if len(user) != 1 or len(place) != 1 or len(time) > 1 or len(date) > 1:
        return []
    if time and not CLOCK.match(first[time[0]]) and len(first[time[0]]) > 8:
        date = []  # The time column holds the date as well.
    return user + date + time + place
