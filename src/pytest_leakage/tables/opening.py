"""The top of a delimited file: how its cells are separated, and the comments before its rows."""

import re
from typing import NamedTuple

from pytest_leakage.tables.columns import check_size
from pytest_leakage.tables.rows import COMMENT_MARKS, MAX_LINE_LENGTH, PLAIN_COMMENT, SPACE, RowSplitter
from pytest_leakage.tables.separators import choose_separator, fit
from pytest_leakage.tables.text import NO_ROWS, TextFile

SAMPLE_ROWS = 500

_SAMPLE_LENGTH = 2**20
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t ]*\r*\n', re.I)
_QUOTED = r'(?<![^,;\t| \n])"(?:[^"]++|"")*+"'
_ROW = re.compile(rf'(?!\Z)(?:\s*\n|(?={PLAIN_COMMENT.pattern}).*|(?P<cells>(?:[^\n"]++|{_QUOTED}|")++))', re.M)
_LEADING_COMMENT = re.compile(r"[ \t\r]*\n|[ \t]*(?:[#%]|//).*\n?")


class Opening(NamedTuple):
    splitter: RowSplitter
    """Placed after the opening comments."""
    width: int
    """How many cells most rows have."""
    commented: list[str]
    """The cells of the last comment, where SNAP and numpy.savetxt put the header."""


def read_opening(file: TextFile, exact: bool, separator: str | None = None) -> Opening:
    _check_line_lengths(file)
    declared = _SEPARATOR_LINE.match(file.text)
    splitter = RowSplitter(file, SPACE, padded=False, exact=exact)
    if declared:
        splitter.offset, splitter.line = declared.end(), 2
    lines = _sample_lines(splitter)
    separator = declared[1] if declared else separator or choose_separator(file, lines, exact)
    splitter.separator = separator
    splitter.padded = _is_padded(splitter, lines)
    width = max(fit(lines, separator).width, 2)
    check_size(file, width)
    comment = _skip_comments(splitter, width).lstrip("#%/")
    cells = [cell.strip() for cell in comment.split(None if separator == SPACE else separator)]
    return Opening(splitter, width, cells)


def _check_line_lengths(file: TextFile) -> None:
    offset = 0
    while len(file.text) - offset > MAX_LINE_LENGTH:
        end = file.text.rfind("\n", offset, offset + MAX_LINE_LENGTH + 1)
        if end < 0:
            line = file.text.count("\n", 0, offset) + 1
            raise file.error(f"longer than {MAX_LINE_LENGTH:,} characters, which is the limit.", line)
        offset = end + 1


def _sample_lines(splitter: RowSplitter) -> list[str]:
    """The first rows with their quoted cells emptied, and without possible comments if that leaves any."""
    file, offset = splitter.file, splitter.offset
    lines: list[str] = []
    length = 0
    while len(lines) < SAMPLE_ROWS and length < _SAMPLE_LENGTH and (row := _ROW.match(file.text, offset)):
        offset = row.end()
        if row["cells"] and row["cells"].strip(" \t\r,;"):
            lines.append(re.sub(_QUOTED, '""', row["cells"]))
            length += len(row["cells"])
    if not lines:
        raise file.error(NO_ROWS)
    if length > _SAMPLE_LENGTH + MAX_LINE_LENGTH:
        raise file.error(f"a line is longer than {MAX_LINE_LENGTH:,} characters, which is the limit.")
    return [line for line in lines if not line.lstrip().startswith(COMMENT_MARKS)] or lines


def _is_padded(splitter: RowSplitter, lines: list[str]) -> bool:
    """Whether cells are typed as in `1, "a, b"`. Where spaces can be data, every row must show it."""
    separator = splitter.separator
    if not splitter.exact:
        return '"' in splitter.file.text and separator + ' "' in splitter.file.text
    outside = "\n".join(lines)
    return separator + ' "' in outside and not re.search(re.escape(separator) + r"\S", outside)


def _skip_comments(splitter: RowSplitter, width: int) -> str:
    """Returns the last of them."""
    comment, separator = "", splitter.separator
    while found := _LEADING_COMMENT.match(splitter.file.text, splitter.offset):
        line = found[0].strip()
        could_be_data = found[0].count(separator) >= width - 1 and (splitter.exact or separator != SPACE)
        if line and could_be_data and not PLAIN_COMMENT.match(found[0]):
            break
        if line:
            splitter.skip_comment(splitter.line, line)
        else:
            splitter.skipped["empty line"] += 1
        splitter.offset, splitter.line, comment = found.end(), splitter.line + 1, line or comment
    return comment
