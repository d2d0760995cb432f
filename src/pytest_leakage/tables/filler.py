"""Leaving out what spreadsheets and `cat` add: empty rows and columns, and the header again."""

from dataclasses import replace

import numpy as np

from pytest_leakage.tables.columns import Table
from pytest_leakage.tables.text import plural


def without_empty_rows(table: Table) -> Table:
    empty = np.ones(len(table.lines), bool)
    for column in table.columns:
        empty &= column.blank()
        if not empty.any():
            return table
    skipped = table.take(~empty).noting(f"skipped {plural(empty.sum(), 'empty row')}")
    return replace(skipped, empty_lines=table.lines[empty])


def without_repeated_header(table: Table, header: list[str]) -> Table:
    again = np.ones(len(table.lines), bool)
    for column, name in zip(table.columns, header, strict=False):
        # A file joined to another may have brought its byte-order mark along.
        again &= column.equals(name) | column.equals("\ufeff" + name)
        if not again.any():
            return table
    return table.take(~again).noting(f"skipped {plural(again.sum(), 'repeated header')}")


def without_empty_columns(table: Table) -> Table:
    names = table.names or [""] * len(table.columns)
    kept = [at for at, column in enumerate(table.columns) if names[at] or column.values != [""]]
    # Without a header, only the last columns can go: positions are all the user has to choose by.
    if not 2 <= len(kept) < len(names) or not (table.names or kept[-1] == len(kept) - 1):
        return table
    return replace(
        table.noting(f"skipped {plural(len(names) - len(kept), 'empty column')}"),
        names=table.names and [names[at] for at in kept],
        columns=[table.columns[at] for at in kept],
    )
