"""`ignore="echo"` takes out the input and no more. `setup=` is neither timed nor observed."""

import gzip
import hashlib
import html
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote_plus

import pytest

from pytest_leakage import AnyOf, Batched, Command, Http, LeakageError, Mask, analyze_traces, measure_leakage
from pytest_leakage.reports.text.contrast import contrast_lines

KNOWN = ["ann", "admin", "o'neil & co", "zoë", "a"]
USERS = {"known": AnyOf(KNOWN), "unknown": AnyOf(lambda rng: f"stranger{rng.integers(10**9)}@example.org")}


def response(body, padding=0):
    return f"HTTP/1.1 200 OK\r\nContent-Length: {len(body.encode()) + padding}\r\n\r\n{body}"


def page(user):
    return f'<a href="/admin/">You cannot have a look</a> <input value="{html.escape(user)}"> ?next={quote_plus(user)}'


HONEST = {
    "page": lambda user: response(page(user)),
    "json": lambda user: json.dumps({"error": f"no mail for {user}"}),
    "as Go and PHP escape": lambda user: user.replace("&", r"\u0026").replace("'", "&#039;").replace("@", "%40"),
    "container": lambda user: {"user": user, "errors": ["denied"]},
}
LEAKY = {
    "only known users are echoed": lambda user: page(user if user in KNOWN else ""),
    "the stored spelling comes back": lambda user: page(user.title() if user in KNOWN else user),
    "one character": lambda user: response(page(user) + ".!"[user in KNOWN]),
    "the length alone": lambda user: response(page(user), padding=user in KNOWN),
    "the place": lambda user: f"[{user}] []" if user in KNOWN else f"[] [{user}]",
}


@pytest.mark.parametrize("name", HONEST)
def test_an_echo_fails_until_it_is_ignored(name):
    assert measure_leakage(HONEST[name], USERS, bound=0.1).verdict == "fail"
    result = measure_leakage(HONEST[name], USERS, ignore="echo", bound=0.1)
    assert (result.verdict, result.ignored, result.distinct_outputs) == ("pass", ("echo",), 1)


@pytest.mark.parametrize("name", LEAKY)
def test_a_leak_beside_an_echo_still_fails(name):
    assert measure_leakage(LEAKY[name], USERS, ignore="echo", bound=0.1).verdict == "fail"


def test_an_echo_that_only_one_path_escapes_fails():
    def login(user):
        return f"Location: /login?user={quote_plus(user) if user.startswith('ann') else user}"

    assert measure_leakage(login, ["ann@a.org", "bob@a.org"], ignore="echo", bound=0.1).verdict == "fail"


def test_what_was_stored_and_never_sent_is_no_echo(tmp_path):
    state, options = tmp_path / "state", {"ignore": "echo", "bound": 0.3}
    reader = Command(["cat", str(state)])
    assert measure_leakage(reader, ["owner", "guest"], setup=state.write_text, **options).verdict == "fail"
    accounts = [{"name": "ann", "role": "owner"}, {"name": "bob", "role": "guest"}]
    profile = Command(["cat", "-", str(state)], stdin="{secret.name} is ")
    assert measure_leakage(profile, accounts, setup=lambda a: state.write_text(a["role"]), **options).verdict == "fail"
    assert measure_leakage(profile, accounts, setup=lambda a: state.write_text("known"), **options).passed


def test_what_was_stored_is_no_echo_though_every_request_holds_the_word():
    stored = {}

    def app(environ, start_response):
        start_response("200 OK", [])
        return [f"{environ['QUERY_STRING']} is {stored['role']}".encode()]

    def verdict(url, secrets, setup=stored.update, **request):
        target = Http("GET", url, app=app, **request)
        return measure_leakage(target, secrets, setup=setup, ignore="echo,time", bound=0.3).verdict

    accounts = [{"name": "ann", "role": "admin"}, {"name": "joanna", "role": "user"}]
    assert verdict("/admin/users?{secret.name}", accounts) == "fail"
    assert verdict("/admin/users?{secret.name}", accounts, lambda _: stored.update(role="hidden")) == "pass"
    assert verdict("/?{secret.all}", [{"all": True, "role": "owner"}, {"all": True, "role": "guest"}]) == "fail"
    nonce = {"X-Id": lambda _: time.time_ns()}
    assert verdict("/", ["owner", "guest"], lambda role: stored.update(role=role), headers=nonce) == "fail"


def compressing(level=lambda user: 1, tagged=lambda user: b""):
    def app(environ, start_response):
        user = environ["PATH_INFO"][1:].encode("latin-1").decode()
        body = (page(user) + "".join(f"<li>{n * n}</li>" for n in range(200))).encode()
        coded, tag = gzip.compress(body, level(user), mtime=0), hashlib.md5(body + tagged(user)).hexdigest()
        start_response("200 OK", [("Content-Encoding", "gzip"), ("Content-Length", str(len(coded))), ("ETag", tag)])
        return [coded]

    return Http("GET", "/{secret}", app=app)


def test_an_echo_is_taken_out_of_a_compressed_length_and_a_digest_and_nothing_else_is(tmp_path):
    options, path = {"ignore": "echo,time", "bound": 0.3, "seed": 0}, tmp_path / "runs.traces"
    assert measure_leakage(compressing(), USERS, save_traces=path, **options).passed
    for leaky in (
        compressing(level=lambda user: 1 + 8 * (user in KNOWN)),
        compressing(tagged=lambda u: b"!" * (u in KNOWN)),
    ):
        assert measure_leakage(leaky, ["ann", "bob"], **options).verdict == "fail"
    # An eavesdropper cannot work the length out, so for one it stays as it is.
    assert measure_leakage(compressing(), ["a" * 16, "q7Zk2LmXw9RbT4vN"], observe="length", **options).verdict == "fail"
    with pytest.raises(LeakageError, match="compressed length"):
        analyze_traces(path, observe="length", bound=0.3)


