"""A site may put its message on the page that it redirects to."""

import functools

import httpx
import pytest
import werkzeug
from werkzeug.utils import redirect

from pytest_leakage import AnyOf, Http, LeakageError, measure_leakage

USERS = {"known": AnyOf(["ann", "beatrice"]), "unknown": AnyOf(["nobody", "zoe"])}
check = functools.partial(measure_leakage, secrets=USERS, bound=0.3, seed=0, ignore="time")


def site(to="/next", status=302, *, tells=True):
    """The login answers everyone alike, and keeps its message in the session until the next page shows it."""
    flashed = []

    @werkzeug.Request.application
    def app(request):
        app.requests.append((request.method, request.full_path.rstrip("?"), dict(request.cookies), request.form))
        if request.path == "/login":
            flashed[:] = ["No such user" if tells and request.form["user"] in ("nobody", "zoe") else "Wrong password"]
            response = redirect(to, status)
            response.set_cookie("session", "one", secure=True)
            response.delete_cookie("old")
            return response
        if request.path in ("/step", "/circle"):
            return redirect("next" if request.path == "/step" else "circle", 301)
        shown = flashed[0] if request.cookies.get("session") == "one" else "Welcome"
        return werkzeug.Response(shown, 200 if request.path == "/next" else 404)

    app.requests = []
    return app


def login(app, **options):
    return Http("POST", "/login", data={"user": "{secret}"}, app=app, **options)


@pytest.mark.parametrize("to", ["/next", "next?from=login#top", "http://localhost:80/next", "/step"])
def test_a_message_after_a_redirect_is_seen(to):
    assert check(login(site(to))).verdict == "fail"
    assert check(login(site(to, tells=False)), expect="Wrong password").passed


def test_a_redirect_to_the_name_in_the_host_header_stays_on_the_server():
    assert check(login(site("http://shop.invalid/next"), headers={"Host": "shop.invalid"})).verdict == "fail"


@pytest.mark.parametrize(("status", "method"), [(302, "GET"), (303, "GET"), (307, "POST")])
def test_the_next_request_is_that_of_a_browser_and_the_next_run_starts_afresh(status, method):
    app, given = site(status=status), {"old": "1", "session": "none", "mine": "2"}
    check(login(app, cookies=given, ok_statuses=307))
    first, second, third = app.requests[:3]
    assert second[:3] == (method, "/next", {"session": "one", "mine": "2"})
    assert ("user" in second[3]) == (method == "POST")
    assert first[2] == third[2] == given


def test_the_redirect_itself_is_still_observed():
    @werkzeug.Request.application
    def app(request):
        return redirect("/next") if request.form.get("user") in ("ann", "beatrice") else werkzeug.Response("same")

    assert check(login(app)).verdict == "fail"
    with pytest.raises(LeakageError, match="only one of its responses"):
        check(login(app), observe="status")
    assert check(login(app, follow_redirects=False), observe="status").verdict == "fail"
    assert check(login(site(), follow_redirects=True), observe="length").verdict == "fail"


@pytest.mark.parametrize(
    ("to", "message"),
    [
        ("http://other.invalid/next", "another origin"),
        ("https://localhost/next", "another origin"),
        ("http://[", "another origin"),
        ("/circle", "in a circle"),
        ("/missing", "status 404"),
    ],
)
def test_a_redirect_that_ends_nowhere_passes_only_on_request(to, message):
    app = site()

    def moved(environ, start_response):
        if environ["PATH_INFO"] != "/login":
            return app(environ, start_response)
        start_response("302 Found", [("Location", to)])
        return []

    with pytest.raises(LeakageError, match=f"{message}.*follow_redirects=False"):
        check(login(moved))
    assert all(path != "/next" for _, path, _, _ in app.requests)
    result = check(login(moved, follow_redirects=False))
    assert result.passed
    assert sum("not followed" in note for note in result.notes) == 1


def test_a_redirect_that_drops_the_body_is_not_followed():
    with pytest.raises(LeakageError, match="301 to /next"):
        check(login(site(status=301)))


def test_a_returned_redirect_passes_only_on_request():
    with httpx.Client(transport=httpx.WSGITransport(site()), base_url="https://localhost") as client:

        def attempt(user, follow=False):
            return client.post("/login", data={"user": user}, follow_redirects=follow)

        with pytest.raises(LeakageError, match="Have the client follow"):
            check(attempt)
        assert check(attempt, expect=lambda reply: reply.status_code == 302).passed
        assert check(lambda user: attempt(user, follow=True)).verdict == "fail"


def test_a_gate_that_redirects_everyone_does_not_pass_for_the_login():
    with pytest.raises(LeakageError, match=r"refused or redirected.*Wrong password.*expect="):
        check(login(site(tells=False)))


