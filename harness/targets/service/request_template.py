"""Putting a secret into a request. It is escaped for the place where it goes, so it arrives as given."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, unquote_to_bytes, urlencode

import httpx

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs
from pytest_leakage.harness.targets.credentials import SENSITIVE
from pytest_leakage.harness.targets.process.templates import PLACEHOLDER, as_bytes, called, fill, looked_up, mentions
from pytest_leakage.harness.targets.service.messages import Request
from pytest_leakage.harness.values.responses import Header

Fields = Mapping[str, Any] | list[tuple[str, Any]] | str | Callable[..., Any] | None
"""Names with values that may hold placeholders; the same as `a=1&b=2`; or a function that gives either."""

URL = re.compile(r"(https?://[^/?#]*)?([^#]*).*", re.I | re.DOTALL)
URL_SAFE = "/?%:@!$&'()*+,;=[]"
FORM_TYPE = b"application/x-www-form-urlencoded"
DEFAULT_HEADERS = ((b"Accept", b"*/*"), (b"Accept-Encoding", b"gzip, deflate"), (b"User-Agent", b"pytest-leakage"))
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
    pieces = re.split(r"(\{(?:secret|public)[^{}]*\})", target)
    escaped = (quote(fill(piece, inputs), "") if at % 2 else quote(piece, URL_SAFE) for at, piece in enumerate(pieces))
    return "".join(escaped).encode()


@dataclass(frozen=True)
class RequestTemplate:
    """The arguments of `Http` that say what to send."""

    method: str
    origin: httpx.URL
    target: str
    params: Fields
    data: Fields
    json: Any
    content: Any
    headers: Fields
    cookies: Fields

    def __post_init__(self) -> None:
        bodies = [name for name in ("data", "json", "content") if getattr(self, name) is not None]
        if len(bodies) > 1:
            raise LeakageError(f"a request has one body, so give either {bodies[0]}= or {bodies[1]}=.")
        if self.method in ("GET", "HEAD") and self.data is not None:
            raise LeakageError(f"servers do not read data= with {self.method}. Use POST, or params= for a query.")
        if any(mentions(leaf, "secret_file") for leaf in self._leaves()):
            raise LeakageError("{secret_file} works for a Command only. Use {secret} here.")

    def _named(self) -> Iterator[tuple[str, Any]]:
        """Every value that is sent, with its name."""
        yield from _leaves("", [self.target, self.content, _document(self.json)])
        yield from parse_qsl(self.target.partition("?")[2])
        for argument in ("params", "data", "headers", "cookies"):
            given = getattr(self, argument)
            for name, value in [("", given)] if callable(given) else _pairs(given, argument):
                yield from _leaves("cookie" if argument == "cookies" else name, value)
                yield "", name

    def _leaves(self) -> list[Any]:
        return [leaf for _, leaf in self._named() if isinstance(leaf, str | bytes) or callable(leaf)]

    def mentions(self, name: str) -> bool:
        """Whether the input of this name may reach the server."""
        return any(mentions(leaf, name) for leaf in self._leaves())

    def varies(self) -> bool:
        """Whether a function has a say in it."""
        return any(map(callable, self._leaves()))

    def fill(self, inputs: Inputs) -> tuple[Request, list[bytes]]:
        """The request for these inputs, and the credentials in it."""
        params, data, headers, cookies = (
            _filled(getattr(self, name), name, inputs) for name in ("params", "data", "headers", "cookies")
        )
        target = fill_target(self.target, inputs)
        named = [*parse_qsl(target.partition(b"?")[2].decode()), *params, *data, *headers]
        if params:
            target += (b"&" if b"?" in target else b"?") + urlencode(params).encode()
        usual = [(b"Host", self.origin.netloc), *DEFAULT_HEADERS]
        credentials = [value for _, value in cookies]
        if self.origin.userinfo:
            login = unquote_to_bytes(self.origin.userinfo)
            usual.append((b"Authorization", b"Basic " + base64.b64encode(login + b":" * (b":" not in login))))
            credentials += [login.partition(b":")[2] or login, usual[-1][1].split()[1]]
        body = b"" if self.content is None else fill(self.content, inputs)
        if self.data is not None:
            body = urlencode(data).encode()
            usual.append((b"Content-Type", FORM_TYPE))
        elif self.json is not None:
            document = _filled_json(_document(self.json), inputs)
            body = _as_json(document)
            named += [(name, leaf) for name, leaf in _leaves("", document) if isinstance(leaf, str)]
            usual.append((b"Content-Type", b"application/json"))
        given = {name.lower() for name, _ in headers}
        request = Request(
            self.method.encode(), target, (*(h for h in usual if h[0].lower() not in given), *headers), b""
        )
        request = with_body(with_cookies(request, cookies), body)
        if not all(HEADER_VALUE.fullmatch(value) for _, value in request.headers):
            raise LeakageError(
                "a header or cookie cannot hold a line break or a NUL, or start or end with a space. Encode the secret "
                "with a function, such as lambda secret: secret.hex()."
            )
        return request, credentials + _credentials(named)


def with_body(request: Request, body: bytes) -> Request:
    """The request with another body, and a length to match."""
    headers = tuple(h for h in request.headers if h[0].lower() not in (b"content-length", b"transfer-encoding"))
    if body or request.method in (b"POST", b"PUT", b"PATCH"):
        headers += ((b"Content-Length", b"%d" % len(body)),)
    return request._replace(headers=headers, body=body)


def cookies_of(request: Request) -> list[Header]:
    """The names and values in its Cookie header."""
    pairs = (pair for name, value in request.headers if name.lower() == b"cookie" for pair in value.split(b";"))
    return [pair.strip().partition(b"=")[::2] for pair in pairs]


def with_cookies(request: Request, cookies: list[Header]) -> Request:
    """The request with further cookies. Those that it has win over any of the same name."""
    if not cookies:
        return request
    line = b"; ".join(b"%s=%s" % pair for pair in (dict(cookies) | dict(cookies_of(request))).items())
    return request._replace(headers=(*(h for h in request.headers if h[0].lower() != b"cookie"), (b"Cookie", line)))


def _credentials(named: list[tuple[Any, Any]]) -> list[bytes]:
    found = []
    for name, value in named:
        if SENSITIVE.search(name := as_bytes(name).decode("latin-1").lower()):
            found.append(value := as_bytes(value))
            if name == "cookie":
                found += [pair.partition(b"=")[2] for pair in value.split(b";")]
            elif name.endswith("authorization"):
                found += value.split()[1:]
    return found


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


def _filled(given: Fields, argument: str, inputs: Inputs) -> list[Header]:
    if given is None:
        return []
    if callable(given):  # What a function gives is sent as it is, even if a secret looks like a placeholder.
        return [(as_bytes(name), as_bytes(value)) for name, value in _pairs(called(given, inputs), argument)]
    return [(fill(name, inputs), fill(value, inputs)) for name, value in _pairs(given, argument)]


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
    if isinstance(value, Mapping):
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
    if callable(value):
        return called(value, inputs)
    if isinstance(value, Mapping):
        return {_filled_json(key, inputs): _filled_json(item, inputs) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_filled_json(item, inputs) for item in value]
    if not isinstance(value, str):
        return value
    whole = PLACEHOLDER.fullmatch(as_bytes(value))
    return looked_up(whole, inputs) if whole else fill(value, inputs).decode(errors="surrogateescape")


def _as_json(document: Any) -> bytes:
    try:
        return json.dumps(
            document, default=lambda v: v.tolist() if hasattr(v, "tolist") else as_bytes(v).decode()
        ).encode()
    except (TypeError, ValueError):
        raise LeakageError("the input cannot be written as JSON. Encode it with a function of the secret.") from None
