"""Where a page sends the browser next, by a `Refresh` header or a `<meta http-equiv="refresh">`."""

import re
from typing import NamedTuple

from pytest_leakage.harness.targets.responses import header_pairs
from pytest_leakage.harness.targets.service.tags import Tags, based
from pytest_leakage.harness.values.responses import ResponseParts

REFRESH = re.compile(
    r"""\s*(?=[\d.])(\d{0,9})[\d.]*(?![^\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.I | re.DOTALL
)
"""The seconds and the address, as the HTML standard reads them."""
IDLE_SECONDS = 60
"""A longer delay is for a session that has been idle. To follow that would log it out."""


class Refresh(NamedTuple):
    """One that comes soon."""

    address: str
    """It is empty for the page's own."""
    in_noscript: bool
    """Whether only a browser that runs no scripts heeds it."""


class _Refreshes(Tags):
    def __init__(self, text: str) -> None:
        self.refreshes: list[tuple[bool, str, str]] = []
        """Whether each is in a `<noscript>`, the base address before it, and its content."""
        self._in_noscript = False
        super().__init__(text)

    def opened(self, tag: str, given: dict[str, str]) -> None:
        if tag == "meta" and given.get("http-equiv", "").lower() == "refresh":
            self.refreshes.append((self._in_noscript, self.base, given.get("content", "")))
        self._in_noscript |= tag == "noscript"

    def handle_endtag(self, tag: str) -> None:
        self._in_noscript &= tag != "noscript"


def refresh_of(parts: ResponseParts) -> Refresh | None:
    """The first refresh of a response, if any. Those in a `<noscript>` come last."""
    headers = {name.lower(): value for name, value in header_pairs(parts.headers)}
    is_page = b"html" in headers.get(b"content-type", b"html").lower() and b"http-equiv" in parts.body.lower()
    tags = _Refreshes(parts.body.decode(errors="replace") if is_page else "")
    header = headers.get(b"refresh", b"").decode(errors="replace")
    for in_noscript, base, content in [(False, "", header), *sorted(tags.refreshes, key=lambda tag: tag[0])]:
        if (found := REFRESH.match(content)) and int(found[1] or 0) < IDLE_SECONDS:
            return Refresh(based(base, found[found.lastindex or 0].strip()), in_noscript)
    return None
