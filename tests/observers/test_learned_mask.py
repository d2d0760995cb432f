"""`Mask()` with no pattern takes out what is new in every run, and nothing else."""

import base64
import itertools
import json
import os
import random
import re
import subprocess
import time
import uuid
from collections import defaultdict
from email.utils import formatdate

import numpy as np
import pytest

from pytest_leakage import AnyOf, Command, LeakageError, Mask, analyze_traces, measure_leakage
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.guards.rehearsal import rehearsal_guard
from pytest_leakage.harness.observers.mask_learning import Rehearsed, learn_masks
from pytest_leakage.harness.targets.run import Run

RNG = random.Random(0)
CHANGING = {
    "hex": lambda now, count: RNG.randbytes(16).hex(),
    "short hex": lambda now, count: RNG.randbytes(4).hex(),
    "base64": lambda now, count: base64.b64encode(RNG.randbytes(40)).decode(),
    "url-safe": lambda now, count: base64.urlsafe_b64encode(RNG.randbytes(16)).decode().rstrip("="),
    "uuid": lambda now, count: uuid.UUID(bytes=RNG.randbytes(16), version=4),
    "uuid by the clock": lambda now, count: f"{now >> 6:08x}-{count:04x}-7000-8000-{RNG.randbytes(6).hex()}",
    "prefixed id": lambda now, count: "req_" + RNG.randbytes(8).hex(),
    "counter": lambda now, count: count,
    "epoch": lambda now, count: now,
    "elapsed": lambda now, count: RNG.random() / 1000,
    "code": lambda now, count: RNG.randrange(10**6),
    "http date": lambda now, count: formatdate(now, usegmt=True),
    "iso date": lambda now, count: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now)),
    "signed by the second": lambda now, count: f"eyJhbGci.{now:x}.{random.Random(now).randbytes(20).hex()}",
}
PAGES = {
    "html": '<p>Wrong password</p>\n<input name="next" value="home">\n<input name="token" value="{}">\n',
    "json": '{{"error": "denied", "code": 17, "ref": "{}", "tries": 3}}',
    "words": "denied ref={} by gate 2",
}


def learned(reply):
    """The masks for a function of the clock and a count, and a way to make later runs."""
    count = itertools.count(1)
    start = 1_800_000_000
    runs = [Rehearsed(0, phase, Run(reply(start + phase, next(count)).encode())) for phase in range(3) for _ in "abc"]
    return learn_masks(runs), lambda: Run(reply(start + RNG.randrange(10**7), next(count) * 37).encode())


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("kind", CHANGING)
def test_what_changes_stays_masked_long_after_and_the_rest_stays_in_sight(kind, page):
    RNG.seed(1)
    (mask,), later = learned(lambda now, count: PAGES[page].format(CHANGING[kind](now, count)))
    (seen,) = {mask.see(later()) for _ in range(200)}
    before, after = PAGES[page].format("\0").encode().split(b"\0")
    assert seen.startswith(before)
    assert seen.endswith(after)


@pytest.mark.parametrize(
    "reply",
    [
        lambda now, count: f"answer {RNG.choice(['yes', 'no'])}",
        lambda now, count: f"count {RNG.randrange(1000)}",
        lambda now, count: "invalid" if count <= 3 else "locked out",
        lambda now, count: f"state {['pending', 'warned', 'locked'][(count - 1) // 3]}",
    ],
    ids=["coin", "noise", "lock-out", "stages"],
)
def test_coins_noise_and_changes_of_state_are_not_masked(reply):
    RNG.seed(2)
    assert learned(reply)[0] == []


def test_a_look_alike_that_never_changes_stays_in_sight():
    (mask,), later = learned(lambda now, count: f"<td>{'7' * 6}</td><td>{RNG.randrange(10**5, 10**6)}</td>")
    assert mask.see(later()) == b"<td>777777</td><td>*</td>"


def login(error):
    count = itertools.count(90)
    return lambda secret: {"error": error(secret), "token": os.urandom(16).hex(), "id": next(count), "at": time.time()}


def test_one_character_of_difference_fails_and_none_passes():
    assert measure_leakage(login(lambda secret: "denied"), [0, 1], observe=Mask(), bound=0.1).passed
    result = measure_leakage(login(lambda secret: "denied" + ".!"[secret]), [0, 1], observe=Mask(), bound=0.1)
    assert (result.verdict, result.leaks_through) == ("fail", "")


@pytest.mark.parametrize(
    "token",
    [
        lambda secret: "ab"[secret] + os.urandom(16).hex(),
        lambda secret: os.urandom(16 + secret).hex(),
        lambda secret: os.urandom(16).hex() if secret else "0" * 32,
        lambda secret: 1000 * secret + random.random(),
    ],
    ids=["first letter", "length", "dummy", "number"],
)
def test_a_leak_in_what_changes_still_fails(token):
    result = measure_leakage(lambda secret: f"ok token={token(secret)}", [0, 1], observe=Mask(), bound=0.1)
    assert result.verdict == "fail"


