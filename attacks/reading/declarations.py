"""What the comments at the top of a file declare, and the escapes that keep cells text in a spreadsheet."""

import os
import re
from pathlib import Path

from pytest_leakage.tables import Column, TextFile

DIRECTED = "# Directed graph"
ESCAPED = "# An apostrophe that opens a cell keeps it text and is not part of it"
ISOLATED = "# A row with an empty target is a node without edges"
ENDS_FIRST = "# The first two columns under the header each hold one end of an edge"
TWO_MODE = "# The two ends are different kinds of node"
NODE_TABLE = "# The nodes are in the file that has .nodes before the ending of this one's name"
NUMBERS = "# These columns (counted from 0) hold numbers: "
DECLARATIONS = (DIRECTED, ESCAPED, ISOLATED, ENDS_FIRST, TWO_MODE, NODE_TABLE, NUMBERS)

_OPENING_COMMENTS = re.compile(r"(?:sep=.*+)?(?:\s*+[#%].*+)*+")
_NUMBERS = re.compile(re.escape(NUMBERS) + r"([\d ]*)")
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


def number_columns(comments: str) -> set[int]:
    found = _NUMBERS.search(comments)
    return set(map(int, found[1].split())) if found else set()


def node_table_path(path: str | os.PathLike[str]) -> Path:
    """Where the node table of the edge list at `path` is: `release.nodes.csv` for `release.csv`."""
    name = Path(path).name
    packed = name[-3:] if name.lower().endswith(".gz") else ""
    plain = Path(name.removesuffix(packed))
    return Path(path).with_name(f"{plain.stem}.nodes{plain.suffix}{packed}")


def escape(text: str) -> str:
    return text if _SAFE.fullmatch(text) else "'" + text


def unescape(column: Column, comments: str) -> Column:
    """The column's values as they were meant: without escapes in our files, without padding in others'."""
    return column.map(_without_apostrophe if ESCAPED in comments else str.strip)


def _without_apostrophe(text: str) -> str:
    text = text.lstrip()
    return text[1:] if text.startswith("'") else text.rstrip()
