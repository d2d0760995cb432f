"""Putting a secret into a request. It is escaped for the place where it goes, so it arrives as given."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, unquote_to_bytes, urlencode

import httpx

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs
from pytest_leakage.harness.targets.credentials import credentials_in, credentials_in_text, tokens_in_path
from pytest_leakage.harness.targets.process.templates import PLACEHOLDER, as_bytes, called, fill, looked_up, mentions
from pytest_leakage.harness.targets.service.codings import ACCEPTED
from pytest_leakage.harness.targets.service.messages import HttpRequest
from pytest_leakage.harness.values.responses import Header

Fields = Mapping[str, Any] | list[tuple[str, Any]] | str | Callable[..., Any] | None
"""Names with values that may hold placeholders; the same as `a=1&b=2`; or a function that gives either."""

URL = re.compile(r"(https?://[^/?#]*)?([^#]*).*", re.I | re.DOTALL)
URL_SAFE = "/?%:@!$&'()*+,;=[]"
FORM_TYPE = b"application/x-www-form-urlencoded"
BODY_TYPES = {"data": FORM_TYPE, "json": b"application/json"}
ACCEPT_PAGES = b"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
"""What a browser asks for when it sends a form. A server may give its message to such a request alone."""
DEFAULT_HEADERS = ((b"Accept-Encoding", ACCEPTED), (b"User-Agent", b"pytest-leakage"))
HEADER_VALUE = re.compile(rb"(?:[^\0\s]+(?:[ \t]+[^\0\s]+)*)?")


def split_url(url: object) -> tuple[httpx.URL | None, str]:
    """The scheme, host and port, if it has them; and the path and query. A fragment is never sent."""
    origin, target = URL.findall(str(url))[0]
    if "{" in origin:
        raise LeakageError(
            "the host must be fixed. Put placeholders in the path, and an f before a string that needs it."
        )
    if not origin and not target.startswith("/"):
        raise LeakageError("a URL starts with http:// or https://, or with / if it is for app=.")
    try:
        parsed = httpx.URL(origin) if origin else None
    except (httpx.InvalidURL, ValueError):
        parsed = httpx.URL()
    if parsed is not None and not parsed.host:
        raise LeakageError("cannot read the host and port of the URL. Write it as in http://127.0.0.1:8000/login.")
    return parsed, target if target.startswith("/") else f"/{target}"


def fill_target(target: str, inputs: Inputs) -> bytes:
    """A path and query, with what is filled in escaped whole."""
    if "{" not in target:
        return quote(target, URL_SAFE).encode()
    pieces = re.split(r"(\{(?:secret|public)[^{}]*\})", target)
    escaped = (quote(fill(piece, inputs), "") if at % 2 else quote(piece, URL_SAFE) for at, piece in enumerate(pieces))
    return "".join(escaped).encode()


class RequestTemplate:
    """The arguments of `Http` that say what to send. `fields` holds its params, data, headers and cookies."""

    def __init__(
        self,
        method: str,
        origin: httpx.URL,
        target: str,
        document: Any,
        content: Any,
        *,
        from_a_page: bool,
        **fields: Fields,
    ) -> None:
        bodies = {"data": fields["data"], "json": document, "content": content}
        given = [name for name, body in bodies.items() if body is not None]
        if len(given) > 1:
            raise LeakageError(f"a request has one body, so give either {given[0]}= or {given[1]}=.")
        if method in ("GET", "HEAD") and given == ["data"]:
            raise LeakageError(f"servers do not read data= with {method}. Use POST, or params= for a query.")
        self.method, self.target = method, target
        self._body, self._document, self._content = "".join(given), _document(document), content
        self._fields = {name: one if callable(one) else _pairs(one, name) for name, one in fields.items() if one}
        leaves = _leaves("", [target, content, self._document, *self._fields.values()])
        self._templates = [leaf for _, leaf in leaves if isinstance(leaf, str | bytes) or callable(leaf)]
        if self.mentions("secret_file"):
            raise LeakageError("{secret_file} works for a Command only. Use {secret} here.")
        self.varies = any(map(callable, self._templates))
        accept = ACCEPT_PAGES if from_a_page and self._body == "data" else b"*/*"
        self._usual = [(b"Host", origin.netloc), (b"Accept", accept), *DEFAULT_HEADERS]
        self._usual += [(b"Content-Type", BODY_TYPES[self._body])] if self._body in BODY_TYPES else []
        self._path_tokens = tokens_in_path(as_bytes(target))
        self._login: list[bytes] = []
        if login := unquote_to_bytes(origin.userinfo):
            self._login = [base64.b64encode(login + b":" * (b":" not in login)), login.partition(b":")[2] or login]
            self._usual.append((b"Authorization", b"Basic " + self._login[0]))

    def mentions(self, name: str) -> bool:
        """Whether the input of this name may reach the server."""
        return any(mentions(template, name) for template in self._templates)

    def fill(self, inputs: Inputs) -> tuple[HttpRequest, list[bytes]]:
        """The request for these inputs, and the credentials in it."""
        filled = {name: _filled(given, name, inputs) for name, given in self._fields.items()}
        params, data, headers, cookies = (filled.get(name, []) for name in ("params", "data", "headers", "cookies"))
        if not all(HEADER_VALUE.fullmatch(value) for _, value in [*headers, *((b"", b"%s=%s" % c) for c in cookies)]):
            raise LeakageError(
                "a header or cookie cannot hold a line break or a NUL, or start or end with a space. Encode the secret "
                "with a function, such as lambda secret: secret.hex()."
            )
        target = fill_target(self.target, inputs)
        named: list[tuple[Any, Any]] = [*params, *data, *headers]
        named += parse_qsl(target.partition(b"?")[2].decode()) if b"?" in target else []
        if params:
            target += (b"&" if b"?" in target else b"?") + urlencode(params).encode()
        if self._body == "json":
            document = _filled_json(self._document, inputs)
            body = _as_json(document)
            named += [(name, leaf) for name, leaf in _leaves("", document) if isinstance(leaf, str | int)]
        else:
            body = fill(self._content, inputs) if self._body == "content" else urlencode(data).encode()
        given = {name.lower() for name, _ in headers}
        usual = [header for header in self._usual if header[0].lower() not in given] if given else self._usual
        request = with_cookies(HttpRequest(self.method.encode(), target, (*usual, *headers), b""), cookies)
        credentials = [*self._login, *self._path_tokens, *(value for _, value in cookies), *credentials_in(named)]
        return with_body(request, body), credentials + (credentials_in_text(body) if self._body == "content" else [])


def with_body(request: HttpRequest, body: bytes) -> HttpRequest:
    """The request with another body, and a length to match."""
    headers = tuple(h for h in request.headers if h[0].lower() not in (b"content-length", b"transfer-encoding"))
    if body or request.method in (b"POST", b"PUT", b"PATCH"):
        headers += ((b"Content-Length", b"%d" % len(body)),)
    return request._replace(headers=headers, body=body)


def as_get(request: HttpRequest, target: bytes) -> HttpRequest:
    """A request for a page, with the same headers but those of the body."""
    headers = tuple(header for header in request.headers if not header[0].lower().startswith(b"content-"))
    return HttpRequest(b"HEAD" if request.method == b"HEAD" else b"GET", target, headers, b"")


def cookies_of(request: HttpRequest) -> list[Header]:
    """The names and values in its Cookie header."""
    pairs = (pair for name, value in request.headers if name.lower() == b"cookie" for pair in value.split(b";"))
    return [pair.strip().partition(b"=")[::2] for pair in pairs]


def with_cookies(request: HttpRequest, cookies: list[Header]) -> HttpRequest:
    """The request with further cookies. Those that it has win over any of the same name."""
    if not cookies:
        return request
    line = b"; ".join(b"%s=%s" % pair for pair in (dict(cookies) | dict(cookies_of(request))).items())
    return request._replace(headers=(*(h for h in request.headers if h[0].lower() != b"cookie"), (b"Cookie", line)))


def _pairs(given: Any, argument: str) -> list[tuple[Any, Any]]:
    if isinstance(given, str | bytes) and argument in ("params", "data"):
        text = given if isinstance(given, str) else given.decode(errors="surrogateescape")
        if "=" in text and not text.lstrip().startswith(('{"', "[", "<")):
            return parse_qsl(text, keep_blank_values=True, errors="surrogateescape")
    elif not isinstance(given, str | bytes):
        with suppress(TypeError, ValueError):
            pairs = given.items() if isinstance(given, Mapping) else given or ()
            return [(name, one) for name, value in pairs for one in (value if isinstance(value, list) else [value])]
    other = ' or text such as "user={secret}&password=guess". Other bodies go in json= or content=' * (
        argument == "data"
    )
    raise LeakageError(f"{argument}= takes a dict of names and values{other}.")


def _filled(given: Any, argument: str, inputs: Inputs) -> list[Header]:
    if callable(given):  # What a function gives is sent as it is, even if a secret looks like a placeholder.
        return [(as_bytes(name), as_bytes(value)) for name, value in _pairs(called(given, inputs), argument)]
    return [(fill(name, inputs), fill(value, inputs)) for name, value in given]


def _document(given: Any) -> Any:
    """JSON may be given as text, as it is on the command line."""
    if not isinstance(given, str) or PLACEHOLDER.fullmatch(as_bytes(given)):
        return given
    try:
        return json.loads(given)
    except ValueError as error:
        raise LeakageError(
            f'json= is not JSON ({error}). Put placeholders in quotes: {{"user": "{{secret}}"}}.'
        ) from None


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield "", key
            yield from _leaves(str(key), item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(name, item)
    elif value is not None:
        yield name, value


def _filled_json(value: Any, inputs: Inputs) -> Any:
    """A text that is one placeholder and nothing else becomes the input itself, so a number stays a number."""
    if isinstance(value, str):
        if whole := PLACEHOLDER.fullmatch(as_bytes(value)):
            return looked_up(whole, inputs)
        return fill(value, inputs).decode(errors="surrogateescape") if "{" in value else value
    if callable(value):
        return called(value, inputs)
    if isinstance(value, Mapping):
        return {_filled_json(key, inputs): _filled_json(item, inputs) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_filled_json(item, inputs) for item in value]
    return value


def _as_json(document: Any) -> bytes:
    try:
        return json.dumps(
            document, default=lambda v: v.tolist() if hasattr(v, "tolist") else as_bytes(v).decode()
        ).encode()
    except (TypeError, ValueError):
        raise LeakageError("the input cannot be written as JSON. Encode it with a function of the secret.") from None
