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
from pytest_leakage.harness.targets.base import CodeSigns, Inputs, Mode, Session, Target, Traits
from pytest_leakage.harness.targets.credentials import announce, announce_cookies, hidden_in
from pytest_leakage.harness.targets.process.program import MAX_OUTPUT_BYTES, TIMEOUT_SECONDS, require_limits
from pytest_leakage.harness.targets.process.templates import Template
from pytest_leakage.harness.targets.responses import OK_REDIRECTS, OK_STATUSES, REDIRECTS, is_server_trouble
from pytest_leakage.harness.targets.run import HTTP, PAUSES, TICK_NANOSECONDS, TRANSFER, Run
from pytest_leakage.harness.targets.service.apps import Asgi, Wsgi, is_asgi
from pytest_leakage.harness.targets.service.connection import Connection
from pytest_leakage.harness.targets.service.endpoint import Endpoint
from pytest_leakage.harness.targets.service.forms import after_form
from pytest_leakage.harness.targets.service.messages import Arrival, Client, HttpRequest
from pytest_leakage.harness.targets.service.redirects import Route
from pytest_leakage.harness.targets.service.request_template import Fields, RequestTemplate, fill_target, split_url
from pytest_leakage.harness.values.responses import ResponseParts, earlier
from pytest_leakage.reports.results.leakage import Subject

APP_ORIGIN = httpx.URL("http://localhost")
HOPELESS_RUNS = 16
"""A server that fails so many runs from the start is asked no more."""
NOT_FOLLOWED = "A redirect was not followed, so a message on the page that it leads to was not seen."


class Visit(NamedTuple):
    """The requests of one run."""

    request: HttpRequest
    form: str
    """The URL of the page to fetch first, or nothing."""
    credentials: tuple[bytes, ...]


