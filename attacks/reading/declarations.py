"""What the comments at the top of a file declare, and the escapes that keep ids text in a spreadsheet."""

import re

from pytest_leakage.tables import Column, TextFile

DIRECTED = "# Directed graph"
ESCAPED = "# An apostrophe that opens a cell keeps it text and is not part of it"
ISOLATED = "# A row with an empty target is a node without edges"

_OPENING_COMMENTS = re.compile(r"(?:sep=.*+)?(?:\s*+[#%].*+)*+")
# Anything else a spreadsheet might run as a formula, or turn into a number, date or truth value;
# and our column names could be taken for a header.
_SAFE = re.compile(
    r"0|[1-9][0-9]{0,10}|(?!(?:true|false|source|target|published|original)\Z|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d)"
    r"[^\W\d].*(?<!\s)",
    re.I | re.S,
)


def opening_comments(file: TextFile) -> str:
    found = _OPENING_COMMENTS.match(file.text)
    return found[0] if found else ""


def escape(text: str) -> str:
    return text if _SAFE.fullmatch(text) else "'" + text


def unescape(column: Column, comments: str) -> Column:
    """The column's values as they were meant: without escapes in our files, without padding in others'."""
    return column.map(_without_apostrophe if ESCAPED in comments else str.strip)


def _without_apostrophe(text: str) -> str:
    return text.removeprefix("'")
