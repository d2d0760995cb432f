"""Following redirects as a browser does, since a site often puts its message on the page that it redirects to."""

import time
from collections.abc import Container, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import httpx

from pytest_leakage.harness.targets.responses import REDIRECTS
from pytest_leakage.harness.targets.service.messages import Arrival, Client, HttpRequest
from pytest_leakage.harness.targets.service.refresh import refresh_of
from pytest_leakage.harness.targets.service.request_template import as_get, cookies_of, with_cookies
from pytest_leakage.harness.values.responses import REFRESHED, SET_COOKIE, ResponseParts

MOST_REDIRECTS = 10
KEEP_THE_METHOD = (307, 308)


class Step(NamedTuple):
    """One response on the way."""

    arrival: Arrival
    parts: ResponseParts
    stops_short: bool = False
    """Whether it leads to a page that was not fetched."""


class Route(NamedTuple):
    """Which redirects and refreshes are followed."""

    origin: httpx.URL
    first: Container[int]
    """The redirects that are followed in a first response. With none, no refresh is followed either."""
    normal: Container[int]
    """The statuses of a page whose refresh counts. That of an error page would hide the error."""
    max_bytes: int

    def steps(self, request: HttpRequest, client: Client) -> Iterator[Step]:
        """The response to a request, and those that it leads to on the same origin."""
        refreshed: set[bytes] = set()
        for followed in range(MOST_REDIRECTS + 1):
            arrival = client.exchange(request)
            parts, status = arrival.parts(self.max_bytes), arrival.status
            if status in REDIRECTS:
                places = [place.decode(errors="replace") for place in arrival.header(b"location")]
                target = self._target(request, places[0]) if places and (followed or status in self.first) else b""
            elif status in self.normal and (place := refresh_of(parts)) is not None:
                target = self._target(request, place) if self.first else b""
            else:
                yield Step(arrival, parts)
                return
            if not (arrival.complete and target and followed < MOST_REDIRECTS):
                yield Step(arrival, parts, stops_short=True)
                return
            onward = request._replace(target=target) if status in KEEP_THE_METHOD else as_get(request, target)
            if status not in REDIRECTS:
                if target in refreshed:
                    yield Step(arrival, parts)
                    return
                refreshed.add(target)
                if (onward.method, target) != request[:2]:  # A page that reloads itself sends nobody away.
                    parts = parts._replace(transfer=b"%s\n%s" % (parts.transfer, REFRESHED))
            yield Step(arrival, parts)
            request = _with_new_cookies(onward, arrival)

    def _target(self, request: HttpRequest, place: str) -> bytes:
        """The path and query of a place; nothing if it is on another origin."""
        host, origin = next(value for name, value in request.headers if name.lower() == b"host"), self.origin
        with suppress(httpx.InvalidURL, ValueError):
            here = httpx.URL(f"{origin.scheme}://{host.decode()}{request.target.decode()}")
            there = here.join(place)
            if (there.scheme, there.netloc) in ((here.scheme, here.netloc), (origin.scheme, origin.netloc)):
                return there.raw_path
        return b""


def _with_new_cookies(request: HttpRequest, arrival: Arrival) -> HttpRequest:
    """A cookie's path and its Secure flag are not heeded: they bind a browser, and not someone who probes a site."""
    cookies = dict(cookies_of(request))
    for line in arrival.header(SET_COOKIE):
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
