"""An HTTP response as named parts, whichever library it came from."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.values.signed_cookies import opened

RESPONSE = "HTTP response"
"""The name of its record."""
SET_COOKIE = b"set-cookie"
COOKIE_LINE = re.compile(rb"^set-cookie: .*", re.I | re.MULTILINE)
CODED_LENGTH = re.compile(rb"^coded as .* in (\d+) bytes$", re.MULTILINE)
CODING = re.compile(rb"^coded as (.*) in \d+ bytes$", re.MULTILINE)
RELATIVE_LENGTH = b" bytes beside "
"""In that line, before the name of a library, once an echo has been taken out of the length."""
CHUNKS = re.compile(rb"^in chunks of (\d+(?:, \d+)*) and the rest$", re.MULTILINE)
FLUSHED_AFTER = re.compile(rb"^flushed after (\d+(?:, \d+)*) bytes of the body$", re.MULTILINE)
FLUSHED_IN = re.compile(rb"^flushed in (\d+(?:, \d+)*) coded bytes$", re.MULTILINE)
GZIP_NAME = re.compile(rb"^gzip flags .*?, with a name of (\d+) bytes", re.MULTILINE)
EARLIER = re.compile(rb"^after (\d+ .*?)\n\n(.*?)\nend of that response$", re.MULTILINE | re.DOTALL)
"""In `transfer`, the head and the body of a response that came before the last."""
REFRESHED = b"its refresh was followed"
DEAD_END = b"its refresh could not be followed"
REDIRECTED = re.compile(rb"^after 3\d\d |^%s$" % REFRESHED, re.MULTILINE)

Header = tuple[bytes, bytes]


class ResponseParts(NamedTuple):
    """All that a client sees of one response."""

    status: int
    """0 if none came."""
    headers: bytes
    """A line for each, as sent. A Set-Cookie line keeps its place, but not its value."""
    cookies: bytes
    body: bytes
    transfer: bytes
    """The version and the reason phrase, and then a line for anything else about how the response came."""


def parts_of(status: int, headers: Iterable[Header], body: bytes, transfer: Sequence[bytes]) -> ResponseParts:
    """The parts of a response with these headers and this decoded body."""
    lines, cookies = [], []
    for name, value in headers:
        if name.lower() == SET_COOKIE:
            cookies.append(b"%s: %s\n" % (name, opened(value)))
            lines.append(name + b":\n")
        else:
            lines.append(b"%s: %s\n" % (name, value))
    return ResponseParts(status, b"".join(lines), b"".join(cookies), body, b"\n".join(transfer))


def coded_length(coding: bytes, length: int) -> bytes:
    """The line of `transfer` for a body that came compressed. A length of 0 was not counted."""
    return b"coded as %s in %d bytes" % (coding, length)


def gzip_name(name: bytes) -> bytes:
    """The end of the line about gzip's header, if that holds a file name. Its size includes the zero that ends it."""
    return b", with a name of %d bytes: %a" % (len(name) + 1, name.decode("latin-1"))


def earlier(parts: ResponseParts) -> bytes:
    """The lines of `transfer` for a response that came before the last, such as a redirect that was followed."""
    return b"after %s\n\n%s\nend of that response" % (head_of(parts), parts.body)


def refreshed_pages(transfer: bytes) -> list[ResponseParts]:
    """The earlier responses that a browser showed until they refreshed."""
    pages = []
    for head, body in EARLIER.findall(transfer):
        status, _, rest = head.partition(b" ")
        own, refreshed, lines = rest.partition(b"\n" + REFRESHED)
        if refreshed:
            cookies = b"".join(line + b"\n" for line in COOKIE_LINE.findall(lines))
            pages.append(ResponseParts(int(status), COOKIE_LINE.sub(b"", lines), cookies, body, own))
    return pages


def head_of(parts: ResponseParts) -> bytes:
    """All of a response but its body, as lines."""
    return (b"%d %s\n%s%s" % (parts.status, parts.transfer, parts.headers, parts.cookies)).removesuffix(b"\n")


