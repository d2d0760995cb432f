"""The texts that a secret is made of, and the ways in which programs commonly print each."""

import base64
import codecs
import dataclasses
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.process.templates import as_bytes
from pytest_leakage.harness.values.freezing import attributes_of
from pytest_leakage.reports.text.escaping import printable

SHORTEST = 3
"""Shorter values occur in any text by chance, and replacing them would show where."""
SHORTEST_ENCODED = 6
PART_BYTES = 10
MOST_PARTS = 256
MAX_DEPTH = 6
HASHES = ("md5", "sha1", "sha256")


def texts_of(value: Any, depth: int = 0) -> Iterator[tuple[bytes, bool]]:
    """The value as text, and each part of it; and for each, whether it is the key of a mapping."""
    parts: Iterable[Any] = ()
    if isinstance(value, Mapping):
        parts = value.values()
        yield from ((text, True) for key in value for text, _ in texts_of(key, depth + 1))
    elif isinstance(value, list | tuple | Set):
        parts = value
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    elif not callable(value):
        parts = attributes_of(value).values()
    for part in parts if depth < MAX_DEPTH else ():
        yield from texts_of(part, depth + 1)
    with suppress(LeakageError, ValueError):
        if not isinstance(value, bool | None) and len(text := as_bytes(value).strip()) >= SHORTEST:
            yield text, False


def escaped(text: bytes) -> set[bytes]:
    """The whole text, as it is and in its common escapes."""
    decoded = text.decode(errors="surrogateescape")
    escapes = [printable(text), repr(text)[2:-1], text.hex(), quote(text), quote(text, safe=""), quote_plus(text)]
    escapes += [json.dumps(decoded, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    return {text, *(escape.encode(errors="surrogateescape") for escape in escapes)}


def hashed(text: bytes) -> list[bytes]:
    """The digests by which caches name their entries. Whoever sees one can test guesses at the text."""
    return [hashlib.new(name, text, usedforsecurity=False).hexdigest().encode() for name in HASHES]


def spellings(text: bytes) -> set[bytes]:
    """The text itself, its lines and parts, and its common escapes, encodings and hashes."""
    decoded = text.decode(errors="surrogateescape")
    found = {*escaped(text), *hashed(text)}
    found |= (
        {text[::-1], codecs.encode(decoded, "rot13").encode(errors="surrogateescape")}
        if len(text) >= SHORTEST_ENCODED
        else set()
    )
    # A program may print only a part, such as all but the last character.
    size = min(len(text) - 1, PART_BYTES)
    if size >= SHORTEST_ENCODED - 1:
        found |= {text[start : start + size] for start in range(min(len(text) - size + 1, MOST_PARTS))}
    # A file that is named after a secret has other marks between the words, or none.
    slugs = (re.sub(rb"[^\w\x80-\xff]+", mark, text) for mark in (b"-", b"_", b""))
    found |= {slug for slug in slugs if len(slug) >= SHORTEST_ENCODED}
    found |= {line for line in text.splitlines() if len(line) >= SHORTEST}
    for encode, bits, block in ((base64.b64encode, 6, 3), (base64.urlsafe_b64encode, 6, 3), (base64.b32encode, 5, 5)):
        found.add(encode(text).rstrip(b"="))
        # Inside a longer message the text may start anywhere in a block, and shares characters at both ends.
        for before in range(block):
            own = encode(bytes(before) + text)[-(-8 * before // bits) : 8 * (before + len(text)) // bits]
            found |= {own} if len(own) >= SHORTEST_ENCODED else set()
    return found