def test_an_echo_is_taken_out_of_each_response():
    @werkzeug.Request.application
    def app(request):
        user, leads_to = request.values["user"], {"/login": "/step", "/step": "/next"}.get(request.path)
        return redirect(f"{leads_to}?user={user}") if leads_to else werkzeug.Response(f"Sorry, {user}.")

    assert check(login(app), ignore="time,echo", expect="Sorry").passed


def refreshing(headers=(), body="", status=200, **options):
    """The same site, whose login shows a page in place of its redirect."""
    inner = site(**options)

    @werkzeug.Request.application
    def app(request):
        response = werkzeug.Response.from_app(inner, request.environ)
        if request.path == "/login":
            cookies = [("Set-Cookie", line) for line in response.headers.getlist("Set-Cookie")]
            return werkzeug.Response(f"{body}One moment", status, [*cookies, *headers], mimetype="text/html")
        return response

    return app


REFRESHES = {
    "header": ([("Refresh", "0; url=/next")], ""),
    "no keyword": ([("refresh", "0.5,next")], ""),
    "meta": ([], '<META content="30;URL=/next" http-equiv="Refresh">'),
    "quoted": ([], """<meta http-equiv=refresh content=" 1 ; url = '/n&#101;xt?a=1&amp;b=2'">"""),
    "after a marked section": ([], '<![x]><meta http-equiv=refresh content="0;/next">'),
    "base": ([], '<base href="/a/b/"><meta http-equiv=refresh content="0;url=../../step">'),
}


@pytest.mark.parametrize("name", REFRESHES)
def test_a_message_after_a_refresh_is_seen(name):
    assert check(login(refreshing(*REFRESHES[name]))).verdict == "fail"
    honest = login(refreshing(*REFRESHES[name], tells=False))
    assert check(honest, expect="Wrong password").passed
    with pytest.raises(LeakageError, match="refused or redirected"):
        check(honest)


@pytest.mark.parametrize(
    "body",
    [
        '<meta http-equiv="refresh" content="900; url=/logout">',
        '<!-- <meta http-equiv="refresh" content="30; url=/logout"> -->',
        '<meta http-equiv="refresh" content="url=/logout">',
    ],
)
def test_what_sends_no_browser_on_soon_is_not_followed(body):
    assert check(login(refreshing(body=body)), expect="One moment").passed


def test_a_refresh_to_another_origin_passes_only_on_request():
    app = refreshing([("Refresh", "0; url=http://other.invalid/next")])
    with pytest.raises(LeakageError, match=r"another origin.*follow_redirects=False"):
        check(login(app), expect="One moment")
    result = check(login(app, follow_redirects=False), expect="One moment")
    assert (result.verdict, sum("not followed" in note for note in result.notes)) == ("pass", 1)


def test_a_leak_is_reported_though_every_page_refreshes_to_another_origin():
    @werkzeug.Request.application
    def app(request):
        return werkzeug.Response(request.form["user"], headers={"Refresh": "0; url=http://other.invalid/"})

    assert check(login(app)).verdict == "fail"


@pytest.mark.parametrize("expect", ["One moment", lambda reply: reply.cookies["session"] and reply.headers["refresh"]])
def test_what_is_expected_may_be_on_the_page_that_refreshes(expect):
    assert check(login(refreshing(*REFRESHES["header"], tells=False)), expect=expect).passed
    assert check(login(refreshing(*REFRESHES["header"])), expect=expect).verdict == "fail"
    with pytest.raises(LeakageError, match="expect="):
        check(login(site(tells=False)), expect="Redirecting")


@pytest.mark.parametrize("to", ["/next", "/missing", "http://other.invalid/"])
def test_a_refresh_for_browsers_without_scripts_is_observed_but_does_not_replace_the_page(to):
    body = f'<noscript><meta http-equiv="refresh" content="0; url={to}"></noscript>'
    for observe in (None, "body"):
        assert check(login(refreshing(body=body, tells=False)), observe=observe, expect="One moment").passed
    assert check(login(refreshing(body=body)), expect="One moment").passed == to.startswith("http")


def test_the_refresh_of_an_error_page_does_not_hide_the_error():
    with pytest.raises(LeakageError, match="status 404"):
        check(login(refreshing(*REFRESHES["header"], status=404, tells=False)))


@pytest.mark.parametrize(("tells", "verdict"), [(False, "pass"), (True, "fail")])
def test_a_page_that_reloads_itself_is_fetched_again(tells, verdict):
    @werkzeug.Request.application
    def app(request):
        response = werkzeug.Response(request.path * tells * len(request.cookies), headers={"Refresh": "5"})
        response.set_cookie("waiting", "1")
        return response

    assert check(Http("GET", "/{secret}", app=app)).verdict == verdict
