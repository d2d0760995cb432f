"""Values that are an unsalted digest of the original's, or a part of one."""

import base64
import hashlib
import math
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, permutations, product
from typing import Any

import numpy as np
from scipy.special import pdtrc

from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.giveaways.columns import FALSE_ALARM, CodedColumn, singled_out, text_column
from pytest_leakage.attacks.risk.giveaways.disguises import Values, probed_items
from pytest_leakage.attacks.risk.giveaways.finding import Named, by_any
from pytest_leakage.attacks.risk.giveaways.formulas import DECIMAL, HEXADECIMAL, read_number

COMMON = ("md5", "sha1", "sha256", "sha512")
RARE = ("sha224", "sha384", "sha3_224", "sha3_256", "sha3_384", "sha3_512", "blake2b", "blake2s")
BLAKE_SIZES = (4, 5, 6, 8, 10, 12, 16, 20, 32)
"""A shorter BLAKE2 digest is not the start of a longer one."""
MARK_LENGTH = 6
"""So many characters of a digest are seldom found in an id by accident."""
CUTS = (4, 5, 8, 16, None)
"""How many hexadecimal digits of a digest may have been taken as a number. For common digests more are tried."""
REMAINDERS = 12
"""So many numbers are not all remainders by one modulus by accident."""
JOINED_AMONG = {2: 24, 3: 8}
"""For each number of values that may have been joined, among how many of the first columns they are sought."""
SEPARATORS = ("", " ", "_", "-", "|", ",", ":")
SHORTEST_JOINED, JOINED_PROBES = 8, 2
PROBED_VALUES = 2048
"""The digests of so many values are kept, since every published column is compared with the same ones."""

Digest = Callable[[str], bytes]
Encoding = Callable[[bytes], bytes]
AsNumber = Callable[[bytes], int]
_ENCODINGS: tuple[Encoding, ...] = (
    base64.b16encode,
    base64.b32encode,
    base64.urlsafe_b64encode,
    lambda digest: base64.urlsafe_b64encode(digest.hex().encode()),
)
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: text.strip().lower(),
    lambda text: text.strip().upper(),
    lambda text: text.partition("@")[0],
    lambda text: f"{text}.0" if text.isdecimal() else text,
)
"""What is done to a value before it is hashed. pandas makes floats of whole numbers if one is missing."""


def _digest(algorithm: str, text: str, start: bytes = b"", end: bytes = b"", encoding: str = "utf-8") -> bytes:
    return hashlib.new(algorithm, start + text.encode(encoding, "replace") + end, usedforsecurity=False).digest()


def _sized(make: Callable[..., Any], size: int, text: str) -> bytes:
    return bytes(make(text.encode(errors="replace"), digest_size=size).digest())


def _leading_digits(count: int | None, digest: bytes) -> int:
    return int(digest.hex()[:count], 16)


def _little_endian(size: int | None, digest: bytes) -> int:
    return int.from_bytes(digest[:size], "little")


_COMMON = tuple(partial(_digest, algorithm) for algorithm in COMMON)
_DIGESTS: tuple[Digest, ...] = (
    *_COMMON,
    *(partial(_digest, algorithm) for algorithm in RARE),
    *(partial(_sized, make, size) for make in (hashlib.blake2b, hashlib.blake2s) for size in BLAKE_SIZES),
    lambda text: hashlib.shake_128(text.encode(errors="replace")).digest(16),
    lambda text: hashlib.shake_256(text.encode(errors="replace")).digest(16),
    lambda text: zlib.crc32(text.encode(errors="replace")).to_bytes(4),
    *(partial(_digest, algorithm, end=b"\n") for algorithm in (*COMMON, *RARE)),
    *(partial(_digest, algorithm, encoding="utf-16-le") for algorithm in COMMON),
    *(
        partial(_digest, algorithm, start=space.bytes)
        for algorithm in ("md5", "sha1")
        for space in (uuid.NAMESPACE_DNS, uuid.NAMESPACE_URL, uuid.NAMESPACE_OID)
    ),
)
"""Plain, as `echo` pipes a value, as SQL Server holds it, and as a UUID."""
_NUMBERS: tuple[tuple[Digest, AsNumber], ...] = (
    *product(_DIGESTS, (partial(_leading_digits, count) for count in CUTS)),
    *product(_COMMON, (partial(_leading_digits, count) for count in (*range(6, 16), 32) if count not in CUTS)),
    *product(_COMMON, (partial(_little_endian, size) for size in (4, 8, None))),
)
"""The ways from a value to a number."""