def in_chunks(sizes: Iterable[int]) -> bytes:
    """The line of `transfer` for a body that came in several chunks, given the sizes of all but the last."""
    return b"in chunks of %s and the rest" % _listed(sizes)


def flushed_after(sizes: Iterable[int]) -> bytes:
    """The line of `transfer` for a compressor that was flushed, given how much of the body came before each flush."""
    return b"flushed after %s bytes of the body" % _listed(sizes)


def flushed_in(sizes: Iterable[int]) -> bytes:
    """The line that goes with it, given the compressed size of each of those pieces."""
    return b"flushed in %s coded bytes" % _listed(sizes)


def _listed(sizes: Iterable[int]) -> bytes:
    return b", ".join(b"%d" % size for size in sizes)


def read_response(value: object) -> ResponseParts | None:
    """The parts of a response of requests, httpx, Django or Werkzeug; None for any other value."""
    kind: type = type(value)
    if (reader := _reader(kind)) is None:
        return None
    try:
        return reader(value)
    except Exception as error:
        raise LeakageError(
            f"reading the returned {kind.__name__} raised {type(error).__name__}. Read its body before you return it."
        ) from error


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _encoded(headers: Iterable[tuple[str, str]]) -> list[Header]:
    return [(_bytes(name), _bytes(value)) for name, value in headers]


def _coding(response: Any, length: int) -> list[bytes]:
    coding = response.headers.get("content-encoding")
    return [coded_length(_bytes(coding), length)] if coding else []


def _of_httpx(response: Any) -> ResponseParts:
    body = response.read()
    transfer = [_bytes(f"{response.http_version} {response.reason_phrase}")]
    transfer += _coding(response, response.num_bytes_downloaded) + [earlier(_of_httpx(r)) for r in response.history]
    return parts_of(response.status_code, response.headers.raw, body, transfer)


def _of_requests(response: Any) -> ResponseParts:
    body, raw = response.content or b"", response.raw
    # requests joins headers of one name with commas. urllib3, below it, keeps them apart.
    headers = getattr(raw, "headers", None) or response.headers
    transfer = [b"HTTP/%d.%d " % divmod(getattr(raw, "version", 11), 10) + _bytes(response.reason or "")]
    transfer += _coding(response, raw.tell() if raw else len(body))  # It stays 0 for a body that came in chunks.
    transfer += [earlier(_of_requests(r)) for r in response.history]
    return parts_of(response.status_code, _encoded(headers.items()), body, transfer)


def _of_django(response: Any) -> ResponseParts:
    if not getattr(response, "is_rendered", True):
        response = response.render()
    body = b"".join(response)
    if response.streaming:
        response.streaming_content = [body]  # So that the user's own functions can still read it.
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    transfer = [_bytes(response.reason_phrase)]
    transfer += [_bytes(f"after {status} to {url}") for url, status in getattr(response, "redirect_chain", ())]
    return parts_of(response.status_code, _encoded([*response.items(), *cookies]), body, transfer)


def _of_werkzeug(response: Any) -> ResponseParts:
    response.make_sequence()
    transfer = [_bytes(response.status.partition(" ")[2])]
    transfer += [earlier(_of_werkzeug(r)) for r in getattr(response, "history", ())]
    return parts_of(response.status_code, _encoded(response.headers), response.get_data(), transfer)


READERS: dict[tuple[str, str], Callable[[Any], ResponseParts]] = {
    ("httpx", "Response"): _of_httpx,
    ("httpx2", "Response"): _of_httpx,  # What Starlette's test client gives, if it is installed.
    ("requests", "Response"): _of_requests,
    ("django", "HttpResponseBase"): _of_django,
    ("werkzeug", "Response"): _of_werkzeug,
}
"""By package and class name, so that none of these libraries need be imported."""


@lru_cache(maxsize=1024)
def _reader(kind: type) -> Callable[[Any], ResponseParts] | None:
    names = ((base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__)
    return next((READERS[name] for name in names if name in READERS), None)
