"""Cookies and credentials, which a check must send and observe, but which no report may show.

A credential is known by where it stands, by its name, or by looking like a token in a path. In a response, a named
value counts only if it has eight characters or more and is not made of plain words. Each is also hidden wherever a
server repeats it, in a reply or its log, from four bytes up, or from eight for a cookie that the server set.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote_to_bytes

from pytest_leakage.harness.targets.process.templates import PLACEHOLDER, as_bytes

HIDDEN = b"<hidden>"
SHORTEST = 4
SHORTEST_COOKIE = 8
"""Shorter values, such as "true", occur in any text. They are hidden only where they stand as a cookie."""
SENSITIVE = re.compile(r"pass|pwd|secret|token|auth|key|session|cookie|csrf|xsrf|sig|credential|otp|\bpin\b", re.I)
"""Found in the name of a header, field or variable that holds a credential."""
LINE = rb"(?:(?!\\[rn])[^\r\n])"
"""One character of a line, in a text whose line breaks may be escaped."""
IN_PLACE = re.compile(
    rb'set-cookie: [^=;\s]*=("?signed:(?:(?![; ])%s)+|[^;\s\\*(\[]+)'
    rb"|(?<!set-)cookie: ([^=;\s]+=%s+)|authorization: (\w+ %s{8,})|://([^/@\s]+)@" % (LINE, LINE, LINE),
    re.I,
)
"""A credential that is known by where it stands. The stars and the patterns of a mask are none."""
SET_VALUE = re.compile(rb"^set-cookie: [^=;\r\n]*=([^;\r\n]*)", re.I | re.MULTILINE)
FIELD = re.compile(rb"""(?<![\w-])([\w\[\].-]{3,60})(?:=|"?: ?"?)([^&"\s;,]+)""")
NAME = rb"(?<![\w\[\].-])(?=[\w\[\].-]*?(?:%s))[\w\[\].-]+" % SENSITIVE.pattern.encode()
IN_ARGUMENTS = tuple(
    re.compile(pattern, re.I | re.DOTALL)
    for pattern in (
        rb"://([^/?#]*)@",
        NAME + rb"=([^&]*)",
        NAME + rb'"\s*:\s*"((?:[^"\\]|\\.)*)',
        NAME + rb'"\s*:\s*([\d.]+)',
        rb'(?:^|,)[\s"]*' + NAME + rb':(?!//)\s*(.*?)(?="?,[\s"]*[\w-]+:|\Z)',
        rb"(?=--)" + NAME + rb"\s+(\S+)",
        rb"<(?:[\w.-]+:)?" + NAME + rb"(?:\s[^<>]*)?(?<!/)>([^<]+)",
        rb'\bname="' + NAME + rb'"[^\r\n]*\r\n\r\n([^\r\n]+)',
    )
)
"""In a URL, a form, JSON text and numbers, a list of headers, a command, XML, and a multipart body."""
PATH_TOKEN = re.compile(rb"(?<=/)(?=[^/?]*[A-Za-z])(?=(?:[^/?\d]*\d){3})[\w:.~=%+-]{16,}(?=[/?]|\Z)")
"""A segment of a path that is long, and mixes letters with several digits."""
URL_PATH = re.compile(rb"(?:--leakage-url=)?(?:https?://[^/]*)?(/\S*)")
GIVEN_OUT = re.compile(
    rb"""(?:%s)[\w-]{0,40}["']?(?:\s+(?:value|content)=|\s?[=:]\s?)["']?(?:bearer )?([\w+/%%=.~-]{%d,})"""
    % (SENSITIVE.pattern.encode().replace(rb"\bpin", b"pin"), SHORTEST_COOKIE)
)
"""In lower case: a header, a JSON or URL field, or a tag of a page, with a name that holds a credential."""
NO_WORDS = re.compile(rb"\d|[A-Z][A-Z][a-z]")
"""What tells a token from an error code such as `user_not_found`."""
WORD = re.compile(rb'[\w+/%%-]{%d,}+(?!":)' % SHORTEST_COOKIE)
"""A part of a credential, but not a key of the JSON in an opened cookie, which a learned mask must name."""
PIECE_BYTES = 16
"""A long value is sought in pieces, so that it is found where it was cut short too."""

_listening: list["Credentials"] = []


class Credentials:
    """The values that one check's reports must not show."""

    def __init__(self, values: Iterable[bytes] = ()) -> None:
        self._waiting = set(values)
        self._forms: set[bytes] = set()
        self._lengths: dict[bytes, set[int]] = defaultdict(set)
        """Those of the forms that start with some bytes."""

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Take all that is announced during the block, on any thread."""
        _listening.append(self)
        try:
            yield
        finally:
            _listening.remove(self)

    def hide(self, text: bytes) -> bytes:
        """The text with every credential replaced."""
        spans = [found.span(found.lastindex or 0) for found in IN_PLACE.finditer(text)]
        pieces: list[bytes] = []
        done = 0
        for start, end in sorted([*spans, *self._spans(text)]):
            if start > done or not pieces:
                pieces += [text[done:start], HIDDEN]
            done = max(done, end)
        return b"".join([*pieces, text[done:]])

    def __bool__(self) -> bool:
        return bool(self._waiting or self._forms)

    def found_in(self, text: bytes) -> set[bytes]:
        """The pieces of a text that are credentials."""
        return {text[start:end] for start, end in self._spans(text)}

    def _spans(self, text: bytes) -> Iterator[tuple[int, int]]:
        while self._waiting:
            for form in _forms(self._waiting.pop()):
                self._forms.add(form)
                self._lengths[form[:SHORTEST]].add(len(form))
        for start in range(len(text) if self._forms else 0):
            for length in self._lengths.get(text[start : start + SHORTEST], ()):
                form = text[start : (end := start + length)]
                # A password such as "word" must not take a piece out of every longer word.
                inside = form.isalpha() and (text[start - 1 : start].isalpha() or text[end : end + 1].isalpha())
                if form in self._forms and not (inside and length <= SHORTEST_COOKIE):
                    yield start, end


def _forms(value: bytes) -> set[bytes]:
    text = value.decode(errors="replace")
    escapes = quote(value), quote(value, safe=""), quote_plus(value), json.dumps(text)[1:-1], re.escape(text)
    forms = {value, value.strip(b'"'), unquote_to_bytes(value), *map(str.encode, escapes)}
    return {piece for form in [*forms, *WORD.findall(value)] if len(form) >= SHORTEST for piece in _pieces(form)}


def _pieces(form: bytes) -> Iterator[bytes]:
    for start in [*range(0, len(form) - PIECE_BYTES, PIECE_BYTES), max(0, len(form) - PIECE_BYTES)]:
        yield form[start : start + PIECE_BYTES]


@lru_cache(maxsize=1024)
def is_sensitive(name: str | bytes) -> bool:
    """Whether a header, field or variable of this name holds a credential."""
    return bool(SENSITIVE.search(name if isinstance(name, str) else name.decode("latin-1")))


def credentials_in(named: Iterable[tuple[str | bytes, Any]]) -> list[bytes]:
    """Those of some named values that are credentials. Of `Bearer x` and of `a=x; b=y`, the x and y are too."""
    found = []
    for name, value in named:
        if is_sensitive(name):
            found.append(text := as_bytes(value))
            if (name := as_bytes(name).lower()) == b"cookie":
                found += [pair.partition(b"=")[2] for pair in text.split(b";")]
            elif name.endswith(b"authorization"):
                found += text.split()[1:]
    return found


def credentials_in_text(text: bytes) -> list[bytes]:
    """The credentials in a body of any format, as far as their names show them."""
    named = IN_ARGUMENTS if SENSITIVE.search(text.decode("latin-1")) else ()
    return [found[1] for pattern in named for found in pattern.finditer(text)]


def tokens_in_path(target: bytes) -> list[bytes]:
    """The segments of a path that look like tokens, as that of a webhook or of a reset link does."""
    return PATH_TOKEN.findall(target.partition(b"?")[0])


def hidden_in(argument: str) -> str:
    """Something that the user typed, without its credentials. A value that is a placeholder stays."""

    def hide(found: re.Match[bytes]) -> bytes:
        if PLACEHOLDER.fullmatch(found[1].rpartition(b" ")[2]):
            return found[0]
        return found.string[found.start() : found.start(1)] + HIDDEN + found.string[found.end(1) : found.end()]

    text = as_bytes(argument)
    for token in tokens_in_path(address[1]) if (address := URL_PATH.fullmatch(text)) else ():
        text = text.replace(token, HIDDEN)
    for pattern in IN_ARGUMENTS:
        text = pattern.sub(hide, text)
    return os.fsdecode(text)


def announce(values: Iterable[bytes]) -> None:
    """Tell the checks that are running to hide these values."""
    values = list(values)
    for credentials in _listening:
        credentials._waiting.update(values)


def announce_cookies(lines: bytes) -> None:
    """`announce` the values in some Set-Cookie lines."""
    announce(value for value in SET_VALUE.findall(lines) if len(value) >= SHORTEST_COOKIE)


def announce_given_out(text: bytes) -> None:
    """`announce` the tokens in the headers or the body of a response."""
    values = (text[slice(*found.span(1))] for found in GIVEN_OUT.finditer(text.lower()))
    announce(filter(NO_WORDS.search, values))


def announce_in(text: bytes) -> None:
    """`announce` all that looks like a cookie or a credential in some traffic."""
    if SENSITIVE.search(text.decode("latin-1")):
        announce_cookies(text)
        announce(found[found.lastindex or 0] for found in IN_PLACE.finditer(text) if not found[1])
        announce(value for name, value in FIELD.findall(text) if is_sensitive(name))
