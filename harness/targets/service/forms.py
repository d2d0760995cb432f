"""Fetching a page first, as a browser does, for the cookies and hidden fields that guard against forged requests."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlencode, urljoin, urlsplit

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.credentials import announce, credentials_in
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.targets.service.messages import Client, HttpRequest
from pytest_leakage.harness.targets.service.request_template import FORM_TYPE, as_get, with_body, with_cookies
from pytest_leakage.harness.values.responses import SET_COOKIE, ResponseParts
from pytest_leakage.reports.text.escaping import printable

HEADER_OF_COOKIE = {b"csrftoken": b"X-CSRFToken", b"XSRF-TOKEN": b"X-XSRF-TOKEN"}
"""The cookies that a page's scripts copy into a header, by the conventions of Django and of Angular and Laravel."""


@dataclass
class Form:
    """One form of a page."""

    action: str
    hidden: list[tuple[str, str]] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)


class Page(HTMLParser):
    """The forms of a page, and the token in its head, if it has one as Rails and Laravel write it."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.forms: list[Form] = []
        self.token = ""
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {key: value or "" for key, value in attrs}
        name = given.get("name")
        if tag == "form":
            self.forms.append(Form(given.get("action", "")))
        elif tag == "meta" and name == "csrf-token":
            self.token = given.get("content", "")
        elif tag in ("input", "select", "textarea", "button") and name and self.forms:
            form = self.forms[-1]
            form.names.add(name)
            if given.get("type", "").lower() == "hidden":
                form.hidden.append((name, given.get("value", "")))
            elif "required" in given and "disabled" not in given:
                form.required.add(name)


def after_form(
    request: HttpRequest, page_url: str, client: Client, max_bytes: int
) -> tuple[HttpRequest, ResponseParts]:
    """The request, with all that a browser would add to it after a visit to this page; and the page."""
    address = urlsplit(page_url)
    target = address.path + f"?{address.query}" * bool(address.query)
    arrival = client.exchange(as_get(request, target.encode())._replace(method=b"GET"))
    parts = arrival.parts(max_bytes)
    reply = Run.of_response(parts, complete=arrival.complete, timed_out=arrival.timed_out).outcome()
    if not arrival.complete or arrival.status >= 300:
        raise client.error(f"the page in form= gave {reply.summary()}. Give the address of the page with the form.")
    page = Page(reply.text)
    pairs = (line.partition(b";")[0].partition(b"=") for line in arrival.header(SET_COOKIE))
    cookies = {name.strip(): value.strip() for name, _, value in pairs}
    more = {HEADER_OF_COOKIE[name]: unquote_to_bytes(cookies[name]) for name in HEADER_OF_COOKIE if name in cookies}
    more |= {b"X-CSRF-Token": page.token.encode()} if page.token else {}
    announce(more.values())
    given = {name.lower(): value for name, value in request.headers}
    if given.get(b"content-type") == FORM_TYPE and page.forms:
        request = with_body(request, _with_hidden_fields(request, page_url, page.forms))
    more[b"Referer"] = page_url.encode()
    added = (header for header in more.items() if header[0].lower() not in given)
    return with_cookies(request._replace(headers=(*request.headers, *added)), list(cookies.items())), parts


def _with_hidden_fields(request: HttpRequest, page_url: str, forms: list[Form]) -> bytes:
    names = {name for name, _ in parse_qsl(request.body.decode("latin-1"), keep_blank_values=True)}
    path = request.target.decode().partition("?")[0]

    def leads_here(form: Form) -> bool:
        return unquote(urlsplit(urljoin(page_url, form.action)).path) == unquote(path)

    form = max(forms, key=lambda form: (len(names & form.names), leads_here(form)))
    # A form that is filled in wrongly is turned down for every secret alike, and often with status 200 or 302.
    if urlsplit(form.action).path and not leads_here(form):
        raise LeakageError(f"the form is sent to {printable(urlsplit(form.action).path)}. Make that the URL's path.")
    if unknown := names - form.names:
        raise LeakageError(
            f"the form has no field named {_listed(unknown)}, so the server would not read it. Its fields are "
            f"{_listed(form.names)}. A field that a script adds can go in params=."
        )
    if missing := form.required - names:
        raise LeakageError(f"the form requires {_listed(missing)}, and would be turned down without. Add it to data=.")
    hidden = [(name, value) for name, value in form.hidden if name not in names]
    announce(credentials_in(hidden))
    return b"&".join(filter(None, [urlencode(hidden).encode(), request.body]))


def _listed(names: set[str]) -> str:
    return printable(", ".join(sorted(names))) or "none"
