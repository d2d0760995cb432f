"""What an observer can see but the check does not observe: it is watched, and can fail the check."""

import asyncio
import functools
import hashlib
import itertools
import logging
import os
import random
import socket
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import strategies as st
from programs import compiled, server, sh

from pytest_leakage import LeakageError, Mask, Number, analyze_traces, measure_leakage
from pytest_leakage.reports.html import render_html
from pytest_leakage.reports.markdown import render_markdown
from pytest_leakage.reports.results.audit import Audit
from pytest_leakage.reports.text import describe

check = functools.partial(measure_leakage, secrets=[0, 1], bound=0.1, seed=0)
log = logging.getLogger("watched.app")
silent = logging.getLogger("watched.silent")
silent.propagate = False
silent.setLevel(logging.CRITICAL)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nonce():
    return os.urandom(8).hex()


def answering(effect):
    return lambda secret: (effect(secret), "ok")[1]


def in_a_thread(secret):
    thread = threading.Thread(target=print, args=(secret,))
    thread.start()
    thread.join()


def logged_exception(secret):
    try:
        raise KeyError(secret)
    except KeyError:
        log.exception("failed")


def from_two_lines(say):
    def effect(secret):
        if secret:
            return say("denied")
        return say("denied")

    return effect


class Named:
    def __init__(self, name):
        self.name = name

    def __repr__(self):
        return "Named(...)"

    def __str__(self):
        return str(self.name)


EFFECTS = {
    "an adapter's debug log": ("logs", lambda s: logging.LoggerAdapter(log, {}).debug("user %s", s)),
    "the text of an extra": ("logs", lambda s: log.warning("denied", extra={"user": Named(s)})),
    "a logged stack": ("logs", from_two_lines(lambda text: log.warning(text, stack_info=True))),
    "print": ("printed", lambda s: print(end=" " * s)),
    "stderr": ("printed", lambda s: print(s, file=sys.stderr)),
    "which stream": ("printed", lambda s: print("x", file=[sys.stdout, sys.stderr][s])),
    "bytes": ("printed", lambda s: sys.stdout.buffer.write(b"%d" % s)),
    "descriptor": ("printed", lambda s: os.write(2, b"%d" % s)),
    "first stream": ("printed", lambda s: sys.__stdout__.write(str(s))),
    "child process": ("printed", lambda s: subprocess.run(["echo", str(s)])),
    "thread": ("printed", in_a_thread),
    "debug log": ("logs", lambda s: log.debug("token %s", s)),
    "log beside a nonce": ("logs", lambda s: log.info("request %s for %s", nonce(), s)),
    "silent logger": ("logs", lambda s: silent.debug("%s", s)),
    "level": ("logs", lambda s: log.log(10 + s, "denied")),
    "extra": ("logs", lambda s: log.info("denied", extra={"user": s})),
    "line of a log": ("logs", from_two_lines(log.error)),
    "line of a silent log": ("logs", from_two_lines(silent.debug)),
    "line of a warning": ("logs", from_two_lines(warnings.warn)),
    "exception": ("logs", logged_exception),
    "warning": ("logs", lambda s: s and warnings.warn("weak key", DeprecationWarning, stacklevel=1)),
    "file": ("files", lambda s: open("out", "w").write(str(s))),  # noqa: PTH123, SIM115
    "sleep": ("time", lambda s: time.sleep(0.002 * s)),
}


@pytest.mark.filterwarnings("ignore:weak key", "ignore:denied")
@pytest.mark.parametrize(("channel", "effect"), EFFECTS.values(), ids=EFFECTS)
def test_a_side_effect_fails_until_it_is_ignored(channel, effect):
    result = check(answering(effect), ignore=None if channel == "time" else "time")
    assert (result.verdict, result.leaks_through) == ("fail", channel)
    assert result.lower > 0.1
    ignoring = check(answering(effect), ignore=[channel, "time", "printed"])
    assert ignoring.passed
    assert channel in ignoring.ignored
    assert channel not in ignoring.watched


def test_a_stream_that_was_taken_before_the_check_is_watched():
    assert check(answering(lambda s, stream=sys.stderr: stream.write(str(s)))).leaks_through == "printed"


