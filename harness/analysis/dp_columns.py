"""Any observation as numbers to bet on. They only steer the bets: its code always stands for all of it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pytest_leakage.harness.analysis.observations import WINDOW, Observations
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.analysis.row_numbering import RowList
from pytest_leakage.harness.stats.capacity import Floats
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.dp import Outputs
from pytest_leakage.harness.targets.function.array_runs import Form, form_of
from pytest_leakage.harness.targets.run import RETURNED
from pytest_leakage.harness.values import Frozen, as_text, thaw
from pytest_leakage.harness.values.form import shape_of
from pytest_leakage.harness.values.thawing import short_name
from pytest_leakage.reports.text.escaping import printable

MOST_NUMBERS, MOST_WORDS = 192, 64
"""Columns of either kind. Together they are as many as the bets can use."""
READ_BYTES = 8192
READ_BINARY_BYTES = 64
REMEMBERED = 4096
SHOWN_CHARACTERS = 40
TOKEN = re.compile(rb"(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|([A-Za-z_\x80-\xff][\w\x80-\xff]*)")
BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a]")
OUTPUT = "output"

Word = tuple[str, bytes]
"""Where it stands, and the word. An exception's class stands nowhere."""


class Parts:
    """The numbers and the words in one observation."""

    def __init__(self, names: Sequence[str], observation: Sequence[Frozen]) -> None:
        self.numbers: dict[str, float] = {}
        self.words: list[Word] = []
        for name, value in zip(names, observation, strict=True):
            if name != WINDOW:
                self._take(name, value)

    def _take(self, name: str, value: Any) -> None:
        if isinstance(value, int):
            self.numbers[name] = float(value) if value.bit_length() < 1000 else math.inf * (1 if value > 0 else -1)
        elif isinstance(value, str | bytes):
            self._take_text(name, as_text(value))
        elif value is not None:
            self._take_shaped(name, value)

    def _take_shaped(self, name: str, value: tuple[Any, ...]) -> None:
        shape, kind, *contents = value
        if shape == "float":
            self.numbers[name] = float(contents[0].partition(" ")[0])
        elif shape in ("list", "set"):
            for index, item in enumerate(contents[:MOST_NUMBERS]):
                self._take(f"{name}[{index}]", item)
            if len(contents) > MOST_NUMBERS:
                self.numbers = {f"the length of {name}": len(contents)} | self.numbers
        elif shape in ("dict", "record"):
            for key, item in contents[:MOST_NUMBERS]:
                self._take(f"{name}.{key}" if shape == "record" else f"{name}[{thaw(key)!r}]", item)
        elif shape == "ndarray":
            if (form := form_of(value)) and (columns := _array_columns(name, form, value[-1], 1)):
                self.numbers.update(zip(columns[0], columns[1][0].tolist(), strict=True))
            else:
                self._take(name, value[-1])
        elif shape == "raised":
            self.words.append(("", short_name(kind).encode()))
            self._take("the exception's message", contents[0])
        else:
            self._take(name, contents[0])

    def _take_text(self, name: str, text: bytes) -> None:
        tokens = [] if BINARY.search(text, 0, READ_BYTES) else TOKEN.findall(text, 0, READ_BYTES)
        if len(tokens) == 1 and tokens[0][0] == text.strip():
            self.numbers[name] = float(text)
            return
        if text:
            self.numbers[f"the length of {name}"] = len(text)
        numbers = [number for number, _ in tokens if number][:MOST_NUMBERS]
        self.numbers.update((f"number {at} in {name}", float(number)) for at, number in enumerate(numbers, 1))
        self.words += [(name, word) for _, word in tokens if word]
        if not tokens:
            self.numbers.update((f"byte {at} of {name}", byte) for at, byte in enumerate(text[:READ_BINARY_BYTES]))