def hashed(published: Values, original: Values, truth: Positions) -> Named:
    """Who can be looked up by the start of a digest, its end, or its remainder on division by a number."""
    probes = [at for at in probed_items(truth) if published[at] is not None and original[truth[at]] is not None]
    texts = [_as_digest(published[at]) for at in probes]
    pieces = [{text[at : at + MARK_LENGTH] for at in range(len(text) - MARK_LENGTH + 1)} for text in texts]
    numbers = {
        base: [read_number(published[at], base) for at in probes[:REMAINDERS]] for base in (DECIMAL, HEXADECIMAL)
    }
    spellings = {tuple(spell(str(original[truth[at]])) for at in probes): spell for spell in reversed(_SPELLINGS)}
    ways = [np.zeros(len(truth))]
    for values, spell in spellings.items():
        seen = (
            _marks(value)[mark]
            for value, own in zip(values, pieces, strict=True)
            if own
            for mark in own & _marks(value).keys()
        )
        for digest, encode in set(seen):
            marks = [_mark(encode, digest(spell(str(value)))) for value in original]
            ways.append(_named_by_marks(published, marks, truth))
        for base, shown in numbers.items():
            for (digest, as_number), modulus, offset in _remainders(shown, values):
                ours = (read_number(value, base) for value in published)
                theirs = (as_number(digest(spell(str(value)))) + offset for value in original)
                ways.append(singled_out(_modulo(ours, modulus), _modulo(theirs, modulus), truth))
    return by_any(ways)


def hashed_together(published: Values, sources: Sequence[Values], truth: Positions) -> Named:
    """Who can be looked up by a digest of two or three values that were joined, such as a name and a date of birth."""
    ways = [np.zeros(len(truth))]
    probes = [at for at in probed_items(truth) if len(str(published[at])) >= SHORTEST_JOINED][:JOINED_PROBES]
    choices = chain(*(permutations(sources[:among], count) for count, among in JOINED_AMONG.items()))
    for chosen, separator in product(choices, SEPARATORS) if probes else ():
        for at in probes:
            text, shown = separator.join(str(source[truth[at]]) for source in chosen), _as_digest(published[at])
            if any(
                digest(spelt).hex()[:SHORTEST_JOINED] in shown for spelt in {text, text.lower()} for digest in _COMMON
            ):
                ways.append(
                    hashed(published, [separator.join(map(str, row)) for row in zip(*chosen, strict=True)], truth)
                )
                break
    return by_any(ways)


@lru_cache(maxsize=PROBED_VALUES)
def _marks(value: str) -> dict[str, tuple[Digest, Encoding]]:
    """The start of each digest of the value, with the way to it."""
    made = ((digest, digest(value)) for digest in _DIGESTS)
    return {_mark(encode, result): (digest, encode) for digest, result in made for encode in _ENCODINGS}


@lru_cache(maxsize=PROBED_VALUES)
def _as_numbers(value: str) -> list[int]:
    """The value's number by each of the ways."""
    made = {digest: digest(value) for digest in _DIGESTS}
    return [as_number(made[digest]) for digest, as_number in _NUMBERS]


def _mark(encode: Encoding, digest: bytes) -> str:
    return encode(digest[:MARK_LENGTH])[:MARK_LENGTH].decode().lower()


def _named_by_marks(published: Values, marks: Sequence[str], truth: Positions) -> Named:
    """Nobody, unless more texts hold their own mark than so many characters would by accident."""
    texts = list(map(_as_digest, published))
    shown = [
        marks[place] if place >= 0 and marks[place] in text else None
        for text, place in zip(texts, truth.tolist(), strict=True)
    ]
    hits, by_chance = len(shown) - shown.count(None), sum(map(len, texts)) / HEXADECIMAL**MARK_LENGTH
    if pdtrc(hits - 1, by_chance) >= FALSE_ALARM:
        return np.zeros(len(truth))
    return singled_out(text_column(shown), text_column(marks), truth)


def _remainders(
    shown: Sequence[int | None], values: Sequence[str]
) -> Iterator[tuple[tuple[Digest, AsNumber], int, int]]:
    """Each way to a number that gives those shown, with a modulus, or 0 for none, and an offset.

    A signed number is a remainder too. The offset may have given all the numbers one length.
    """
    numbers = [number for number in shown if number is not None]
    if len(set(numbers)) < REMAINDERS - 2 or len(numbers) < len(shown):
        return
    offsets = [numbers[0] - whole for whole in _as_numbers(values[0])]
    spread, moduli = max(numbers) - min(numbers), dict.fromkeys(range(len(_NUMBERS)), 0)
    for number, value in zip(numbers[1:], values[1:], strict=False):
        wholes = _as_numbers(value)
        narrowed = ((way, math.gcd(modulus, wholes[way] + offsets[way] - number)) for way, modulus in moduli.items())
        if not (moduli := {way: modulus for way, modulus in narrowed if modulus == 0 or modulus > spread}):
            return
    for way, modulus in moduli.items():
        yield _NUMBERS[way], modulus, offsets[way]


def _modulo(numbers: Iterable[int | None], modulus: int) -> CodedColumn:
    return text_column(number % modulus if modulus and number is not None else number for number in numbers)


def _as_digest(value: object) -> str:
    """The value as text and, if it is a long whole number, in hexadecimal too."""
    text = str(value).lower().replace("+", "-").replace("/", "_")
    return f"{text} 00{int(text):x}" if text.isdecimal() and MARK_LENGTH < len(text) < 200 else text
