"""Fetching a page first, as a browser does, for the cookies and hidden fields that guard against forged requests."""

from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlencode, urljoin, urlsplit

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.credentials import announce, credentials_in
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.targets.service.messages import Client, HttpRequest
from pytest_leakage.harness.targets.service.page import Form, Page
from pytest_leakage.harness.targets.service.request_template import FORM_TYPE, as_get, with_body, with_cookies
from pytest_leakage.harness.values.responses import SET_COOKIE, ResponseParts
from pytest_leakage.reports.text.escaping import printable

HEADER_OF_COOKIE = {b"csrftoken": b"X-CSRFToken", b"XSRF-TOKEN": b"X-XSRF-TOKEN"}
"""The cookies that a page's scripts copy into a header, by the conventions of Django and of Angular and Laravel."""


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
        request = _filled_in(request, page_url, page.forms)
    more[b"Referer"] = page_url.encode()
    added = (header for header in more.items() if header[0].lower() not in given)
    return with_cookies(request._replace(headers=(*request.headers, *added)), list(cookies.items())), parts


def _filled_in(request: HttpRequest, page_url: str, forms: list[Form]) -> HttpRequest:
    names = set(dict(parse_qsl(request.body.decode("latin-1"), keep_blank_values=True)))
    path, _, query = request.target.decode().partition("?")

    def leads_here(form: Form) -> bool:
        return unquote(urlsplit(urljoin(page_url, form.address(names))).path) == unquote(path)

    form = max(forms, key=lambda form: (len(names & form.names), leads_here(form)))
    action = urlsplit(form.address(names))
    # A form that is filled in wrongly is turned down for every secret alike, and often with status 200 or 302.
    if action.path and not leads_here(form):
        raise LeakageError(f"the form is sent to {printable(action.path)}. Make that the URL's path.")
    if form.method == "GET":
        raise LeakageError("the form is sent with GET. Make that the method, and give its fields in params=.")
    if unknown := names - form.names:
        raise LeakageError(
            f"the form has no field named {_listed(unknown)}, so the server would not read it. Its fields are "
            f"{_listed(form.names)}. A field that a script adds can go in params=."
        )
    asked = dict(parse_qsl(query, keep_blank_values=True))
    # A field that a script fills in may be given in the query, which an empty one in the body would override.
    untouched = [(name, value) for name, value in form.untouched(names) if value or name not in asked]
    filled = names | {name for name, value in untouched if value}
    if missing := {control.name for control in form.controls if control.required} - filled - {""}:
        raise LeakageError(f"the form requires {_listed(missing)}, and would be turned down without. Add it to data=.")
    in_action = [pair for pair in parse_qsl(action.query, keep_blank_values=True) if pair[0] not in asked]
    announce(credentials_in([*untouched, *in_action]))
    if in_action:
        request = request._replace(target=f"{path}?{_joined(query, urlencode(in_action))}".encode())
    return with_body(request, _joined(urlencode(untouched), request.body.decode("latin-1")).encode("latin-1"))


def _joined(*fields: str) -> str:
    return "&".join(filter(None, fields))


def _listed(names: set[str]) -> str:
    return printable(", ".join(sorted(names))) or "none"
