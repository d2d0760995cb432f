"""Telling from a file's first lines what separates its cells."""

import re
from collections import Counter
from typing import NamedTuple

from pytest_leakage.tables.rows import SPACE
from pytest_leakage.tables.text import TextFile

NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", SPACE: "spaces"}
NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?")


class SeparatorFit(NamedTuple):
    rows: int
    """How many rows have the commonest number of cells above one."""
    width: int
    share: float


def fit(lines: list[str], separator: str) -> SeparatorFit:
    if separator == SPACE:
        widths = [len(line.partition(" # ")[0].split()) for line in lines]
    else:
        widths = [line.count(separator) + 1 for line in lines]
    # Of equally common widths the latest wins, because titles come first.
    counts = Counter(width for width in reversed(widths) if width > 1)
    width, rows = counts.most_common(1)[0] if counts else (1, 0)
    return SeparatorFit(rows, width, sum(counts.values()) / len(widths))


def choose_separator(file: TextFile, lines: list[str], exact: bool) -> str:
    fits = {separator: fit(lines, separator) for separator in NAMES}
    spaces = fits.pop(SPACE)
    fits = {mark: found for mark, found in fits.items() if found.share >= 0.5}
    if not fits:
        return SPACE
    most = max(found.share for found in fits.values())
    fits = {mark: found for mark, found in fits.items() if found.share == most}
    best = [mark for mark, found in fits.items() if found.rows == max(fits.values()).rows]
    if best[0] == "\t" and exact:
        return "\t"
    if spaces.rows == len(lines) and _only_numbers(lines) and spaces.width >= fits[best[0]].width:
        return SPACE
    if best[0] == "\t":
        return SPACE if most < 1 and spaces[:2] == (len(lines), fits["\t"].width) else "\t"
    if len(best) == 1 or (best == [";", ","] and _decimal_commas(lines)):
        return best[0]
    raise file.error(
        f"both {NAMES[best[0]]} and {NAMES[best[1]]} could separate the cells. "
        f"Add a header, or a first line that reads sep={best[0]} or sep={best[1]}"
    )


def _only_numbers(lines: list[str]) -> bool:
    return all(NUMBER.fullmatch(cell) for line in lines for cell in line.split())


def _decimal_commas(lines: list[str]) -> bool:
    cells = (cell.strip() for line in lines for cell in line.split(";"))
    return all(NUMBER.fullmatch(cell) for cell in cells if "," in cell)
