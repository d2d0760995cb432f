"""Where a page sends the browser next, by a `Refresh` header or a `<meta http-equiv="refresh">`."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

from pytest_leakage.harness.targets.responses import header_pairs
from pytest_leakage.harness.values.responses import ResponseParts

REFRESH = re.compile(
    r"""\s*(?=[\d.])(\d{0,9})[\d.]*(?![^\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.I | re.DOTALL
)
"""The seconds and the address, as the HTML standard reads them."""
IDLE_SECONDS = 60
"""A longer delay is for a session that has been idle. To follow that would log it out."""


class _Tags(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.refreshes: list[str] = []
        self.base = ""
        with suppress(AssertionError):  # It raises that for a marked section that it does not know.
            self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {key: value or "" for key, value in reversed(attrs)}
        if tag == "meta" and given.get("http-equiv", "").lower() == "refresh":
            self.refreshes.append(given.get("content", ""))
        elif tag == "base" and not (self.base or self.refreshes):
            self.base = given.get("href", "")


def refresh_of(parts: ResponseParts) -> str | None:
    """The address that a response soon refreshes to, which is empty for its own; or None."""
    headers = {name.lower(): value for name, value in header_pairs(parts.headers)}
    is_page = b"html" in headers.get(b"content-type", b"html").lower() and b"http-equiv" in parts.body.lower()
    tags = _Tags(parts.body.decode(errors="replace") if is_page else "")
    header = headers.get(b"refresh", b"").decode(errors="replace")
    for base, content in [("", header), *((tags.base, content) for content in tags.refreshes)]:
        if (found := REFRESH.match(content)) and int(found[1] or 0) < IDLE_SECONDS:
            address = found[found.lastindex or 0].strip()
            with suppress(ValueError):
                return address and urljoin(base, address)
            return address
    return None
