"""One HTTP request per run."""

import os
import random
import ssl
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import NamedTuple

import httpx

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Habits, Inputs, Mode, Session, Target, Traits
from pytest_leakage.harness.targets.credentials import announce, announce_cookies
from pytest_leakage.harness.targets.process.program import MAX_OUTPUT_BYTES, TIMEOUT_SECONDS, require_limits
from pytest_leakage.harness.targets.process.templates import Template, mentions
from pytest_leakage.harness.targets.responses import OK_STATUSES, is_server_trouble
from pytest_leakage.harness.targets.run import HTTP, PAUSES, Run
from pytest_leakage.harness.targets.service.apps import Asgi, Wsgi, is_asgi
from pytest_leakage.harness.targets.service.connection import Connection
from pytest_leakage.harness.targets.service.endpoint import Endpoint
from pytest_leakage.harness.targets.service.forms import after_form
from pytest_leakage.harness.targets.service.messages import Client, HttpRequest
from pytest_leakage.harness.targets.service.request_template import Fields, RequestTemplate, fill_target, split_url
from pytest_leakage.harness.targets.service.traffic import TICK_NANOSECONDS
from pytest_leakage.harness.values.responses import earlier
from pytest_leakage.reports.results.leakage import Subject

APP_ORIGIN = httpx.URL("http://localhost")
HOPELESS_RUNS = 16
"""A server that fails so many runs from the start is asked no more."""
REDIRECTS = (301, 302, 303, 307, 308)
NOT_FOLLOWED = (
    "Redirects were not followed, so a message on the page that they lead to was not seen. To check that too, use a "
    "function that follows them and returns the response."
)


class Visit(NamedTuple):
    """The requests of one run."""

    request: HttpRequest
    form: str
    """The URL of the page to fetch first, or nothing."""
    credentials: tuple[bytes, ...]


class Http(Target):
    """One HTTP request for each run. Its status, headers, cookies and body are observed, and how it was transferred.

    `{secret}` and `{public}` are replaced in the path and in every value, and escaped to suit. Any value, or a whole
    argument, may be a function of the secret. Each run starts with no cookies but those given, redirects are not
    followed, and time runs from the request to the last byte of the response.

    Args:
        method: such as "GET" or "POST".
        url: where to send it. With `app`, a path will do.
        params: fields for the query.
        data: fields for a form, as a dict or as text such as "user={secret}&password=guess".
        json: a document to send as JSON.
        content: any other body.
        headers: headers to add or replace.
        cookies: cookies to send.
        form: a page to fetch before each run, untimed, for its cookies and hidden fields. True means `url` itself.
        app: a WSGI or ASGI application to call in this process, in place of a server.
        ok_statuses: further statuses that are normal, besides 2xx, 302, 303 and 401. Others show a broken set-up.
        timeout: seconds until a run is given up, and observed as timed out.
        max_output: the most bytes that a response may have.
        verify: for https, the file of a certificate authority, an `ssl.SSLContext`, or False to trust any.
        allow_remote: whether the host may be another than loopback.
        rate: the most requests a second. By default 5 for a remote host, and no limit for loopback.

    >>> def app(environ, start_response):
    ...     start_response("200 OK" if environ["PATH_INFO"] == "/users/ann" else "404 Not Found", [])
    ...     return []
    >>> measure_leakage(Http("GET", "/users/{secret}", app=app), ["ann", "nobody"], bound=0.1).verdict.value
    'fail'
    """

    def __init__(
        self,
        method: str,
        url: str,
        *,
        params: Fields = None,
        data: Fields = None,
        json: object = None,
        content: Template | None = None,
        headers: Fields = None,
        cookies: Fields = None,
        form: str | bool | None = None,
        app: Callable[..., object] | None = None,
        ok_statuses: int | Iterable[int] = (),
        timeout: float = TIMEOUT_SECONDS,
        max_output: int = MAX_OUTPUT_BYTES,
        verify: ssl.SSLContext | str | os.PathLike[str] | bool = True,
        allow_remote: bool = False,
        rate: float | None = None,
    ) -> None:
        require_limits(timeout, max_output)
        if not isinstance(method, str) or not method.replace("-", "").isalpha():
            raise LeakageError('the first argument of Http is the method, such as "GET", and the second is the URL.')
        origin, target = split_url(url)
        if app is None and origin is None:
            raise LeakageError('the URL names no server. Write f"{service.url}/path", or pass app=.')
        if app is not None and not callable(app):
            raise LeakageError(f"app= takes a WSGI or ASGI application, not a {type(app).__name__}.")
        self.origin = origin = origin or APP_ORIGIN
        self.app, self.timeout, self.max_output, self.verify = app, timeout, max_output, verify
        port = origin.port or (443 if origin.scheme == "https" else 80)
        host = origin.raw_host.decode()
        self.endpoint = Endpoint(host, port, allow_remote=allow_remote, rate=rate) if app is None else None
        self._template = RequestTemplate(
            method.upper(), origin, target, json, content, params=params, data=data, headers=headers, cookies=cookies
        )
        if isinstance(form, str) and not form.lower().startswith(("/", "http://", "https://")):
            raise LeakageError("form= takes the URL of a page, its path from /, or true for the request's own URL.")
        form_origin, self._form = split_url(url if form is True else form) if form else (None, "")
        if form_origin and (form_origin.scheme, form_origin.netloc) != (origin.scheme, origin.netloc):
            raise LeakageError("the page in form= must be on the same server as the URL. Give its path alone.")
        self.form_gets_secret = mentions(self._form, "secret") or self._template.has_secret_in_headers
        self._ok_statuses = _statuses(ok_statuses)

    @property
    def traits(self) -> Traits:
        restartable = bool(self.endpoint and self.endpoint.restartable)
        sides = (PAUSES,) if self.endpoint else ()
        return Traits(channels=HTTP, side_channels=sides, ok_exits=self._ok_statuses, restartable=restartable)

    def require_secret(self) -> None:
        if not self._template.mentions("secret"):
            raise LeakageError(
                "the secret never reaches the server. Put {secret} in the path, params=, data=, json=, headers= or "
                "cookies=. In an f-string, write {{secret}}."
            )

    def set_up(self) -> None:
        if self.endpoint:
            self.endpoint.set_up()

    def require_copyable(self) -> None:
        if self.endpoint is None:
            raise LeakageError("copies of an application would toss the same coins. Use workers= with app=.")
        self.endpoint.require_copyable()

    def habits(self, requests: Sequence[Visit]) -> Habits:
        return self.endpoint.habits() if self.endpoint else Habits()

    def varies(self) -> bool:
        return self._template.varies

    def takes_public(self) -> bool:
        return self._template.mentions("public")

    def subject(self) -> Subject:
        # Neither the query nor the user and password of the URL: they may be credentials.
        where = self.endpoint.name if self.endpoint else "the application"
        return Subject("http", f"{self._template.method} {self._template.target.partition('?')[0]} on {where}")

    def prepare(self, inputs: Inputs) -> Visit:
        request, credentials = self._template.fill(inputs)
        form = self._form and f"{self.origin.scheme}://{self.origin.netloc.decode()}"
        return Visit(request, form and form + fill_target(self._form, inputs).decode(), tuple(credentials))

    def open(self, mode: Mode) -> Session:
        return _Visits(self, mode)