@pytest.mark.parametrize("how", ["workers", "executor"])
@pytest.mark.parametrize("effect", ["print", "descriptor", "debug log"])
def test_runs_side_by_side_are_watched(how, effect):
    with ThreadPoolExecutor(3) as pool:
        options = {"workers": 3} if how == "workers" else {"executor": pool}
        result = check(answering(lambda s: (time.sleep(0.0003), EFFECTS[effect][1](s))), **options)
    assert result.leaks_through == EFFECTS[effect][0]


def test_what_is_printed_or_logged_still_arrives_and_nothing_stays_redirected(capsys, caplog):
    def state():
        descriptors = len(list(Path("/dev/fd").iterdir()))
        return sys.stdout, sys.stderr, logging.Logger.isEnabledFor, warnings.showwarning, descriptors

    before = state()
    result = check(answering(lambda s: (print("said"), log.warning("shown"), log.debug("hidden"))), runs=100)
    assert result.passed
    assert capsys.readouterr().out.count("said\n") >= 100
    assert {record.message for record in caplog.records} == {"shown"}
    assert state() == before


NOISES = {"logs": lambda s: log.debug("request %s", nonce()), "printed": lambda s: print(nonce())}


@pytest.mark.parametrize(("channel", "effect"), NOISES.items(), ids=NOISES)
def test_harmless_noise_passes_and_is_watched_for_longer(channel, effect):
    result = check(answering(effect))
    varying = {watch.name: watch for watch in result.watches if watch.varies and watch.name != "time"}
    assert list(varying) == [channel]
    watch = varying[channel]
    assert result.passed
    assert watch.runs >= 128
    assert f"{watch.name} ({watch.runs:,} runs)" in describe(result)


def test_a_stream_that_is_named_is_observed_and_naming_narrows_the_rest():
    def printing(stream):
        return answering(lambda s: print(s, file=getattr(sys, stream)))

    assert check(printing("stderr"), observe=["stdout", "stderr"]).verdict == "fail"
    assert check(printing("stdout"), observe="stdout").verdict == "fail"
    narrowed = check(printing("stdout"), observe="length")
    assert narrowed.passed
    assert (narrowed.watched, narrowed.not_observed) == (("time",), ("printed", "logs", "files"))


def test_a_leak_that_needs_the_output_too_is_found():
    coins = random.Random(0)

    def lying(tell):
        return lambda secret: (lie := coins.getrandbits(1), tell(lie), secret ^ lie)[2]

    assert check(lying(lambda lie: log.debug("%s", lie))).leaks_through == "logs"
    assert check(lying(lambda lie: time.sleep(0.002 * lie))).leaks_through == "time"


def test_a_rare_leak_is_followed_up_and_a_small_one_is_reported():
    def revealing(share):
        coins = random.Random(1)
        return answering(lambda s: coins.random() < share and log.debug("%s", s))

    assert check(revealing(0.2)).verdict == "fail"
    small = check(revealing(0.04), runs=4000)
    assert small.passed
    assert "bit is proven through logs" in describe(small)
    assert check(revealing(0.04), runs=4000, strict=True).leaks_through == "logs"
    assert "do not tell whether that is within the bound" in check(revealing(0.1), runs=1000).reason


def test_one_secret_in_hundreds_is_noticed_beside_noise():
    coins = random.Random(0)
    target = answering(lambda s: (s == 7 or coins.random() < 0.3) and log.debug("retry"))
    assert check(target, secrets=range(300)).leaks_through == "logs"


def test_a_skipped_hash_fails_and_its_twin_passes():
    def login(hashes):
        return lambda known: (hashes(known) and hashlib.pbkdf2_hmac("sha256", b"p", b"s", 8000), 401)[1]

    skipped = check(login(bool))
    assert (skipped.leaks_through, skipped.runs < 200) == ("time", True)
    assert skipped.timing.medians["0"] < skipped.timing.medians["1"]
    assert check(login(lambda known: True)).passed


