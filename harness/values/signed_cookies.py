"""Opening the signed cookies in which Flask, Starlette and Django keep a session or a message.

They are not encrypted, so whoever gets one can read it. While it is encoded and compressed, neither an echo nor a token
inside can be told from the rest. Opened, it is `signed:` and then its JSON, its time in seconds and its signature.
"""

import base64
import re
import string
import zlib
from contextlib import suppress
from functools import reduce
from urllib.parse import quote_plus

SIGNED = re.compile(rb'([^=;]*="?)(\.?)([\w+/-]+)=*([.:])([\w-]{6})\4([\w-]{27,}"?(?:;.*)?)', re.DOTALL)
OPENED = re.compile(rb'(="?signed:[^;\s]*:\d+:)([\w-]+)')
"""All of an opened cookie before its signature, and the signature."""
BASE_62 = (string.digits + string.ascii_uppercase + string.ascii_lowercase).encode()
UNESCAPED = string.punctuation.translate(str.maketrans("", "", ";+%"))
MOST_BYTES = 2**16


def opened(cookie: bytes) -> bytes:
    """The value of a Set-Cookie header, opened if it is such a cookie."""
    if found := SIGNED.fullmatch(cookie):
        name, compressed, payload, separator, stamp, rest = found.groups()
        with suppress(ValueError, zlib.error):
            text = _inflated(_from_base64(payload)) if compressed else _from_base64(payload)
            if text.startswith((b"{", b"[", b'"')):
                seconds = int.from_bytes(_from_base64(stamp)) if separator == b"." else _from_base62(stamp)
                return b"%ssigned:%s:%d:%s" % (name, quote_plus(text, UNESCAPED).encode(), seconds, rest)
    return cookie


def _from_base64(text: bytes) -> bytes:
    return base64.urlsafe_b64decode(text + b"==")


def _from_base62(text: bytes) -> int:
    return reduce(lambda number, digit: 62 * number + BASE_62.index(digit), text, 0)


def _inflated(coded: bytes) -> bytes:
    decoder = zlib.decompressobj()
    text = decoder.decompress(coded, MOST_BYTES)
    return text if decoder.eof and not decoder.unused_data else b""
