"""Python values in a form that is hashable, and equal only if nobody could tell them apart.

Python's own equality would hide leaks: 1 == 1.0 == True, 0.0 == -0.0, and dicts ignore their order.
A frozen value is an int, str, bytes or None, or a tuple of a shape, a type name and the contents.
"""

import dataclasses
from collections import deque
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from enum import Enum
from functools import cache, partial
from numbers import Number
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np

from pytest_leakage.errors import LeakageError

Frozen = int | str | bytes | tuple[Any, ...] | None
PLAIN = frozenset({int, str, bytes, type(None)})


class Attributes(dict[Any, Any]):
    """Stands in for a dataclass or named tuple whose class is not at hand."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class _StandIn:
    """Marks a value that was thawed into a built-in type. It freezes to what it came from."""

    frozen: Frozen


@cache
def _stand_in(base: type) -> type:
    return type(base.__name__, (base, _StandIn), {})


def freeze(value: Any) -> Frozen:
    kind = type(value)
    if kind in PLAIN:
        return value  # type: ignore[no-any-return]
    if isinstance(value, _StandIn):
        return value.frozen
    name = kind.__name__
    if kind is bool:
        return "bool", name, int(value)
    if isinstance(value, float):
        return "float", name, float.__repr__(value)
    if isinstance(value, Enum):
        return "text", name, str(value.name)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return "record", name, *((key, freeze(item)) for key, item in value._asdict().items())
    if isinstance(value, list | tuple | deque):
        return "list", name, *map(freeze, value)
    if isinstance(value, np.ndarray):
        return "array", value.dtype.str, freeze(value.tolist())
    if isinstance(value, np.generic):
        return "same", name, freeze(value.item()) if value.itemsize <= 8 else str(value)
    if isinstance(value, Mapping):
        return "dict", name, *((freeze(key), freeze(item)) for key, item in value.items())
    if isinstance(value, Set):
        return "set", name, *sorted(map(freeze, value), key=repr)
    if isinstance(value, bytes | bytearray | memoryview):
        return "same", name, bytes(value)
    if dataclasses.is_dataclass(value):
        return "record", name, *((f.name, freeze(getattr(value, f.name))) for f in dataclasses.fields(value))
    if isinstance(value, str | Number | date | time | timedelta | UUID | PurePath | range):
        return "text", name, str.__str__(value) if isinstance(value, str) else str(value)
    raise LeakageError(
        f"cannot tell whether two {name} objects look the same to an observer. Return plain data (bytes, text, "
        "numbers, lists, dicts, dataclasses, arrays), from the target or from observe=."
    )


def thaw(frozen: Frozen, *, keep_types: bool = False) -> Any:
    """The value again, in built-in types. Other classes come back as text or as `Attributes`.

    With `keep_types`, two values that differed only in such a class still freeze differently.
    """
    if not isinstance(frozen, tuple):
        return frozen
    shape, name, *contents = frozen
    inner = partial(thaw, keep_types=keep_types)
    value: Any
    match shape:
        case "bool":
            return bool(contents[0])
        case "float":
            value = float(contents[0])
        case "list":
            value = (tuple if name == "tuple" else list)(map(inner, contents))
        case "set":
            value = frozenset(map(inner, contents))
        case "array":
            return np.array(thaw(contents[0]), dtype=name)
        case "dict" | "record":
            value = (dict if shape == "dict" else Attributes)((inner(key), inner(item)) for key, item in contents)
        case _:
            value = thaw(contents[0])
    if keep_types and type(value).__name__ != name and not isinstance(value, bool | None):
        base: type = type(value)
        value = _stand_in(base)(value)
        value.frozen = frozen
    return value


def size_of(frozen: Frozen) -> int:
    """About how many bytes of memory it takes."""
    if isinstance(frozen, tuple):
        return 48 + sum(map(size_of, frozen))
    return 40 + len(frozen) if isinstance(frozen, str | bytes) else 16