def test_a_slower_binary_or_reply_fails(tmp_path):
    source = "#include <unistd.h>\nint main(int n, char **v) { if (v[1][0] == '1') usleep(10000); return 0; }"
    assert check(sh(f"exec {compiled(tmp_path, source)} $1")).leaks_through == "time"
    slow = server(tmp_path, "time.sleep(0.002 * (secret == '99')); print('ok')")
    assert check(slow, secrets=range(100)).leaks_through == "time"


@pytest.mark.parametrize(
    "script",
    [
        "echo $1 > out.log",
        "echo $$ $1 >> app.log",
        "mkdir -p deep/er; echo $1 > deep/er/out",
        "echo $1 > $TMPDIR/out",
        "echo $1 > $(mktemp)",
        "if [ $1 = 0 ]; then touch flag; else rm -f flag; fi",
        "touch out; chmod 60$1 out",
    ],
)
@pytest.mark.parametrize("options", [{}, {"fresh_dir": True}])
def test_a_file_that_tells_fails(script, options):
    assert check(sh(script, **options), ignore="time").leaks_through == "files"


def test_files_of_a_persistent_process_and_of_workers_are_watched(tmp_path):
    program = server(tmp_path, "open('out', 'w').write(secret); print()")
    assert check(program).leaks_through == "files"
    assert check(sh("echo $1 > out"), workers=2).leaks_through == "files"


def test_a_harmless_file_passes():
    result = check(sh("echo $$ > out.log; echo ok"))
    assert result.passed
    assert "files" in result.watched


def test_a_removed_file_matches_its_pattern():
    program = sh("echo ok > new.log; [ $1 = 0 ] || rm old.log", files={"old.log": "x"})
    assert check(program, observe="files=*.log").verdict == "fail"


def test_what_a_mask_took_out_is_watched():
    greedy = functools.partial(check, lambda s: f'value="{nonce()}" role="{s}"')
    assert greedy(observe=Mask(r'value=".*"')).leaks_through == "masked"
    ignoring = greedy(observe=Mask(r'value=".*"'), ignore="masked")
    assert ignoring.passed
    assert 'The mask blanked 100% of the text: stdout matching value=".*".' in ignoring.notes


def test_what_was_rounded_away_is_watched_in_every_source(tmp_path):
    coins = random.Random(0)
    pairs = sorted((s, (120, 880)[s] + coins.randrange(40)) for s in (0, 1) * 500)
    (tmp_path / "runs.csv").write_text("secret,value\n" + "".join(f"{s},{value}\n" for s, value in pairs))
    for source in (pairs, "runs.csv"):
        assert analyze_traces(source, bound=0.1, observe=Number(1000)).leaks_through == "masked"
        assert analyze_traces(source, bound=0.1, observe=Number(1000), ignore="masked").passed


@pytest.mark.parametrize(
    "target", [answering(EFFECTS["debug log"][1]), answering(EFFECTS["sleep"][1]), sh("echo $1 > out")]
)
def test_saved_runs_keep_what_was_watched(target, tmp_path):
    live = check(target, save_traces=tmp_path / "runs")
    again = analyze_traces(tmp_path / "runs", bound=0.1)
    assert (again.verdict, again.leaks_through, again.lower) == ("fail", live.leaks_through, live.lower)


def test_a_search_looks_at_what_is_watched():
    target = answering(lambda s: s > 5000 and log.debug("large"))
    assert measure_leakage(target, st.integers(0, 10**6), bound=0.1, seed=0).leaks_through == "logs"


def test_every_summary_says_what_was_ignored():
    result = check(lambda secret: "ok", ignore="logs, Time", claim="The reply hides the vote")
    audit = Audit(checks=(result,))
    first_table = render_html(audit).partition('<ol class="verdicts">')[2].partition("</ol>")[0]
    for summary in (describe(result), render_markdown(audit), first_table):
        assert "Ignored: time, logs" in summary
        assert "The reply hides the vote" in summary
        assert "very run gave ok" in summary
    with pytest.raises(LeakageError, match="Did you mean logs"):
        check(lambda secret: "ok", ignore="log")


def test_a_program_that_answers_alike_only_at_first_does_not_pass():
    calls = itertools.count()
    assert check(lambda secret: secret if next(calls) > 200 else 0).verdict == "fail"


