"""Reading the parts of an HTTP response: whether its status is normal, its headers, and a few words for a message."""

import re

from pytest_leakage.harness.values.responses import Header, ResponseParts
from pytest_leakage.reports.text.escaping import printable

UNAUTHORIZED = 401
OK_STATUSES = (*range(200, 300), UNAUTHORIZED)
"""What a working endpoint ends with. A wrong address, method, field or token gives one of the others to everyone."""
REDIRECTS = (301, 302, 303, 307, 308)
OK_REDIRECTS = (302, 303)
"""Those that follow a request that was acted on. The others mostly correct an address, and 301 drops the body."""
SHOWN_BYTES = 400
READ_BYTES = 2**14
MARKUP = re.compile(rb"<(style|script)\b.*?(?:</\1>|\Z)|<[/!A-Za-z][^<>]*>", re.I | re.DOTALL)


def is_server_trouble(status: int) -> bool:
    """Whether a server that answers so has failed, or has turned the request away unread."""
    return status >= 500 or status == 429


def header_pairs(lines: bytes) -> list[Header]:
    """The names and values in the lines of `headers` or `cookies`."""
    return [(name, value.strip()) for name, _, value in (line.partition(b":") for line in lines.split(b"\n") if line)]


def described(parts: ResponseParts, *, complete: bool) -> str:
    """The status and the first words of the body, or how the transfer broke."""
    if not complete:
        return f"no whole response: {_first_words(parts.transfer.partition(b': ')[0])}"
    places = [value for name, value in header_pairs(parts.headers) if name.lower() == b"location"]
    moved = "".join(f" to {_first_words(place.partition(b'?')[0])}" for place in places[:1])
    body = parts.body[:READ_BYTES].lstrip()
    words = _first_words(MARKUP.sub(b" ", body) if body.startswith(b"<") else body)
    return f"status {parts.status}{moved}; body: {words or '(empty)'}"


def _first_words(text: bytes) -> str:
    # Whole words only: half of a secret would not be recognised, and so not be redacted.
    text = b" ".join(text.split())
    return printable(text if len(text) <= SHOWN_BYTES else text[:SHOWN_BYTES].rpartition(b" ")[0] + " …".encode())
