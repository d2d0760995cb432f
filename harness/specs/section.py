"""One table of a spec file, and errors that say where in the file it is."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.specs.keys import Key


class Section:
    """No error quotes a value, which may be a secret."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self.values: dict[str, Any] = {}
        for written, value in table.items():
            key = plain(written)
            if key in self.values:
                raise LeakageError(f"the key {key!r} is given twice, in different spellings. Keep one.")
            self.values[key] = value

    def which_of(self, *choices: str) -> str:
        """The one key among `choices` that the table has."""
        found = [key for key in choices if key in self.values]
        if len(found) > 1:
            raise LeakageError(f"the keys {found[0]!r} and {found[1]!r} do not go together. Keep one.")
        if not found:
            misspelt = [key for key in self.values if difflib.get_close_matches(key, choices, cutoff=0.8)]
            if misspelt:
                raise LeakageError(f"unknown key {misspelt[0]!r}. {advice(misspelt[0], choices)}")
            raise LeakageError(f"a key is missing. Give one of: {', '.join(choices)}.")
        return found[0]

    def read(self, keys: Mapping[str, Key], what: str) -> dict[str, Any]:
        for name in self.values:
            if name not in keys:
                raise LeakageError(f"{what} has no key {name!r}. {advice(name, keys)}")
        for name, key in keys.items():
            if key.required and name not in self.values:
                raise LeakageError(f"the key {name!r} is missing. Give {key.wanted}.")
        return {name: converted(name, value, keys[name]) for name, value in self.values.items()}


def converted(name: str, value: Any, key: Key) -> Any:
    try:
        return msgspec.convert(value, key.type)
    except msgspec.ValidationError:
        raise LeakageError(f"the key {name!r} has the wrong kind of value. Give {key.wanted}.") from None


def plain(word: str) -> str:
    return word.lower().replace("-", "_").replace(" ", "_")


def advice(word: str, known: Collection[str]) -> str:
    near = difflib.get_close_matches(word, known, 1)
    return f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(sorted(known))}."


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put `place` in front of any error."""
    try:
        yield
    except LeakageError as error:
        raise LeakageError(f"{place}: {error}") from None
