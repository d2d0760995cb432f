"""Splitting observations into fields: JSON keys, list items and words. Verdicts never rest on a field alone."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytest_leakage.attacks.decoders.table import Atom
from pytest_leakage.harness.values import Frozen, thaw

MAX_FIELDS = 256
MAX_DEPTH = 8
WORD = re.compile(rb"[^\s,;]+")
KEYED = re.compile(rb"([A-Za-z_][\w.-]{0,30})=([^=].*)")
CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f\xf8-\xff]")
STRUCTURE = re.compile(rb"[\s,;={[]")
JSON_VALUE = r'\s*("[^"]*"|[^\s,}\]]+)'


class Splitter:
    def __init__(self, sample: Mapping[str, Sequence[Frozen]]) -> None:
        self.masks: dict[str, tuple[str, str]] = {}
        """For a field of a text: the observation that it is part of, and a pattern that matches it."""
        self._binary = {name for name, values in sample.items() if _binary(values)}
        self._columns: dict[str, list[Atom]] = {}
        self._row = self._rows = 0
        self._root = ""

    def split(self, observed: Mapping[str, Sequence[Frozen]]) -> dict[str, list[Atom]]:
        """For each field its value in each observation, None where it is absent."""
        self._columns = {}
        for name, values in observed.items():
            self._root, self._rows = name, len(values)
            if words := _single_words(values):
                self._columns[name] = words
                continue
            for row, value in enumerate(values):
                self._row = row
                self._walk(name, thaw(value), 0)
        return self._columns

    def _walk(self, name: str, value: Any, depth: int) -> None:
        if isinstance(value, str):
            value = value.encode(errors="surrogatepass")
        if isinstance(value, bytes):
            self._text(name, value, depth)
        elif isinstance(value, int | float):
            self._put(name, value)
        elif depth < MAX_DEPTH and isinstance(value, Mapping):
            for key, item in value.items():
                if f"{name}.{key}" not in self._columns and len(self._columns) < MAX_FIELDS:
                    self.masks[f"{name}.{key}"] = self._root, f'"{re.escape(str(key))}":{JSON_VALUE}'
                self._walk(f"{name}.{key}", item, depth + 1)
        elif depth < MAX_DEPTH and isinstance(value, list | tuple | np.ndarray):
            items = value.ravel().tolist() if isinstance(value, np.ndarray) else value
            for index, item in enumerate(items[:MAX_FIELDS]):
                self._walk(f"{name}[{index}]", item, depth + 1)
        else:
            self._put(name, repr(value).encode(errors="backslashreplace"))

    def _text(self, name: str, text: bytes, depth: int) -> None:
        if self._root in self._binary or depth:
            return self._put(name, text)
        if text.lstrip()[:1] in (b"{", b"["):
            try:
                return self._walk(name, json.loads(text), 1)
            except (ValueError, RecursionError):
                pass
        words = WORD.findall(text, 0, 2**16)
        for index, word in enumerate(words[:MAX_FIELDS]):
            if keyed := KEYED.fullmatch(word):
                field, word = f"{name} {keyed[1].decode()}", keyed[2]
            else:
                field = f"{name} word {index + 1}" if len(words) > 1 else name
            if field not in self._columns and field != name and len(self._columns) < MAX_FIELDS:
                inside, between = (r"[^\s,;]", r"[\s,;]") if b"," in text or b";" in text else (r"\S", r"\s")
                before = rf"^{between}*(?:{inside}+{between}+){{{index}}}" if index else rf"^{between}*"
                before = rf"\b{re.escape(keyed[1].decode())}=" if keyed else before
                self.masks[field] = name, f"{before}({inside}+)"
            self._put(field, word)
        return None

    def _put(self, name: str, value: Atom) -> None:
        if name not in self._columns:
            if len(self._columns) >= MAX_FIELDS:
                return
            self._columns[name] = [None] * self._rows
        self._columns[name][self._row] = value


def _binary(values: Sequence[Frozen]) -> bool:
    return sum(isinstance(value, bytes) and bool(CONTROL.search(value)) for value in values) > len(values) / 20


def _single_words(values: Sequence[Any]) -> list[Atom]:
    """A table's cells are mostly bare numbers and names, which one pass over all of them can show."""
    if set(map(type, values)) != {str}:
        return []
    text = "\0".join(values).encode(errors="surrogatepass")
    words: list[Any] = text.split(b"\0")
    return words if len(words) == len(values) and all(words) and not STRUCTURE.search(text) else []
