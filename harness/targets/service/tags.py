"""Reading the tags of a page as a browser does, where Python's parser does otherwise."""

from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin


def based(base: str, address: str) -> str:
    """An address of a page that has this `<base>`. An empty one still means the page itself."""
    with suppress(ValueError):
        return address and urljoin(base, address)
    return address


class Tags(HTMLParser):
    """A subclass takes each opening tag in `opened`."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.base = ""
        """What the page's `<base>` says, so far."""
        self.feed(text)

    def opened(self, tag: str, given: dict[str, str]) -> None:
        """Take a tag and its attributes."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {key: value or "" for key, value in reversed(attrs)}  # Of two with one name, the first counts.
        if tag == "base":
            self.base = self.base or given.get("href", "")
        self.opened(tag, given)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """To a browser `<![...]>` is a comment, while Python raises an error for most."""
        return self.parse_bogus_comment(i)
