"""JSON Lines: an object or an array on each line. One JSON array of such rows is read too."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from pytest_leakage.tables import Column, Table, TextFile
from pytest_leakage.tables.coding import Coder
from pytest_leakage.tables.columns import check_size
from pytest_leakage.tables.lines import ContentLines
from pytest_leakage.tables.text import NO_ROWS

# Numbers stay as they were written, since 1.0 and 1.00 are different outputs. Bytes tell them from strings.
_DECODER = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str.encode)
_ARRAY_OF_ROWS = re.compile(r"\s*(?=\[\s*[\[{])")
_MISSING = object()
_BATCH_ROWS = 512


def read_json_lines(file: TextFile) -> Table:
    lines = ContentLines(file, ("//", "#"))
    coders: dict[str | int, Coder] = {}
    rows, count, kinds = _rows(lines), 0, set()
    try:
        while batch := list(islice(rows, _BATCH_ROWS)):
            kinds |= set(map(type, batch))
            if kinds not in ({dict}, {list}):
                raise file.error("the rows must all be objects or all be arrays. Write them one way.")
            records: list[Any] = batch if dict in kinds else [dict(enumerate(row)) for row in batch]
            for key in dict.fromkeys(key for record in records for key in record if key not in coders):
                check_size(file, len(coders) + 1)
                coders[key] = Coder()
                coders[key].extend([""] * count)
            for key, coder in coders.items():
                coder.extend([_token(record.get(key, _MISSING)) for record in records])
            count += len(batch)
    except RecursionError:
        raise lines.error("the JSON is nested too deeply. Store the value as a string.") from None
    if not coders:
        raise file.error(NO_ROWS)
    names = list(map(str, coders)) if dict in kinds else None
    columns = [_readable(Column(*coder.finish())) for coder in coders.values()]
    return Table(file.name, names, columns, np.resize(np.array(lines.numbers, np.int32), count), lines.notes())


def _rows(lines: ContentLines) -> Iterator[Any]:
    file = lines.file
    try:
        if start := _ARRAY_OF_ROWS.match(file.text):
            rows, end = _DECODER.raw_decode(file.text, start.end())
            if not file.text[end:].strip():
                yield from rows
                return
    except json.JSONDecodeError as error:
        raise file.error(f"not valid JSON: {error.msg}.", error.lineno) from error
    for line in lines:
        try:
            row, end = _DECODER.raw_decode(line)
        except json.JSONDecodeError as error:
            raise lines.error(f"not valid JSON: {error.msg}. Put one whole row on each line.") from error
        if end < len(line) or not isinstance(row, dict | list):
            raise lines.error("expected one JSON object or array. Put one whole row on each line.")
        yield row


def _token(value: object) -> str:
    """Text that differs whenever the values do: JSON, but a string just gets a quote in front."""
    if type(value) is str:
        return '"' + value
    return "" if value is _MISSING else _as_json(value)


def _as_json(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _readable(column: Column) -> Column:
    """Strings lose their quotes, unless that would merge "1" with 1, or "" with a missing value."""
    bare = column.map(lambda token: token.removeprefix('"'))
    if len(bare.values) == len(column.values):
        return bare
    return column.map(lambda token: token + '"' if token.startswith('"') else token)
