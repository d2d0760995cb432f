"""Splitting observations into fields: JSON keys, list items and words. Verdicts never rest on a field alone.

How an observation is split must not depend on the others beside it, or a decoder would not be fixed before its batch.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from pytest_leakage.attacks.decoders.columns import Atom, Columns
from pytest_leakage.harness.values import Frozen, thaw
from pytest_leakage.harness.values.form import encoded

KEYED = re.compile(rb"([A-Za-z_][\w.-]{0,30})=([^=].*)")
CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f\xf8-\xff]")
STRUCTURE = b" \t\n\r\f\v,;={["
SEPARATORS = bytes.maketrans(b",;", b"  ")
NUMBERS = {int, float, bool}


class NumberColumn(list[Any]):
    """A column that is known to hold a plain number for each observation, so that none need be thawed or split."""


class _Printed(Sequence[bytes]):
    """The texts of some numbers. Few are ever asked for."""

    def __init__(self, numbers: NumberColumn) -> None:
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return list(map(printed, self._numbers[index])) if isinstance(index, slice) else printed(self._numbers[index])


class Splitter:
    def __init__(self, sample: Mapping[str, Sequence[Frozen]]) -> None:
        self._binary = {name for name, values in sample.items() if _binary(values)}
        self._columns = Columns(0)
        self._row = 0
        self._root = ""

    def split(self, observed: Mapping[str, Sequence[Frozen]]) -> Columns:
        """Every field of these observations, however many, long or deep."""
        self._columns = columns = Columns(max(map(len, observed.values()), default=0))
        for name, values in observed.items():
            self._root = name
            if isinstance(values, NumberColumn):
                columns.put_column(name, values)
                columns.texts.append(_Printed(values))
                continue
            if texts := _unsplit(values, binary=name in self._binary):
                columns.put_column(name, texts)
            else:
                for row, value in enumerate(values):
                    self._row = row
                    texts.append(self._whole(thaw(value)))
            columns.texts.append(texts)
        self._columns = Columns(0)
        return columns

    def _whole(self, value: Any) -> bytes:
        """Take the fields of one value, and give all of it as a text."""
        if type(value) in NUMBERS:
            self._columns.put(self._root, self._row, value)
            return printed(value)
        if not isinstance(value, str | bytes):
            return self._walk(value)
        text = encoded(value)
        if self._root in self._binary:
            self._columns.put(self._root, self._row, text)
            return text
        if text.lstrip()[:1] in (b"{", b"["):
            with suppress(ValueError, RecursionError):
                self._walk(json.loads(text))
                return text
        self._words(text)
        return text

    def _walk(self, whole: Any) -> bytes:
        pieces: list[bytes] = []
        waiting = [(self._root, whole)]
        while waiting:
            name, value = waiting.pop()
            if isinstance(value, np.ndarray):
                value = value.ravel().tolist()
            if isinstance(value, Mapping):
                inside = [(f"{name}.{key}", item) for key, item in value.items()]
                pieces += [encoded(str(key)) for key in value]
                waiting += reversed(inside)
            elif not isinstance(value, list | tuple):
                atom = _atom(value)
                self._columns.put(name, self._row, atom)
                pieces.append(atom if isinstance(atom, bytes) else printed(atom))
            elif set(map(type, value)) <= NUMBERS:
                names = (f"{name}[{index}]" for index in count(self._columns.width(f"{name}[]")))
                self._columns.put_list(f"{name}[]", self._row, value, names)
                pieces.append(printed(value))
            else:
                waiting += reversed([(f"{name}[{index}]", item) for index, item in enumerate(value)])
        return b"\n".join(pieces)

    def _words(self, text: bytes) -> None:
        name, columns = self._root, self._columns
        words: list[Any] = text.translate(SEPARATORS).split()
        for index, word in enumerate(words if b"=" in text else ()):
            if keyed := KEYED.fullmatch(word):
                field, words[index] = f"{name} {keyed[1].decode()}", None
                columns.put(field, self._row, keyed[2])
        if len(words) > 1:
            names = (f"{name} word {index + 1}" for index in count(columns.width(f"{name} word")))
            columns.put_list(f"{name} word", self._row, words, names)
        elif any(words):
            columns.put(name, self._row, words[0])


def printed(value: Any) -> bytes:
    try:
        return repr(value).encode(errors="backslashreplace")
    except ValueError:  # Python refuses to print a very long integer. Its field still holds it.
        return b""


def _atom(value: Any) -> Atom:
    if isinstance(value, str | bytes):
        return encoded(value)
    return value if isinstance(value, int | float) else printed(value)


def _binary(values: Sequence[Frozen]) -> bool:
    return sum(bool(CONTROL.search(value)) for value in values if isinstance(value, bytes)) > len(values) / 20


def _unsplit(values: Sequence[Any], *, binary: bool) -> list[bytes]:
    """The values as they are, if one pass shows that none has parts: binary data, or bare numbers and names."""
    if binary:
        return list(values) if set(map(type, values)) == {bytes} else []
    try:
        text = encoded("\0".join(values))
    except TypeError:
        return []
    if any(mark in text for mark in STRUCTURE):
        return []
    words = text.split(b"\0")
    return words if len(words) == len(values) and all(words) else []