class ColumnReader:
    """Reads the observations of one series.

    A name is given a column for good, until there is no more room. So in a column that an earlier batch had, which
    is all that a bet can be on, a run's value depends on that run alone.
    """

    def __init__(self, observations: Observations, redactor: Redactor) -> None:
        self._names = [OUTPUT if name == RETURNED else name for name in observations.names]
        self._values = observations.values
        self._redactor = redactor
        self._numbers: dict[str, int] = {}
        self._words: dict[Word, int] = {}
        self._word_names: list[str] = []
        self._parts = lru_cache(REMEMBERED)(lambda code: Parts(self._names, self._values[code]))

    def outputs(self, codes: Ints) -> Outputs:
        """The runs whose observations have these numbers."""
        if alike := self._alike(codes):
            names, values = alike
            self._admit(names)
            kept = [at for at, name in enumerate(names) if name in self._numbers]
            columns = self._empty(len(codes))
            columns[:, [len(self._words) + self._numbers[names[at]] for at in kept]] = values[:, kept]
        else:
            distinct, rows, times = np.unique(codes, return_inverse=True, return_counts=True)
            columns = self._one_by_one(list(map(self._parts, distinct.tolist())), times.tolist())[rows]
        # Of events that agree on every run, a witness names the first, and a word says more than a missing number.
        return Outputs(codes.astype(np.int64), columns, (*self._word_names, *self._numbers))

    def _alike(self, codes: Ints) -> tuple[Sequence[str], Floats] | None:
        """The columns at one stroke, if all the observations are floats, or arrays of one form."""
        if len(self._names) > 1:
            return None
        if isinstance(self._values, RowList) and (rows := self._values.joined(codes)):
            return _array_columns(self._names[0], *rows, len(codes))
        first = self._values[int(codes[0])][0]
        if not isinstance(first, tuple) or not (shape_of(first) == "float" or form_of(first)):
            return None
        values: list[Any] = [self._values[code][0] for code in codes.tolist()]
        if any(type(value) is not tuple or value[:-1] != first[:-1] for value in values):
            return None
        if form := form_of(first):
            return _array_columns(self._names[0], form, b"".join([value[-1] for value in values]), len(codes))
        return self._names, np.array([[float(value[-1].partition(" ")[0]) for value in values]]).T

    def _one_by_one(self, parts: list[Parts], times: list[int]) -> Floats:
        seen: Counter[Word] = Counter()
        for each, count in zip(parts, times, strict=True):
            self._admit(each.numbers)
            seen.update(dict.fromkeys(each.words, count))
        for word, count in seen.items():
            # A word that comes only once may be a nonce, of which there is no end.
            if word not in self._words and (count > 1 or not word[0]) and len(self._words) < MOST_WORDS:
                self._words[word] = len(self._words)
                self._word_names.append(next(name for name in self._names_for(word) if name not in self._word_names))
        columns = self._empty(len(parts))
        for row, each in zip(columns, parts, strict=True):
            for name in each.numbers.keys() & self._numbers.keys():
                row[len(self._words) + self._numbers[name]] = each.numbers[name]
            for word in filter(self._words.__contains__, each.words):
                row[self._words[word]] += 1
        return columns

    def _admit(self, names: Sequence[str] | dict[str, float]) -> None:
        for name in names:
            if name not in self._numbers and len(self._numbers) < MOST_NUMBERS:
                self._numbers[name] = len(self._numbers)

    def _empty(self, rows: int) -> Floats:
        columns = np.zeros((rows, len(self._numbers) + len(self._words)))
        columns[:, len(self._words) :] = np.nan
        return columns

    def _names_for(self, word: Word) -> Iterator[str]:
        place, text = word
        shown = printable(self._redactor.hide_output(text) if place else text, SHOWN_CHARACTERS)
        yield (name := f'the count of "{shown}" in {place}' if place else f"the count of {shown} exceptions")
        yield f"{name} (word {len(self._words)})"


@lru_cache(maxsize=256)
def _layout(name: str, form: Form, size: int) -> tuple[np.dtype[Any], list[str]] | None:
    """The type of the numbers in an array of this form and so many bytes, and what the first of them are called."""
    example = np.asarray(thaw((*form, bytes(size)), faithful=True))
    if example.dtype.kind not in "biuf" or not example.size:
        return None
    places = (np.unravel_index(at, example.shape) for at in range(min(example.size, MOST_NUMBERS)))
    return example.dtype, [name + f"[{', '.join(map(str, place))}]" * bool(place) for place in places]


def _array_columns(name: str, form: Form, data: bytes, rows: int) -> tuple[list[str], Floats] | None:
    """The names and values of the columns of so many arrays, if they hold real numbers."""
    if (layout := _layout(name, form, len(data) // rows)) is None:
        return None
    dtype, names = layout
    with np.errstate(all="ignore"):
        values = np.frombuffer(data, dtype).reshape(rows, -1).astype(np.float64)
        if values.shape[1] <= MOST_NUMBERS:
            return names, values
        return [f"the sum of {name}", *names], np.column_stack([values.sum(axis=1), values[:, :MOST_NUMBERS]])
