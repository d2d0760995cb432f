"""Leaks that the deciles of the whole time do not show. None of them may pass."""

import collections
import functools
import gc
import hashlib
import io
import itertools
import operator
import random
import socket
import time
import urllib.parse
from types import SimpleNamespace

import numpy as np
import pytest
from programs import server
from socket_servers import listening

from pytest_leakage import AnyOf, Clock, Http, LeakageError, Wire, measure_constant_time
from pytest_leakage.harness.analysis.pauses import PauseBets
from pytest_leakage.harness.analysis.tails import RULES_OUT_A_PASS, WORTH_MORE_RUNS, chance_of_the_tails
from pytest_leakage.harness.targets.run import PAUSES, Ending, Run

check = functools.partial(measure_constant_time, within=1e-6, runs=600, seed=0)


def remembering(seen):
    """Nanoseconds of work that is done once for each input."""
    return lambda key: 0 if key in seen else seen.add(key) or 50_000 * (1 + key)


def test_a_function_that_remembers_its_answers_does_not_pass(taking, tmp_path):
    live = check(taking(remembering(set())), [0, 1], save_traces=tmp_path / "runs.traces")
    for result in (live, measure_constant_time(tmp_path / "runs.traces", within=1e-6)):
        assert (result.verdict, "remember its answers" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize("count", [3, 12])
def test_a_cache_that_hides_the_work_of_one_secret_among_several_does_not_pass(taking, count):
    cached = remembering(set())
    result = check(taking(lambda secret: cached(secret) * (secret == count - 1)), range(count), runs=300 * count)
    assert (result.verdict, "remember its answers" in result.reason) == ("inconclusive", True)


def test_clearing_the_cache_shows_the_leak(taking):
    seen = set()
    assert check(taking(remembering(seen)), [0, 1], setup=lambda secret: seen.clear()).verdict == "fail"


def test_a_cache_that_hides_less_than_the_margin_passes(taking):
    assert check(taking(remembering(set())), [0, 1], within=1e-3).passed


def test_a_slow_start_and_a_cache_of_public_inputs_pass(taking):
    calls, cached, run = itertools.count(), remembering(set()), taking(lambda nanoseconds: nanoseconds)
    assert check(lambda secret, public: run(cached(public) + 10**6 * (next(calls) < 8)), [0, 1], public=[0, 1]).passed


def test_new_secrets_get_past_a_cache(taking):
    seen, secrets = set(), {label: AnyOf(lambda rng: rng.bytes(8)) for label in "ab"}
    assert check(taking(lambda secret: 0 if secret in seen else seen.add(secret) or 50_000), secrets).passed


def test_a_program_is_started_again_so_that_each_secret_has_a_first_sight(tmp_path):
    body = "print(coins.randrange(100, 120) + 900 * (secret == 'a' and secret not in seen)); seen.add(secret)"
    result = check(server(tmp_path, body, "seen = set()"), ["a", "b"], observe=Clock(), within=50)
    assert (result.verdict, "remember its answers" in result.reason) == ("inconclusive", True)


def test_a_cache_that_was_full_before_the_check_does_not_pass_and_its_function_is_not_called(taking):
    created = []

    @functools.lru_cache
    def create(table, *, name):
        created.append(name)
        return 0

    target = taking(lambda name: create("users", name=name.encode()))
    target("ann"), target("bo")
    result = check(target, ["ann", "bo"])
    assert (result.verdict, "create.cache_clear()" in result.reason) == ("inconclusive", True)
    assert created == [b"ann", b"bo"]
    assert check(target, ["ann", "bo"], setup=lambda name: create.cache_clear()).passed


def test_only_the_standard_librarys_own_caches_are_let_through(taking):
    mine = functools.cache(urllib.parse.urlparse)
    assert check(taking(lambda url: len(urllib.parse.urlsplit(url))), ["/a", "/b"]).passed
    assert check(taking(lambda url: len(mine(url))), ["/a", "/b"]).verdict == "inconclusive"


def test_a_cache_that_was_made_before_the_application_froze_its_objects_does_not_pass(taking):
    length = functools.cache(len)
    gc.freeze()
    assert check(taking(lambda name: 0 * length(name)), ["ann", "bo"]).verdict == "inconclusive"


def test_a_cache_of_a_number_that_happens_to_be_a_secret_passes(taking):
    table = functools.cache(lambda version: sum(range(100_000)))
    assert check(taking(lambda secret: 0 * table(1)), [0, 1]).passed


def test_a_function_that_locks_does_not_pass_unless_that_is_expected(taking):
    attempts, run = collections.Counter(), taking(lambda secret: 0)

    def log_in(name):
        attempts[run(name)] += 1
        return {"error": "locked" if attempts[name] > 5 else "denied"}

    result = check(log_in, ["ann", "bo"])
    assert (result.verdict, "as by a lockout" in result.reason) == ("inconclusive", True)
    assert check(log_in, ["cy", "di"], expect="denied|locked").passed


@pytest.mark.parametrize(
    "replies", [(401, 429), [f"{'<p>menu</p>' * 999} {word}" for word in ("denied", "locked")]], ids=["status", "page"]
)
def test_a_lockout_that_shows_in_a_status_or_late_in_a_page(taking, replies):
    attempts, run = itertools.count(), taking(lambda secret: 0)
    assert "as by a lockout" in check(lambda secret: (run(secret), replies[next(attempts) > 5])[1], [0, 1]).reason


def test_a_reply_that_leads_to_a_proxy_which_refuses_to_be_looked_at(taking):
    class Unbound:
        @property
        def __dict__(self):
            raise RuntimeError("Working outside of application context.")

    reply, run = SimpleNamespace(request=Unbound()), taking(lambda secret: 0)
    assert check(lambda secret: (run(secret), reply)[1], [0, 1]).passed


def test_a_program_that_locks_does_not_pass(tmp_path):
    body = "print(json.dumps({'is': 'locked' if next(attempts) > 100 else 'denied', 'ns': coins.randrange(20)}))"
    program = server(tmp_path, body, "import itertools, json; attempts = itertools.count()")
    result = check(program, ["a", "b"], observe=Clock("ns"), within=50)
    assert (result.verdict, "as by a lockout" in result.reason) == ("inconclusive", True)


def test_replies_that_vary_or_hold_a_time_are_no_lockout(taking):
    calls, coins, run = itertools.count(), random.Random(0), taking(lambda secret: 0)
    assert check(lambda secret: (run(secret), f"token=eyJ{next(calls) // 300}x-ab"), [0, 1]).passed
    assert check(lambda secret: (run(secret), coins.random() < 0.3), range(8), runs=2400).passed
    assert check(lambda secret: 10**5000 + run(secret), [0, 1]).passed


@pytest.mark.parametrize("code", ["eyJ1IjoxfQ.{}.c2lnbmF0dXJlIG9mIGl0", "\xff({}!\xfe"], ids=["signed", "binary"])
def test_letters_in_a_code_that_follows_the_clock_are_no_lockout(taking, code):
    calls, run = itertools.count(), taking(lambda secret: 0)
    assert check(lambda secret: (run(secret), code.format("az"[next(calls) > 300] * 6).encode()), [0, 1]).passed


class Deferred:
    __slots__ = ("work",)

    def __init__(self, work):
        self.work = work


class Verdict:
    def __init__(self, secret):
        self.secret = secret

    @functools.cached_property
    def right(self):
        return sum(range(self.secret))


class Response:
    def __call__(self, send):
        send(b"ready")


LAZY = {
    "closure": lambda secret: lambda: sum(range(secret)),
    "partial": lambda secret: functools.partial(sum, range(secret)),
    "in a tuple": lambda secret: (200, {"body": lambda: sum(range(secret))}),
    "in an object": lambda secret: Deferred(lambda: sum(range(secret))),
    "cached property": Verdict,
    "in a set": lambda secret: {lambda: sum(range(secret))},
    "iterator in a set": lambda secret: {map(sum, [range(secret)])},
    "built-in method": lambda secret: map(sum, [range(secret)]).__next__,
    "callable object": lambda secret: operator.methodcaller("count", secret),
}


@pytest.mark.parametrize("target", LAZY.values(), ids=LAZY)
def test_work_that_is_put_off_is_refused(target):
    with pytest.raises(LeakageError, match="not done until it is called or used"):
        check(target, [1000, 2000])


def test_an_object_whose_work_is_done_is_timed():
    def used(secret):
        verdict = Verdict(secret)
        return verdict, verdict.right, Deferred(len), Response()

    assert check(used, [10, 10_000], runs=None).verdict == "fail"


def answer_in_two_parts(connection):
    """The first part is late for the secret b. The last comes at a random time, whatever the secret."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while request := connection.recv(1000):
        end = time.monotonic() + random.uniform(0.006, 0.016)
        time.sleep(0.005 * (b"s=b" in request))
        connection.sendall(b"HTTP/1.1 200 OK\r\n")
        time.sleep(max(0, end - time.monotonic()))
        connection.sendall(b"Content-Length: 2\r\n\r\nok")


def ask(secret, port):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"s={secret}".encode())
        while not connection.recv(1000).endswith(b"ok"):
            pass


@pytest.mark.parametrize("kind", ["http", "wire"])
def test_a_first_byte_that_is_late_fails_though_the_last_is_not(kind, tmp_path):
    with listening(answer_in_two_parts) as (host, port):
        target = Http("GET", f"http://{host}:{port}/?s={{secret}}") if kind == "http" else Wire(ask, to=(host, port))
        result = check(target, ["a", "b"], within=0.1, runs=None, confidence=0.9999, save_traces=tmp_path / "t.traces")
    assert (result.verdict, result.gap.name != "time") == ("fail", True)
    assert "pauses within a reply were proven" in measure_constant_time(tmp_path / "t.traces", within=0.1).reason


@pytest.mark.parametrize(("shift", "proven"), [(0, None), (0.2, 1)])
def test_a_pause_is_proven_to_shift_by_less_than_a_tick(shift, proven):
    rng = np.random.default_rng(0)
    secret = rng.random((1000, 2)).argsort().ravel()
    ticks = (3.4 + shift * secret + rng.random(len(secret))).astype(int)
    bets = PauseBets(2, 0.001, warm_up=0)
    bets.add(Run.of(Ending.REPLIED, {PAUSES: b"0+7/5 %d 1" % tick}) for tick in ticks)
    bets.follow(secret, to_the_end=True)
    assert (len(bets.bets), bets.proven) == (3, proven)


def test_a_path_that_one_run_in_a_thousand_takes_is_followed_until_it_is_proven(taking):
    calls = itertools.count(1)
    target = taking(lambda secret: 10**6 * (secret and next(calls) % 1000 == 0))
    result = check(target, [0, 1], runs=None)
    assert (result.verdict, result.runs > 30_000) == ("fail", True)


def test_a_file_whose_slowest_runs_all_have_one_secret_does_not_pass():
    coins, slow = random.Random(0), itertools.count(1)
    secrets = [secret for _ in range(1600) for secret in coins.sample([0, 1], 2)]
    times = [(secret, coins.gauss(1000, 30) + 10**5 * (secret and next(slow) % 100 == 0)) for secret in secrets]
    result = measure_constant_time(times, within=50)
    assert (result.verdict, "strong signs" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize("odds", [(0.5, 0.5), (0.9, 0.1), (0.2,) * 5], ids=str)
def test_tails_are_seldom_lopsided_by_chance(odds):
    rng = np.random.default_rng(0)
    chances = np.array(
        [chance_of_the_tails(rng.choice(len(odds), 500, p=odds), rng.standard_cauchy(500)) for _ in range(500)]
    )
    assert np.mean(chances < WORTH_MORE_RUNS) < 0.12
    assert np.mean(chances < RULES_OUT_A_PASS) < 0.005


def test_work_that_is_put_off_is_refused_though_an_expectation_would_do_it():
    with pytest.raises(LeakageError, match="not done until it is called or used"):
        check(LAZY["closure"], [1000, 2000], expect=lambda work: work())


def test_a_stream_is_whole_again_for_each_run():
    streams = {"long": io.BytesIO(bytes(500_000)), "short": io.BytesIO(b"x")}
    assert check(lambda stream: hashlib.sha256(stream.read()).digest(), streams).verdict == "fail"


def test_an_iterator_that_the_first_run_would_use_up_is_refused():
    with pytest.raises(LeakageError, match="would use up"):
        check(sum, {"long": iter(range(1000)), "short": iter(range(1))})