class _Visits(Session):
    """One client for each worker."""

    def __init__(self, http: Http, mode: Mode) -> None:
        super().__init__()
        self._max_bytes, self._endpoint = http.max_output, http.endpoint
        self._phases = random.Random() if PAUSES in mode.watched else None
        self._observes_form = http.form_gets_secret
        self._failures_left: float = HOPELESS_RUNS
        self._clients: list[Client]
        with ExitStack() as stack:
            if self._endpoint is None:
                app = (Asgi if is_asgi(http.app) else Wsgi)(http.app, http.origin, http.timeout, http.max_output)
                self._clients = [stack.enter_context(closing(app))] * mode.workers
            else:
                endpoint = self._endpoint = stack.enter_context(self._endpoint.used(fresh=mode.fresh))
                tls = _tls_context(http.verify) if http.origin.scheme == "https" else None
                limits = http.timeout, http.max_output
                connections = (Connection(endpoint, tls, *limits, self.notes) for _ in range(mode.workers))
                self._clients = [stack.enter_context(closing(one)) for one in connections]
            self._threads = stack.enter_context(ThreadPoolExecutor(mode.workers))
            self._stack = stack.pop_all()

    def run(self, requests: Sequence[Visit]) -> Iterator[Run]:
        workers = len(self._clients)
        timed: Iterable[tuple[Run, int]] = self._visits(self._clients[0], requests)
        if workers > 1:
            shares = [self._visits(client, requests[at::workers]) for at, client in enumerate(self._clients)]
            done: list[list[tuple[Run, int]]] = list(self._threads.map(list, shares))
            timed = (done[at % workers][at // workers] for at in range(len(requests)))
        for run, nanoseconds in timed:
            self.nanoseconds.append(nanoseconds)
            yield run

    def _visits(self, client: Client, visits: Sequence[Visit]) -> Iterator[tuple[Run, int]]:
        for request, form, credentials in visits:
            if credentials:
                announce(credentials)
            request, page = after_form(request, form, client, self._max_bytes) if form else (request, None)
            arrival = client.exchange(request)
            if page and self._observes_form:
                arrival.transfer.append(earlier(page))
            if arrival.status in REDIRECTS and NOT_FOLLOWED not in self.notes:
                self.notes.append(NOT_FOLLOWED)
            parts = arrival.parts(self._max_bytes)
            if parts.cookies:
                announce_cookies(parts.cookies)
            run = Run.of_response(parts, complete=arrival.complete, timed_out=arrival.timed_out)
            if self._phases and (
                ticks := (arrival.pause + self._phases.randrange(TICK_NANOSECONDS)) // TICK_NANOSECONDS
            ):
                run = run.plus({PAUSES: ticks})
            if arrival.complete and not is_server_trouble(arrival.status):
                self._failures_left = float("inf")
            elif (left := self._failures_left - 1) > 0:
                self._failures_left = left
            else:
                raise client.error(f"the server failed each of the first {HOPELESS_RUNS} runs ({run.summary()}).")
            yield run, arrival.nanoseconds
        # A server that serves one connection at a time must be free for whatever comes between batches.
        client.rest()

    def finish(self) -> None:
        if self._endpoint:
            self._endpoint.require_alive()

    def close(self) -> None:
        self._stack.close()


def _statuses(given: int | Iterable[int]) -> tuple[int, ...]:
    statuses = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(status, int) and 100 <= status < 500 and status != 429 for status in statuses):
        raise LeakageError(
            f"ok_statuses takes statuses below 500 other than 429, not {given!r}. A server that fails or turns "
            "requests away says nothing of how it answers them."
        )
    return tuple(sorted({*OK_STATUSES, *map(int, statuses)}))


def _tls_context(verify: ssl.SSLContext | str | os.PathLike[str] | bool) -> ssl.SSLContext:
    if isinstance(verify, ssl.SSLContext | bool):
        return httpx.create_ssl_context(verify=verify) if isinstance(verify, bool) else verify
    try:
        return ssl.create_default_context(cafile=verify)
    except OSError as error:
        raise LeakageError(f"cannot read the certificates in {verify}: {error}.") from None