def test_a_compressed_length_is_not_corrected_by_text_that_the_observer_cannot_read():
    def app(environ, start_response):
        stored = b"aaaaaaaaaaaa" if environ["PATH_INFO"] == "/ann" else b"q7Zk2LmXw9Rb"
        start_response("200 OK", [("Content-Encoding", "gzip")])
        return [gzip.compress(b"key=" + stored, 6, mtime=0)]

    options = {"observe": Mask("key=(.*)"), "ignore": "echo,masked,time", "bound": 0.3}
    assert measure_leakage(Http("GET", "/{secret}", app=app), ["ann", "bob"], **options).verdict == "fail"


def streaming(pieces):
    def app(environ, start_response):
        start_response("200 OK", [])
        return [piece.encode() for piece in pieces(environ["PATH_INFO"][1:].encode("latin-1").decode())]

    return Http("GET", "/{secret}", app=app)


def in_buffers(text):
    return [text[start : start + 512] for start in range(0, len(text), 512)]


@pytest.mark.parametrize(
    ("pieces", "verdict"),
    [
        (lambda user: ["<p>", f"Sorry, {user}.", f"Bye, {user}", "</p>"], "pass"),
        (lambda user: in_buffers(f"Sorry, {user}." + "-" * 1200), "pass"),
        (lambda user: [f"Sorry, {user}.", " Bye"] if user in KNOWN else [f"Sorry, {user}", ". Bye"], "fail"),
        (lambda user: [f"Sorry, {user}", "."] if user in KNOWN else [f"Sorry, {user[0]}", f"{user[1:]}."], "fail"),
    ],
    ids=["cut by the text", "cut by a buffer", "a cut that tells", "a cut inside the echo"],
)
@pytest.mark.parametrize("seed", range(3))
def test_an_echo_is_taken_out_of_the_sizes_of_chunks(pieces, verdict, seed):
    users = {"known": AnyOf(["ann", "admin"]), "unknown": AnyOf(["zoe", "nobody"])}
    assert measure_leakage(streaming(pieces), users, ignore="echo,time", bound=0.3, seed=seed).verdict == verdict


def test_an_input_in_the_logs_is_no_echo():
    def login(user):
        print("attempt by", user)
        return f"denied: {user}"

    assert measure_leakage(login, ["ann", "bob"], ignore="echo", bound=0.1).leaks_through == "printed"


def test_a_sign_up_that_leaks_once_does_not_pass():
    taken = {"ann"}

    def sign_up(user):
        fresh = user not in taken
        taken.add(user)
        return f"{user} is {'free' if fresh else 'taken'}"

    assert not measure_leakage(sign_up, ["ann", "bob"], ignore="echo", bound=0.1).passed


def test_saved_runs_say_that_the_echo_is_gone(tmp_path):
    path = tmp_path / "runs.traces"
    program = Command(["echo", "no mail for", "{secret}"])
    assert measure_leakage(program, ["ann", "robert"], ignore="echo", bound=0.1, save_traces=path).passed
    again = analyze_traces(path, ignore=[], bound=0.1)
    assert again.passed
    assert any("own input" in assumption for assumption in again.assumptions)


def test_the_secret_can_reach_a_program_through_the_set_up_alone(tmp_path):
    state = tmp_path / "state"
    result = measure_leakage(Command(["cat", str(state)]), ["a", "b"], setup=state.write_text, workers=2, bound=0.1)
    assert (result.verdict, result.leaks_through) == ("fail", "")


def test_what_the_set_up_prints_writes_and_takes_is_not_credited_to_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    order = []

    def setup(secret):
        order.append(("setup", secret))
        print(secret)
        (tmp_path / "state").write_text(str(secret))
        time.sleep(0.003 * secret)

    def reply(secret):
        order.append(("run", secret))
        return "denied"

    assert measure_leakage(reply, [0, 1], setup=setup, bound=0.1).passed
    assert all(before == ("setup", run[1]) for before, run in itertools.pairwise(order) if run[0] == "run")


async def never_awaited(secret):
    pass


@pytest.mark.parametrize(
    ("setup", "message"),
    [(lambda secret: 1 / 0, "raised ZeroDivisionError"), (never_awaited, "plain function"), ("reset.sh", "not a str")],
    ids=["raises", "async", "text"],
)
def test_a_set_up_that_does_not_work_is_an_error(setup, message):
    with pytest.raises(LeakageError, match=message):
        measure_leakage(lambda secret: "denied", [0, 1], setup=setup, bound=0.1)


def test_a_set_up_is_not_run_side_by_side():
    with ThreadPoolExecutor(2) as pool, pytest.raises(LeakageError, match="side by side"):
        measure_leakage(lambda secret: "denied", [0, 1], setup=id, executor=pool, bound=0.1)


def test_a_fail_on_an_echo_names_the_way_out():
    def advice(reply):
        return "\n".join(contrast_lines(measure_leakage(reply, ["ann", "bob"], bound=0.3).contrasts))

    assert 'ignore="echo"' in advice(page)
    assert 'ignore="echo"' not in advice(lambda user: page("yes" if user == "ann" else "no"))


def test_a_timed_batched_function_is_set_up_before_each_run():
    state = []
    late = Batched(lambda secret, n: [time.sleep(0.002 * state.pop())] * n)
    assert measure_leakage(late, [0, 1], setup=state.append, observe="time", bound=0.1).verdict == "fail"