class Http(Target):
    """One HTTP request for each run, as a client would send it. It speaks HTTP/1.1, and never uses a proxy.

    `{secret}` and `{public}` are replaced in the path and in every value, and escaped to suit. In an f-string, write
    `{{secret}}`. Any value, or a whole argument, may be a function of the secret. Each run starts with no cookies but
    those given.

    Five channels are observed by default, and `observe=` takes any of their names:

    - `status` is the number.
    - `headers` has a line for each, in the order and letter case in which it was sent.
    - `cookies` has the `Set-Cookie` lines, which keep only their place in `headers`. A signed cookie of Flask,
      Starlette or Django is opened, as `signed:JSON:TIME:SIGNATURE`.
    - `body` is decompressed. It counts as stdout, so `Length`, `JsonField`, `Number` and `Mask(pattern)` look at it.
    - `transfer` has all else: the version and reason phrase, the compressed length, gzip's header and flushes, chunks,
      trailers, odd white space, and a connection that is closed or reset. It also holds, whole, each response that came
      before the last: the page of `form`, interim responses and redirects.

    Time runs from the request to the last byte of its own response, and leaves out connecting. The time from the first
    byte of that response to the end of the last redirect is watched as `pauses`. `expect=` and observer functions get
    the last response, with `status`, `headers`, `cookies`, `body`, `text` and `json()`.

    Args:
        method: The method, such as "GET" or "POST".
        url: Where to send the request. With `app`, a path will do.
        params: Fields for the query, as a dict or as text such as `"user={secret}&page=1"`.
        data: Fields for a form, given in the same way.
        json: A document to send as JSON. A text that is just one placeholder becomes the secret itself, so a number
            stays a number.
        content: Any other body.
        headers: Headers to add or replace. It accepts gzip, deflate, Brotli and zstd, unless they say otherwise.
        cookies: Cookies to send.
        form: A page to fetch before each run, untimed. True means `url` itself. The request then carries the page's
            cookies, and the page as its `Referer`. Of the form that fits `data` best, it carries the other fields as
            they stand, the first button and the query of its action. A token in `<meta name="csrf-token">`, or in a
            cookie named `csrftoken` or `XSRF-TOKEN`, is copied to the usual header. With `data`, it asks for HTML as a
            browser does. It is an error if `data` or the URL does not fit the form.
        follow_redirects: Whether to follow a 302, a 303 or a refresh, and up to ten redirects in all, with the cookies
            that they set. A refresh is followed at once, unless its delay is a minute or more. What one in a
            `<noscript>` leads to goes to `transfer` alone. Nothing is followed to another scheme, host or port. By
            default they are followed, but it is an error if `observe=` leaves out `transfer` and so would see only the
            last response.
        app: A WSGI or ASGI application to call in this process, in place of a server. An exception counts as status
            500. An ASGI application goes through its lifespan on an event loop of its own, and its background tasks are
            awaited but not timed. A WSGI application has no time-out.
        ok_statuses: Further statuses that are normal, besides 2xx and 401. A redirect that is named here is followed
            too. 5xx and 429 cannot be named, and a server that gives only those for 16 runs is asked no more.
        timeout: The seconds until a request is given up, and observed as timed out.
        max_output: The most bytes that a response may have.
        verify: For https, the file of a certificate authority, an `ssl.SSLContext`, or False to trust any.
        allow_remote: Whether the host may be another than loopback. That is decided from its name, with no look-up.
        rate: The most requests a second. By default that is 5 for a remote host, and there is no limit for loopback.

    Examples:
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
        follow_redirects: bool | None = None,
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
        fields = {"params": params, "data": data, "headers": headers, "cookies": cookies}
        self._template = RequestTemplate(
            method.upper(), origin, target, json, content, from_a_page=bool(form), **fields
        )
        if isinstance(form, str) and not form.lower().startswith(("/", "http://", "https://")):
            raise LeakageError("form= takes the URL of a page, its path from /, or true for the request's own URL.")
        form_origin, self._form = split_url(url if form is True else form) if form else (None, "")
        if form_origin and (form_origin.scheme, form_origin.netloc) != (origin.scheme, origin.netloc):
            raise LeakageError("the page in form= must be on the same server as the URL. Give its path alone.")
        self.follow_redirects, self._ok_statuses = follow_redirects, _statuses(ok_statuses)
        redirects = tuple(sorted({*OK_REDIRECTS, *self._ok_statuses}.intersection(REDIRECTS)))
        self.followed = () if follow_redirects is False else redirects
        """The statuses of a first response that are followed."""
        self._ok_statuses += OK_REDIRECTS if follow_redirects is False else ()

    @property
    def traits(self) -> Traits:
        restartable = bool(self.endpoint and self.endpoint.restartable)
        sides = (PAUSES,) if self.endpoint or self.followed else ()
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

    def code_signs(self, requests: Sequence[Visit]) -> CodeSigns:
        return self.endpoint.code_signs() if self.endpoint else CodeSigns()

    def varies(self) -> bool:
        return self._template.varies

    def takes_public(self) -> bool:
        return self._template.mentions("public")

    def subject(self) -> Subject:
        # Neither the query nor the user and password of the URL: they may be credentials.
        where = self.endpoint.name if self.endpoint else "the application"
        path = hidden_in(self._template.target.partition("?")[0])
        return Subject("http", f"{self._template.method} {path} on {where}")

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
        self._route = Route(http.origin, http.followed, http.traits.ok_exits, http.max_output)
        self._may_follow = http.follow_redirects or TRANSFER in mode.observed or not mode.observed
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
        for visit in visits:
            run, first, arrival = self._visit(client, visit)
            if arrival.complete and not is_server_trouble(arrival.status):
                self._failures_left = float("inf")
            elif (left := self._failures_left - 1) > 0:
                self._failures_left = left
            else:
                raise client.error(f"the server failed each of the first {HOPELESS_RUNS} runs ({run.summary()}).")
            yield run, first.nanoseconds
        # A server that serves one connection at a time must be free for whatever comes between batches.
        client.rest()

    def _visit(self, client: Client, visit: Visit) -> tuple[Run, Arrival, Arrival]:
        """One run, the response to its own request, and the last response."""
        request, form, credentials = visit
        if credentials:
            announce(credentials)
        before: list[ResponseParts] = []
        if form:
            request, page = after_form(request, form, client, self._max_bytes)
            before.append(page)
        steps = list(self._route.steps(request, client))
        arrivals = [step.arrival for step in steps]
        final = [step for step in steps if not step.aside][-1]
        first, last, parts = arrivals[0], final.arrival, final.parts
        if last is not first and not self._may_follow:
            raise LeakageError(
                "the server redirects, and observe= would see only one of its responses. Pass follow_redirects=False "
                'to observe the first or follow_redirects=True for the last, or add "transfer" to observe= for all.'
            )
        if steps[-1].stops_short and NOT_FOLLOWED not in self.notes:
            self.notes.append(NOT_FOLLOWED)
        before += [step.parts for step in steps if step is not final]
        parts = parts._replace(transfer=b"\n".join([parts.transfer, *map(earlier, before)]))
        if cookies := b"".join(one.cookies for one in (*before, parts)):
            announce_cookies(cookies)
        run = Run.of_response(parts, complete=last.complete, timed_out=last.timed_out)
        pause = first.pause + sum(arrival.nanoseconds for arrival in arrivals[1:])
        if self._phases and (ticks := (pause + self._phases.randrange(TICK_NANOSECONDS)) // TICK_NANOSECONDS):
            run = run.plus({PAUSES: ticks})
        return run, first, last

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
