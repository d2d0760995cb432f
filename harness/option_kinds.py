"""The kinds of value that options take, and how each is read from Python, from typed text and from TOML."""

import csv
import math
import re
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from pytest_leakage.errors import LeakageError

UNITS = {"": 1, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}


class Kind(NamedTuple):
    """What an option accepts. An option whose kind has no `from_text` gets no flag and no ini key."""

    metavar: str
    wanted: str
    """Reads on from "must be"."""
    toml_type: Any
    """The type that a spec file must give, or None if the value cannot be written there."""
    toml_wanted: str
    """Reads on from "give"."""
    from_text: Callable[[str], Any] | None = str
    accepts: Callable[[Any], bool] = lambda value: True
    ini_type: Literal["string", "float", "int", "bool"] = "string"
    names_files: bool = False
    """Whether the text in a value is paths, which start from where the option was set."""


def is_number(value: Any) -> bool:
    """Whether it is a real number. True and False are not."""
    return isinstance(value, Real) and not isinstance(value, bool)


def is_whole(value: Any) -> bool:
    """Whether it is a number with no fraction, as 3 and 1e6 are."""
    return is_number(value) and (isinstance(value, Integral) or float(value).is_integer())


def items(text: str) -> list[str]:
    """The items of a list that was typed with commas between, and quoted as in CSV."""
    try:
        rows = list(csv.reader(text.strip().splitlines(keepends=True), skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise LeakageError(f'cannot be read: {error}. Quote an item as in CSV: a,"b,c".') from None
    found = [item for row in rows for item in row]
    if "" in found and '""' not in text:
        raise LeakageError('has an empty item. Remove the stray comma, or write "" if it is meant.')
    return found


def _column(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _integer(text: str) -> float:
    try:
        return int(text.replace(",", ""))
    except ValueError:
        return float(text)


def _number_or_path(text: str) -> float | str:
    try:
        return _integer(text)
    except ValueError:
        return text


def _column_or_ids(text: str) -> str | list[str]:
    found = items(text)
    return found[0] if len(found) == 1 else found


def _yes_or_no(text: str) -> bool:
    return bool(("no", "yes").index(text.lower()))


def seconds(text: str) -> float:
    """A number of seconds that was typed, with or without a unit such as ms."""
    number, unit = re.findall(r"^(.*?)\s*([mnuµ]?s)?$", text.strip())[0]
    return float(f"{float(number) * UNITS[unit]:.12g}")


def _named_texts(separator: str) -> Callable[[str], dict[str, str]]:
    def parsed(text: str) -> dict[str, str]:
        pairs = [item.split(separator, 1) for item in items(text)]
        if any(len(pair) < 2 for pair in pairs):
            # Without the text itself, which may hold a credential.
            raise LeakageError(f'takes NAME{separator}VALUE, with commas between. Quote one that holds a comma: "...".')
        return {name.strip(): value.strip() for name, value in pairs}

    return parsed


def _number(metavar: str, wanted: str, example: float, within: Callable[[float], bool]) -> Kind:
    toml = f"{wanted.partition(' from')[0].partition(',')[0]} without quotes, such as {example}"
    return Kind(metavar, wanted, float, toml, float, lambda value: is_number(value) and within(value), "float")


def whole(least: int, most: float = math.inf) -> Kind:
    """Whole numbers from `least` to `most`."""
    span = f"from {least:,} up" if most == math.inf else f"from {least:,} to {most:,}"
    toml = "a whole number without quotes, such as 100"
    return Kind("N", f"a whole number {span}", int, toml, _integer, lambda n: is_whole(n) and least <= n <= most, "int")


def table(toml_type: Any, wanted: str) -> Kind:
    """A value that can be written in a spec file, but not on a command line."""
    return Kind("", wanted, toml_type, wanted, None)


TEXT = Kind("TEXT", "text", str, "text in quotes", accepts=lambda value: isinstance(value, str))
PATH = Kind("PATH", "a path", str, 'a path in quotes, such as "data/runs.csv"', accepts=bool, names_files=True)
PATHS = Kind("PATH,...", "paths", str | list[str], "a path in quotes, or a list of them", items, bool, names_files=True)
SWITCH = Kind("", "true or false", bool, "true or false, without quotes", str, (True, False).__contains__, "bool")
YES_OR_NO = SWITCH._replace(metavar="yes|no", wanted="yes or no", from_text=_yes_or_no, ini_type="string")
BITS = _number("BITS", "a number of bits from 0 up", 0.1, lambda value: 0 <= value < math.inf)
SHARE = _number("SHARE", "a share from 0 to 1, such as 0.05", 0.05, lambda value: 0 <= value <= 1)
CONFIDENCE = _number("P", "at least 0.5 and below 1, such as 0.99", 0.99, lambda value: 0.5 <= value < 1)
SECONDS = _number("S", "a number of seconds above 0", 2.5, lambda value: value > 0)
EPSILON = _number("EPSILON", "a number from 0 up", 1.0, lambda value: 0 <= value < math.inf)
DELTA = _number("DELTA", "at least 0 and below 1, such as 1e-6", 1e-6, lambda value: 0 <= value < 1)
TOLERANCE = _number("DELTA", "above 0 and below 1, such as 1e-3", 1e-3, lambda value: 0 < value < 1)
PAUSE = _number("S", "a number of seconds from 0 up", 0.1, lambda value: value >= 0)

BOUND = BITS._replace(accepts=lambda value: BITS.accepts(value) or not isinstance(value, Real | str | bytes))
"""Bits, or a design, which the check itself examines."""
METRIC = TEXT._replace(metavar="NAME", wanted="the name of a metric", from_text=str.lower, accepts=bool)
PATTERN = TEXT._replace(metavar="REGEX", wanted="a function or a regular expression", accepts=bool)
OBSERVERS = Kind(
    "NAMES", "observers", str | dict[str, Any] | list[Any], 'a list of observers, such as ["length", "time=1ms"]'
)
NAMES = Kind("A,B,...", "a name or a list of names", str | list[str], "a name in quotes, or a list of them", items)
ARGV = Kind("COMMAND", "a command", str | list[str], 'a command, such as "./login {secret}", or a list of its words')
VALUES = Kind(
    "A,B,...",
    "values with commas between",
    list[Any] | dict[str, Any] | str | int,
    'a list such as [0, 1], labelled values such as { yes = "y", no = "n" }, or a range such as "0..9"',
    items,
)
STATUSES = Kind(
    "N,...",
    "statuses with commas between",
    list[int],
    "a list of statuses, such as [0, 1]",
    lambda text: list(map(int, text.split(","))),
)
COLUMN = Kind("COLUMN", "a column", str | int, "a column's name in quotes, or its position from 0", _column)
COLUMNS = Kind(
    "A,B,...",
    "columns with commas between",
    list[str | int],
    'a list of names or positions, such as ["status", 2]',
    lambda text: list(map(_column, items(text))),
)
KNOWN = Kind(
    "SHARE|N|PATH",
    "a share, a count or the path of a file of pairs",
    int | float | str,
    'a share such as 0.05, a count such as 20, or a path such as "known.csv"',
    _number_or_path,
    lambda value: 0 <= value < math.inf if is_number(value) else bool(value),
    names_files=True,
)
PEOPLE = Kind(
    "COLUMN|A,B,...",
    "a column, or ids with commas between",
    str | int | list[str | int],
    "a column's name or position, or a list of ids",
    _column_or_ids,
    lambda value: value != [],
)
METHODS = NAMES._replace(
    toml_type=list[str] | dict[str, list[int | float]],
    toml_wanted='a list such as ["hay"], or a table of strengths such as { hay = [0.2, 0.5] }',
)
TEXT_TABLE = table(dict[str, str], 'a table of text in quotes, such as { NAME = "{secret}" }')
HEADERS = TEXT_TABLE._replace(metavar="NAME:VALUE,...", from_text=_named_texts(":"))
COOKIES = TEXT_TABLE._replace(metavar="NAME=VALUE,...", from_text=_named_texts("="))
FORM_FIELDS = TEXT._replace(
    toml_type=str | dict[str, str], toml_wanted='text such as "user={secret}", or a table of text in quotes'
)
DOCUMENT = TEXT._replace(
    metavar="JSON", toml_type=str | dict[str, Any] | list[Any], toml_wanted="JSON text, or a table"
)
PAGE = Kind(
    "PATH|yes",
    "a path, or yes for the URL itself",
    str | bool,
    "a path in quotes, or true for the URL itself",
    lambda text: {"yes": True, "true": True, "no": False, "false": False}.get(text.lower(), text),
)
ADDRESS = TEXT._replace(
    metavar="HOST:PORT",
    wanted="a host and a port, such as 127.0.0.1:8443",
    accepts=lambda value: bool(re.fullmatch(r".+:[0-9]{1,5}", value)),
)
RATE = _number("N", "a number of runs a second above 0", 5, lambda value: value > 0)
DURATION = Kind(
    "TIME",
    "a time above 0, such as 100ns or 1e-7",
    float | str,
    'a number such as 1e-7, or a time in quotes such as "100ns"',
    seconds,
    lambda value: is_number(value) and 0 < value < math.inf,
)
