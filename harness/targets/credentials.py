"""Cookies and credentials, which a check must send and observe, but which no report may show."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote, quote_plus, unquote_to_bytes

HIDDEN = b"<hidden>"
SHORTEST = 4
SHORTEST_COOKIE = 8
"""Shorter values, such as "true", occur in any text. They are hidden only where they stand as a cookie."""
SENSITIVE = re.compile(r"pass|pwd|secret|token|auth|key|session|cookie|csrf|xsrf|sig|credential|otp|\bpin\b", re.I)
"""Found in the name of a header, field or variable that holds a credential."""
LINE = rb"(?:(?!\\[rn])[^\r\n])"
"""One character of a line, in a text whose line breaks may be escaped."""
IN_PLACE = re.compile(
    rb"set-cookie: (?:(?![=;])%s)*=((?:(?!;)%s)+)|(?<!set-)(?:cookie|authorization): (%s+)|://([^/@\s]+)@"
    % (LINE, LINE, LINE),
    re.I,
)
"""A credential that is known by where it stands."""

_listening: list["Credentials"] = []


class Credentials:
    """The values that one check's reports must not show."""

    def __init__(self, values: Iterable[bytes] = ()) -> None:
        self._waiting = set(values)
        self._by_start: dict[bytes, set[bytes]] = defaultdict(set)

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
        pieces, done = [], 0
        for start, end in sorted([*spans, *self._spans(text)]):
            if start >= done:
                pieces += [text[done:start], HIDDEN]
            done = max(done, end)
        return b"".join([*pieces, text[done:]])

    def _spans(self, text: bytes) -> Iterator[tuple[int, int]]:
        while self._waiting:
            for form in _forms(self._waiting.pop()):
                self._by_start[form[:SHORTEST]].add(form)
        for start in range(len(text) if self._by_start else 0):
            for form in self._by_start.get(text[start : start + SHORTEST], ()):
                end = start + len(form)
                # A password such as "word" must not take a piece out of every longer word.
                inside = form.isalpha() and (text[start - 1 : start].isalpha() or text[end : end + 1].isalpha())
                if text.startswith(form, start) and not (inside and len(form) <= SHORTEST_COOKIE):
                    yield start, end


def _forms(value: bytes) -> set[bytes]:
    text = value.decode(errors="replace")
    escapes = quote(value), quote(value, safe=""), quote_plus(value), json.dumps(text)[1:-1], re.escape(text)
    forms = {value, value.strip(b'"'), unquote_to_bytes(value), *map(str.encode, escapes)}
    return {form for form in forms if len(form) >= SHORTEST}


def announce(values: Iterable[bytes]) -> None:
    """Tell the checks that are running to hide these values."""
    values = list(values)
    for credentials in _listening:
        credentials._waiting.update(values)


def announce_cookies(lines: bytes) -> None:
    """`announce` the values in some Set-Cookie lines."""
    values = (found[1] or b"" for found in IN_PLACE.finditer(lines))
    announce(value for value in values if len(value) >= SHORTEST_COOKIE)
