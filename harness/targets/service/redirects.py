"""Following redirects as a browser does, since a site often puts its message on the page that it redirects to."""

import time
from collections.abc import Container, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple, Self

import httpx

from pytest_leakage.harness.targets.responses import REDIRECTS
from pytest_leakage.harness.targets.service.messages import Arrival, Client, HttpRequest
from pytest_leakage.harness.targets.service.refresh import refresh_of
from pytest_leakage.harness.targets.service.request_template import as_get, cookies_of, with_cookies
from pytest_leakage.harness.values.responses import DEAD_END, REFRESHED, SET_COOKIE, ResponseParts

MOST_REDIRECTS = 10
KEEP_THE_METHOD = (307, 308)


class Step(NamedTuple):
    """One response on the way."""

    arrival: Arrival
    parts: ResponseParts
    aside: bool
    """Whether a refresh in a `<noscript>` led here. A script may do the same, but most browsers stay where they are."""
    stops_short: bool = False
    """Whether it leads to a page that was not fetched."""

    def noting(self, line: bytes) -> Self:
        """The same, with one more line in `transfer`."""
        return self._replace(parts=self.parts._replace(transfer=b"%s\n%s" % (self.parts.transfer, line)))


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
        aside = False
        for followed in range(MOST_REDIRECTS + 1):
            arrival = client.exchange(request)
            step, status = Step(arrival, arrival.parts(self.max_bytes), aside), arrival.status
            refresh = None
            if status in REDIRECTS:
                places = [place.decode(errors="replace") for place in arrival.header(b"location")]
                target = self._target(request, places[0]) if places and (followed or status in self.first) else b""
            elif status in self.normal and (refresh := refresh_of(step.parts)):
                target = self._target(request, refresh.address) if self.first else b""
                aside |= refresh.in_noscript
            else:
                yield step
                return
            if not (arrival.complete and target and followed < MOST_REDIRECTS):
                # A redirect that ends nowhere shows that by its status, which a page that refreshes does not.
                yield (step.noting(DEAD_END) if refresh and self.first and not aside else step)._replace(
                    stops_short=True
                )
                return
            onward = request._replace(target=target) if status in KEEP_THE_METHOD else as_get(request, target)
            if refresh:
                if target in refreshed:
                    yield step
                    return
                refreshed.add(target)
                if not aside and (onward.method, target) != request[:2]:  # A page that reloads sends nobody away.
                    step = step.noting(REFRESHED)
            yield step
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
