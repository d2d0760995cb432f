"""Formats that hold a row on each line, but split it by rules of their own."""

from array import array
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.tables.columns import Table, check_size, code_rows
from pytest_leakage.tables.text import NO_ROWS, TextFile, plural


class ContentLines:
    """A file's lines, trimmed, without comments and empty ones. Each is handed out once."""

    def __init__(self, file: TextFile, comment_marks: tuple[str, ...]) -> None:
        self.file = file
        self.numbers = array("i")
        """The number of each line handed out so far."""
        self._comments = 0
        self._lines = self._read(comment_marks)

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def _read(self, comment_marks: tuple[str, ...]) -> Iterator[str]:
        for number, line in enumerate(map(str.strip, self.file.lines()), 1):
            if line.startswith(comment_marks):
                self._comments += 1
            elif line:
                self.numbers.append(number)
                yield line

    def error(self, message: str) -> LeakageError:
        """An error in the latest line."""
        return self.file.error(message, self.numbers[-1] if self.numbers else None)

    def notes(self) -> tuple[str, ...]:
        return (f"skipped {plural(self._comments, 'comment')}",) if self._comments else ()

    def table(self, rows: Iterable[Sequence[str]], width: int, names: list[str] | None = None) -> Table:
        """The table of `rows`, which are made one from each remaining line."""
        check_size(self.file, width)
        before = len(self.numbers)
        columns = code_rows(rows, width)
        if len(self.numbers) == before:
            raise self.file.error(NO_ROWS)
        return Table(self.file.name, names, columns, np.array(self.numbers, np.int32)[before:], self.notes())