def test_the_printed_patterns_give_the_same_verdict_when_pinned_and_when_saved(tmp_path):
    reply, path = login(lambda secret: "denied"), tmp_path / "runs.traces"
    result = measure_leakage(reply, [0, 1], observe=Mask(), bound=0.1, save_traces=path)
    (pinned,) = re.findall(r"To pin it: observe=(.*)", "\n".join(result.notes))
    assert measure_leakage(reply, [0, 1], observe=eval(pinned), bound=0.1).passed
    assert analyze_traces(path, bound=0.1).passed
    assert "masked" in result.watched


def test_both_streams_of_a_program_and_of_a_returned_process_are_learned():
    script = ["sh", "-c", "echo request $$ denied; echo trace $$ >&2", "{secret}"]
    assert measure_leakage(Command(script), [0, 1], observe="mask", bound=0.1).passed

    def finished(secret):
        return subprocess.CompletedProcess([], 0, f"id {uuid.uuid4()}", f"trace {uuid.uuid4()}")

    assert measure_leakage(finished, [0, 1], observe=Mask(), bound=0.1).passed


@pytest.mark.real_clock
def test_a_date_that_changes_once_a_second_is_learned():
    result = measure_leakage(lambda secret: f"Date: {formatdate()}\ndenied", [0, 1], observe=Mask(), bound=0.1)
    assert result.passed
    assert "Date: (" in "".join(result.notes)


@pytest.mark.parametrize("tries", [1, 5])
def test_a_leak_that_the_learning_uses_up_does_not_pass(tries):
    attempts = {"ann": itertools.count(), "nobody": itertools.count()}

    def lock_out(user):
        error = "locked" if next(attempts[user]) >= tries else "wrong password" if user == "ann" else "no such user"
        return f"{error} ref={uuid.uuid4()}"

    result = measure_leakage(lock_out, ["ann", "nobody"], observe=Mask(), bound=0.1)
    assert result.verdict == "inconclusive"
    assert "lock-out" in result.reason


@pytest.mark.parametrize("allowed", [6, 18, 22])
def test_a_rate_limit_that_sets_in_for_all_alike_does_not_pass(allowed):
    count = itertools.count()
    result = measure_leakage(
        lambda user: "denied" if next(count) < allowed else "wait", [0, 1], observe=Mask(), bound=0.3
    )
    assert result.verdict == "inconclusive"
    assert "rate limit" in result.reason


def test_a_lock_out_that_only_the_learning_meets_and_for_all_alike_is_no_obstacle():
    tries = defaultdict(itertools.count)
    users = {"known": AnyOf(range(10**9)), "unknown": AnyOf(range(-(10**9), 0))}
    assert measure_leakage(
        lambda u: "denied" if next(tries[u]) < 5 else "locked", users, observe=Mask(), bound=0.3
    ).passed


def test_rare_values_of_noise_in_the_learning_runs_raise_no_alarm():
    rng, secret = np.random.default_rng(0), np.arange(550) % 2
    counted = Series(Observations(("stdout",), [(n,) for n in range(100)]), secret, rng.integers(100, size=550))
    alarms = [rehearsal_guard(secret[:18], rng.integers(100, size=18), counted, 2, set()).alarm for _ in range(100)]
    assert sum(alarms) <= 1


def test_a_key_that_never_changes_is_not_printed_in_a_pattern():
    (mask,), later = learned(lambda now, count: f"denied sid=k3yOfTheProcess.{RNG.randbytes(16).hex()}")
    assert "k3y" not in mask.hidden
    assert mask.see(later()) == b"denied sid=k3yOfTheProcess." + b"*" * 32


def test_what_differs_between_the_values_of_a_class_is_not_masked():
    users = {"known": AnyOf(range(10**6, 2 * 10**6)), "unknown": AnyOf(range(2 * 10**6, 3 * 10**6))}
    result = measure_leakage(lambda user: json.dumps({"user": user}), users, observe=Mask(), bound=0.1)
    assert (result.verdict, result.leaks_through) == ("fail", "")


def test_masking_everything_is_refused():
    with pytest.raises(LeakageError, match="nothing to observe"):
        measure_leakage(lambda secret: random.random() + secret / 100, [0, 1], observe=Mask(), bound=0.1)


def test_runs_that_are_already_made_cannot_be_learned_from():
    with pytest.raises(LeakageError, match="give the patterns"):
        analyze_traces([(0, "a"), (1, "b")], observe=Mask(), bound=0.1)
