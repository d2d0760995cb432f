"""Opening a file that may be text, Parquet or a workbook."""

import os
from typing import TypeAlias

from pytest_leakage.tables.columns import Table
from pytest_leakage.tables.frames import read_parquet
from pytest_leakage.tables.text import TextFile, as_text, read_bytes
from pytest_leakage.tables.workbooks import is_workbook, read_sheets

FileContent: TypeAlias = TextFile | Table | dict[str, TextFile]
"""A file's text, a Parquet file's table, or a workbook's sheets by name."""


def read_file(path: str | os.PathLike[str]) -> FileContent:
    """Read a file as what its first bytes say it is."""
    name, data = os.fspath(path), read_bytes(path)
    if data.startswith(b"PAR1\x15"):
        return read_parquet(name, data)
    return read_sheets(name, data) if is_workbook(data) else as_text(name, data)
