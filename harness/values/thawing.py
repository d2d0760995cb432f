"""From the canonical form back to built-in values, for explanations and for functions that look at saved runs."""

import ast
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from pytest_leakage.harness.values.form import Frozen, Thawed
from pytest_leakage.harness.values.freezing import freeze


class Attributes(dict[Any, Any]):
    """Stands in for a dataclass or named tuple whose class is not at hand."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class _SetInOrder(frozenset[Any]):
    """Iterates as the set did that it stands in for."""

    def __init__(self, items: Any) -> None:
        self._items = list(items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"


def thaw(frozen: Frozen, *, faithful: bool = False) -> Any:
    """The value again, in built-in types. Other classes come back as text or as `Attributes`.

    With `faithful`, the result and each of its parts freeze to just what they came from.
    """
    if not isinstance(frozen, tuple):
        return frozen
    shape, name, *contents = frozen
    inner = partial(thaw, faithful=faithful)
    attributes: dict[str, Any] = {}
    value: Any
    match shape:
        case "bool":
            return bool(contents[0])
        case "float":
            bits = contents[0].partition("nan ")[2]
            value = struct.unpack(">d", bytes.fromhex(bits))[0] if bits else float(contents[0])
        case "list":
            value = (tuple if name == "tuple" else list)(map(inner, contents))
        case "set":
            value = _SetInOrder(list(map(inner, contents)))
        case "dict" | "record":
            value = (dict if shape == "dict" else Attributes)((inner(key), inner(item)) for key, item in contents)
        case "ndarray":
            value = _array(*contents, faithful=faithful)
        case "array":  # As format 1 of saved traces holds them.
            value = np.array(thaw(contents[0]), dtype=name)
        case "enum":
            value = contents[0] or str(thaw(contents[1]))
        case "raised":
            attributes = inner(contents[1])
            value = f"{short_name(name)}: {contents[0]}"
            if not faithful:
                value += "".join(f" {key}={item!r}" for key, item in attributes.items() if key != "args")
        case "object" if not faithful:
            value = Attributes(value=inner(contents[0]), **inner(contents[1]))
        case "object":
            value, attributes = thaw(contents[0]), inner(contents[1])
        case "same" if faithful and name == "bool":  # A numpy bool, as format 1 of saved traces holds it.
            return np.bool_(thaw(contents[0]))
        case _:
            value = thaw(contents[0])
    return _standing_in(value, frozen, attributes) if faithful and freeze(value) != frozen else value


def as_text(frozen: Frozen) -> bytes:
    """How the value prints."""
    value = thaw(frozen)
    if isinstance(value, int) and value.bit_length() > 10_000:
        return b"0x%x" % value
    return value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")


def short_name(name: str) -> str:
    """A class's own name, from its name in a frozen value."""
    return name.partition("#")[0].rpartition(".")[2]


def _array(dtype: str, layout: str, data: Frozen, *, faithful: bool) -> Any:
    shape = () if layout == "scalar" else tuple(map(int, filter(None, layout.removesuffix(" F").split(","))))
    if isinstance(data, bytes):
        array = np.ndarray(shape, _dtype(dtype), bytearray(data))
    else:
        array = np.fromiter(thaw(data, faithful=faithful), object).reshape(shape)
        with suppress(TypeError, ValueError):
            array = array.astype(dtype)
    if layout == "scalar":
        return array[()] if faithful else array.item()
    return np.asfortranarray(array) if layout.endswith(" F") else array


@lru_cache(maxsize=256)
def _dtype(description: str) -> np.dtype[Any]:
    return np.lib.format.descr_to_dtype(ast.literal_eval(description))


@cache
def _stand_in_class(base: type) -> type:
    return type(base.__name__, (base, Thawed), {})


def _standing_in(value: Any, frozen: Frozen, attributes: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray | np.generic) and attributes:
        value = Attributes(value=value, **attributes)  # A masked array, say.
    elif isinstance(value, bool | np.ndarray | np.generic | None):
        return value
    base: type = type(value)
    value = _stand_in_class(base)(value)
    vars(value).update(attributes, frozen=frozen)
    return value