def test_a_function_runs_as_it_would_unwatched():
    """Were its logger said to be on, or its warning not raised, it would take another branch and seem harmless."""

    def guarded(secret):
        return "ok" if silent.isEnabledFor(logging.DEBUG) else secret

    def warns(secret):
        try:
            warnings.warn("old", DeprecationWarning, stacklevel=1)
        except DeprecationWarning:
            return secret
        return "ok"

    assert check(guarded).verdict == "fail"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert check(warns).verdict == "fail"


@pytest.mark.parametrize(
    ("effect", "runs", "bound"),
    [
        (lambda s: log.info("id %s token %s", nonce(), s), 80, 0.1),
        (lambda s: log.info("%s", s), 32, 0.5),
        (lambda s: time.sleep(0.02 * s), 32, 0.5),
    ],
)
def test_a_check_that_ends_before_its_watch_is_settled_does_not_pass(effect, runs, bound):
    assert check(answering(lambda s: None), runs=runs, bound=bound, ignore="time").passed
    assert not check(answering(effect), runs=runs, bound=bound).passed


def test_a_leak_that_needs_two_watched_things_is_found():
    coins = random.Random(0)

    def split(secret):
        pad = coins.getrandbits(1)
        log.info("%s", pad)
        print(secret ^ pad)

    assert check(split).leaks_through == "together"


def test_what_a_call_leaves_running_is_credited_to_it():
    async def in_a_task(secret):
        async def audit():
            await asyncio.sleep(0.001)
            log.info("user %s", secret)

        tasks.append(asyncio.create_task(audit()))

    tasks = []
    assert check(in_a_task).leaks_through == "logs"
    assert check(lambda s: threading.Timer(0.002, log.info, ["user %s", s]).start()).leaks_through == "logs"


def test_a_log_that_comes_later_than_the_usual_wait_is_credited(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.targets.function.leftovers.LEFTOVER_SECONDS", 0.002)
    late = answering(lambda s: threading.Timer(0.01, log.info, ["user %s", s]).start())
    assert check(late, ignore="time").leaks_through == "logs"


@pytest.mark.parametrize("started", [True, False], ids=["in use", "new"])
def test_what_the_worker_of_a_pool_logs_is_credited(started):
    with ThreadPoolExecutor(1) as pool:
        if started:
            pool.submit(int).result()
        late = answering(lambda s: pool.submit(lambda: time.sleep(0.003) or log.info("user %s", s)))
        assert check(late, ignore="time").leaks_through == "logs"


def test_a_timer_that_says_nothing_is_not_waited_for_longer(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.targets.function.leftovers.LEFTOVER_SECONDS", 0)
    waits = set()

    class Timer(threading.Timer):
        def join(self, timeout=None):
            waits.add(timeout)

    assert check(
        answering(lambda s: (Timer(0.002, int).start(), time.sleep(0.001), log.info("hi"))), ignore="time"
    ).passed
    assert waits == {0}


def test_a_log_of_many_lines_hides_nothing():
    def chatty(secret):
        for step in range(40):
            log.debug("step %s was done in the usual way", step)
        log.debug("request %s token %s", nonce(), secret)

    assert check(chatty).leaks_through == "logs"


@pytest.mark.parametrize("channel", ["logs", "masked"])
def test_a_search_finds_a_word_beside_a_nonce_and_a_counter(channel):
    slow_counter = itertools.count()

    def target(key):
        text = f"{next(slow_counter) // 100} {nonce()} weak={key % 64 == 37}"
        return log.info(text) or "ok" if channel == "logs" else f"id={text}"

    observe = Mask("id=(.*)", keep_length=False) if channel == "masked" else None
    result = measure_leakage(target, st.integers(0, 1000), observe=observe, ignore="time", bound=0.1, seed=0)
    assert (result.leaks_through, result.secrets) == (channel, ("0", "37"))


def test_what_a_function_sends_is_listed_as_not_observed():
    sender, receiver = socket.socketpair()
    with sender, receiver:
        result = check(answering(lambda secret: (sender.send(bytes([secret])), receiver.recv(1))), ignore="time")
    assert "what it sends through sockets" in result.not_observed
    assert not any("sockets" in name for name in check(lambda secret: "ok").not_observed)
