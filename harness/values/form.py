"""What a frozen value looks like, and how to walk over one. docs/reference/saved-traces.md lists the shapes.

A frozen value is an int, str, bytes or None, or a tuple of a shape, a type's name and the contents.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

Frozen = int | str | bytes | tuple[Any, ...] | None

PLAIN = frozenset({int, str, bytes, type(None)})
OF_VALUES = frozenset({"list", "set", "same", "object", "raised"})
"""The shapes whose contents are frozen values."""
OF_PAIRS = frozenset({"dict", "record"})
"""The shapes whose contents are pairs of frozen values."""


class Thawed:
    """Marks a built-in value that stands in for one whose class is not at hand. It freezes to what it came from."""

    frozen: Frozen


def record(name: str, fields: Iterable[tuple[str, Frozen]]) -> Frozen:
    """A frozen value with named parts."""
    return "record", name, *fields


def shape_of(frozen: Frozen) -> str:
    """Its shape, or nothing for a plain value."""
    return frozen[0] if type(frozen) is tuple else ""


def with_leaves(frozen: Frozen, change: Callable[[Frozen], Frozen]) -> Frozen:
    """The same containers, with everything in them that is no container changed. Names of fields stay."""
    if not isinstance(frozen, tuple):
        return change(frozen)
    shape, name, *contents = frozen
    if shape in OF_VALUES:
        return shape, name, *[with_leaves(item, change) for item in contents]
    if shape == "dict":
        return shape, name, *[(with_leaves(key, change), with_leaves(item, change)) for key, item in contents]
    if shape == "record":
        return shape, name, *[(key, with_leaves(item, change)) for key, item in contents]
    if shape == "ndarray" and isinstance(contents[-1], tuple):
        return *frozen[:-1], with_leaves(contents[-1], change)
    return change(frozen)


def encoded(text: str | bytes) -> bytes:
    """The bytes of a text, which differ for any two texts, even those with lone surrogates."""
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def texts_in(frozen: Frozen) -> Iterator[bytes]:
    """Every piece of text, every string of bytes and the digits of every integer in it."""
    if isinstance(frozen, tuple):
        for part in frozen:
            yield from texts_in(part)
    elif isinstance(frozen, int):
        yield b"%d" % frozen if frozen.bit_length() < 10_000 else b"%x" % frozen
    elif frozen:
        yield frozen if isinstance(frozen, bytes) else frozen.encode(errors="backslashreplace")


def size_of(frozen: Frozen) -> int:
    """About how many bytes of memory it takes."""
    if isinstance(frozen, tuple):
        return 48 + sum(map(size_of, frozen))
    return 40 + len(frozen) if isinstance(frozen, str | bytes) else 16
