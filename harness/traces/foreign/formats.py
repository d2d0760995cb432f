"""Telling a trace file's format from its contents, and handing it to its reader."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from pytest_leakage.harness.traces.foreign import leakiest
from pytest_leakage.harness.traces.foreign.arff import read_arff
from pytest_leakage.harness.traces.foreign.json_lines import read_json_lines
from pytest_leakage.harness.traces.foreign.selection import TraceTable, is_header, select
from pytest_leakage.tables import read_table, read_text

_FIRST_LINE = re.compile(r"(?:\s*+(?:[#%]|//).*+)*+\s*+(.{0,10000})")
_JSON = re.compile(r'\{\s*(?:"[^"]*"\s*:|$)|\[[^\[\]]*\]\s*$|\[\s*(?:[\[{"]|$)')


def read_traces(
    path: str | os.PathLike[str],
    *,
    secret: str | int | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    timed: bool = False,
) -> TraceTable | leakiest.ChannelTable:
    """Read every row of a trace file, or a channel matrix, to see how a check would understand it.

    Args:
        path: The file.
        secret: The column of secrets, by name or by position from 0. By default it is the column named `secret`, the
            first where there is no header, and the last in ARFF.
        columns: The observed columns. By default they are all the others.
        header: Whether a CSV or TSV file has a header, where that is in doubt.
        timed: Whether the numbers are times, which settles some tables that could be read in two ways.

    Returns:
        A channel matrix, or a table with its `secret` column, its `observed` columns by name, and `notes` on how the
            file was read.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("runs.csv").write_text("run,Payer,reply\\n1,ann,ok\\n2,bo,\\n3,ann,ok\\n")
        >>> table = read_traces("runs.csv", secret="payer", columns=["reply"])
        >>> table.secret.values, table.observed["reply"].cells()
        (['ann', 'bo'], ['ok', '', 'ok'])
    """
    file = read_text(path)
    first = found[1].strip() if (found := _FIRST_LINE.match(file.text)) else ""
    if isinstance(columns, str):
        columns = [columns]
    if leakiest.MATRIX_START.match(first):
        if secret is not None or columns is not None:
            raise file.error("a channel matrix has no columns to choose from. Leave out secret and columns.")
        return leakiest.read_channel(file)
    if first.lower().startswith(("@relation", "@attribute")) or file.suffix == ".arff":
        return select(read_arff(file), -1 if secret is None else secret, columns)
    if _JSON.match(first) or file.suffix in (".jsonl", ".ndjson", ".json"):
        return select(read_json_lines(file), secret, columns, timed=timed)
    if leakiest.PAIR.fullmatch(first):
        return select(leakiest.read_observations(file), secret or 0, columns, typed=True)
    table = read_table(file, is_header, chosen=[secret, *(columns or ())], header=header, exact=True)
    last_line = file.text.rstrip().rpartition("\n")[2]
    return replace(select(table, secret, columns, typed=True, timed=timed), semicolons=";" in last_line)
