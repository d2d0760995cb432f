"""Following redirects as a browser does, since a site often puts its message on the page that it redirects to."""

import time
from collections.abc import Container, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from pytest_leakage.harness.targets.responses import REDIRECTS
from pytest_leakage.harness.targets.service.messages import Arrival, Client, HttpRequest
from pytest_leakage.harness.targets.service.request_template import as_get, cookies_of, with_cookies
from pytest_leakage.harness.values.responses import SET_COOKIE

MOST_REDIRECTS = 10
KEEP_THE_METHOD = (307, 308)


def exchanges(request: HttpRequest, client: Client, origin: httpx.URL, first: Container[int]) -> Iterator[Arrival]:
    """The response to a request and, if its status is among `first`, those that it leads to on the same origin."""
    for followed in range(MOST_REDIRECTS + 1):
        yield (arrival := client.exchange(request))
        leads_on = arrival.complete and arrival.status in (REDIRECTS if followed else first)
        if not (leads_on and (target := _target(request, arrival, origin))):
            return
        request = request._replace(target=target) if arrival.status in KEEP_THE_METHOD else as_get(request, target)
        request = _with_new_cookies(request, arrival)


def _target(request: HttpRequest, arrival: Arrival, origin: httpx.URL) -> bytes:
    """The path and query that a redirect leads to; nothing if it names no place, or one on another origin."""
    places = [value for name, value in arrival.headers if name.lower() == b"location"]
    host = next(value for name, value in request.headers if name.lower() == b"host")
    with suppress(httpx.InvalidURL, ValueError, IndexError):
        here = httpx.URL(f"{origin.scheme}://{host.decode()}{request.target.decode()}")
        there = here.join(places[0].decode())
        if (there.scheme, there.netloc) in ((here.scheme, here.netloc), (origin.scheme, origin.netloc)):
            return there.raw_path
    return b""


def _with_new_cookies(request: HttpRequest, arrival: Arrival) -> HttpRequest:
    """A cookie's path and its Secure flag are not heeded: they bind a browser, and not someone who probes a site."""
    cookies = dict(cookies_of(request))
    for line in (value for name, value in arrival.headers if name.lower() == SET_COOKIE):
        (name, value), *attributes = (map(bytes.strip, pair.partition(b"=")[::2]) for pair in line.split(b";"))
        cookies[name] = value
        if _has_expired({key.lower(): text for key, text in attributes}):
            del cookies[name]
    headers = tuple(header for header in request.headers if header[0].lower() != b"cookie")
    return with_cookies(request._replace(headers=headers), list(cookies.items()))


def _has_expired(attributes: dict[bytes, bytes]) -> bool:
    with suppress(KeyError, ValueError):
        return int(attributes[b"max-age"]) <= 0
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(attributes[b"expires"].decode()).timestamp() <= time.time()
    return False
