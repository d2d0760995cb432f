"""Reading tables as people save or type them. Cells stay strings, and nothing is skipped without a note."""

from pytest_leakage.tables.columns import Column, Table, code_rows
from pytest_leakage.tables.delimited import read_table
from pytest_leakage.tables.layout import words
from pytest_leakage.tables.text import TextFile, read_text

__all__ = ["Column", "Table", "TextFile", "code_rows", "read_table", "read_text", "words"]
