"""Opening a file that may be text, Parquet or a workbook."""

import os
from typing import TypeAlias

from pytest_leakage.tables.columns import Table
from pytest_leakage.tables.frames import category_extras, read_parquet
from pytest_leakage.tables.text import TextFile, as_text, read_bytes
from pytest_leakage.tables.workbooks import is_workbook, passed_over, read_sheets

_PARQUET = b"PAR1\x15"

FileContent: TypeAlias = TextFile | Table | dict[str, TextFile]
"""A file's text, a Parquet file's table, or a workbook's sheets by name."""


def read_file(path: str | os.PathLike[str]) -> FileContent:
    """Read a file as what its first bytes say it is."""
    name, data = os.fspath(path), read_bytes(path)
    if data.startswith(_PARQUET):
        return read_parquet(name, data)
    return read_sheets(name, data) if is_workbook(data) else as_text(name, data)


def unread_contents(path: str | os.PathLike[str]) -> list[str]:
    """What a file holds that `read_file` does not return. It is harmless unless the file is published."""
    data = read_bytes(path)
    if data.startswith(_PARQUET):
        return category_extras(data)
    return passed_over(data) if is_workbook(data) else []
