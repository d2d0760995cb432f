"""leakiEst's formats: a `(secret, output)` pair on each line, and channel matrices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.tables import Table, TextFile
from pytest_leakage.tables.lines import ContentLines
from pytest_leakage.tables.text import excerpt

_SECRET = r'\s*(?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\])\s*|[^,()]*'
PAIR = re.compile(rf'\((?:{_SECRET}),(?:[^()"]|"[^"]*"|\([^()]*\))*+\)')
"""Strict about brackets, so that a CSV row such as `(1,2),(3,4)` is not taken for a pair."""
MATRIX_START = re.compile(r"\(\s*(\d{1,9})\s*,\s*(\d{1,9})\s*\)\s*\|")

_ANY_PAIR = re.compile(rf"\(({_SECRET}),(.*)\)")
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class ChannelTable:
    secrets: list[str]
    outputs: list[str]
    matrix: NDArray[np.float64]
    """A row for each secret, a column for each output. Rows sum to one."""
    notes: tuple[str, ...] = ()


def read_observations(file: TextFile) -> Table:
    lines = ContentLines(file, ("//", "#", "%"))

    def pairs() -> Iterator[tuple[str, ...]]:
        for line in lines:
            if not (pair := _ANY_PAIR.fullmatch(line)):
                raise lines.error(f"expected (secret, output), found {excerpt(line)}. Correct or remove it.")
            yield pair.groups()

    return lines.table(pairs(), width=2)


def read_channel(file: TextFile) -> ChannelTable:
    lines = ContentLines(file, ("//", "#", "%"))
    rows = ([cell.strip() for cell in line.rstrip("|").split("|")] for line in lines)
    size, *outputs = next(rows)
    secrets, matrix = [], []
    for secret, *cells in rows:
        try:
            row = np.array([_probability(cell) for cell in cells])
        except (ValueError, ZeroDivisionError):
            raise lines.error("a probability is not a number. Write it as 0.25 or 1/4.") from None
        if len(row) != len(outputs):
            raise lines.error(f"expected {len(outputs)} probabilities, found {len(row)}. Correct the row.")
        if not (row >= 0).all() or not abs(row.sum() - 1) <= _ROUNDING * (1 + 1e-9):
            raise lines.error(
                f"probabilities must not be negative and must sum to 1, but these sum to {row.sum():.6g}. "
                "Correct them, or give more digits."
            )
        secrets.append(secret)
        matrix.append(row)
    if [int(count) for count in re.findall(r"\d+", size)] != [len(secrets), len(outputs)] or not secrets:
        raise file.error(
            f"the first line declares {size}, but there are {len(secrets)} secrets and {len(outputs)} "
            "outputs. Check that the file is complete."
        )
    sums = np.sum(matrix, axis=1, keepdims=True)
    notes = lines.notes() + (() if np.allclose(sums, 1, 0, 1e-9) else ("rows were scaled to sum to 1",))
    return ChannelTable(secrets, outputs, np.array(matrix) / sums, notes)


def _probability(cell: str) -> float:
    numerator, _, denominator = cell.replace(",", ".").partition("/")
    return float(numerator) / float(denominator or 1)
