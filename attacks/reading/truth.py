"""The truth: which original node each published node is."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from pytest_leakage.attacks.reading.declarations import opening_comments, unescape
from pytest_leakage.errors import LeakageError
from pytest_leakage.tables import Table, read_table, read_text, words

TruthSource: TypeAlias = str | os.PathLike[str] | Mapping[Any, Any]

_PUBLISHED = {"published", "pub", "public", "release", "released", "anon", "anonymous", "anonymized"}
_PUBLISHED |= {"anonymised", "pseudonym", "alias", "new"}
_ORIGINAL = {"original", "orig", "real", "true", "old", "auxiliary", "aux"}
_NEUTRAL = {"id", "node", "name", "user", "source", "target", "from", "to"}


def load_truth(source: TruthSource) -> dict[Hashable, Hashable]:
    """Read which original node each published node is.

    Args:
        source: A mapping from published id to original id, or a file with those two columns. A header that gives them
            the other way round, such as `real_name,pseudonym`, is followed.

    Returns:
        The original id of each published id. Ids from a file are strings.

    Raises:
        LeakageError: If an id has two partners. Errors reach the reports, so they name lines and quote nothing from the
            file.

    Examples:
        >>> load_truth({"p1": "ann", "p2": "bo"})["p2"]
        'bo'
    """
    if isinstance(source, str | os.PathLike):
        return _read_file(source)
    if not isinstance(source, Mapping):
        raise LeakageError(f"the truth is a path or a dict, not {type(source).__name__}.")
    if not source:
        raise LeakageError("the truth is empty. Give each published id its original id.")
    published_as: dict[Hashable, Hashable] = {}
    for published, original in source.items():
        if not isinstance(original, Hashable):
            raise LeakageError(f"the truth gives {published!r} a {type(original).__name__}. Give it one id.")
        if published_as.setdefault(original, published) is not published:
            raise LeakageError(
                f"the truth is not one to one: {published_as[original]!r} and {published!r} "
                "have the same original id. Keep one of them."
            )
    return dict(source)


def _read_file(path: str | os.PathLike[str]) -> dict[Hashable, Hashable]:
    file = replace(read_text(path), private=True)
    comments = opening_comments(file)
    table = read_table(file, _is_header)
    chosen = [table.columns[position] for position in _find_columns(table)]
    for column in chosen:
        if (empty := column.blank()).any():
            raise table.error("an id is empty. Correct the line, or remove it.", empty)
    published, original = (unescape(column, comments) for column in chosen)
    for column, other, side in ((published, original, "published"), (original, published, "original")):
        first_row = np.unique(column.codes, return_index=True)[1][column.codes]
        if (clash := other.codes != other.codes[first_row]).any():
            row = clash.argmax()
            raise table.error(
                f"the truth is not one to one: the {side} id "
                f"has another partner on line {table.lines[first_row[row]]}. Keep one of the two lines.",
                clash,
            )
    return dict(zip(published.cells(), original.cells(), strict=True))


def _is_header(names: list[str]) -> bool:
    vocabulary = _PUBLISHED | _ORIGINAL | _NEUTRAL
    return sum(bool(name) and vocabulary.issuperset(words(name) or [name]) for name in names) >= 2


def _find_columns(table: Table) -> tuple[int, int]:
    """The published and the original column: as the header says, or else in that order."""
    published, original = (
        [at for at, name in enumerate(table.names or ()) if vocabulary.intersection(words(name))]
        for vocabulary in (_PUBLISHED, _ORIGINAL)
    )
    if len(table.columns) == 2:
        reverse = (published == [1] or original == [0]) and published != [0] and original != [1]
        return (1, 0) if reverse else (0, 1)
    if len(published) == len(original) == 1 and published != original:
        return published[0], original[0]
    raise table.error(
        f"expected two columns, the published id and the original id, found {len(table.columns)}. "
        "Remove the others, or name the two published and original."
    )
