"""Logs that no single run's watch can read: those that are muted, added to by a handler, held back or made once."""

import contextvars
import functools
import itertools
import logging
import os
import random

import pytest

from pytest_leakage import analyze_traces, measure_dp, measure_leakage

USERS = {"known": "annabelle", "unknown": "zoe-smith"}
check = functools.partial(measure_leakage, secrets=USERS, bound=0.1, seed=0, ignore="time")
log = logging.getLogger("shop.login")


def guarded(say, logger=log, is_on=lambda logger: logger.isEnabledFor(logging.DEBUG)):
    def target(secret):
        if is_on(logger):
            logger.debug("%s", say(secret))
        return "ok"

    return target


@pytest.mark.parametrize(
    "target",
    [
        guarded(str),
        guarded(lambda secret: f"{os.urandom(4).hex()} {secret}"),
        guarded(str, logging.LoggerAdapter(log)),
        guarded(str, is_on=lambda logger: logger.getEffectiveLevel() <= logging.DEBUG),
    ],
    ids=["plain", "with a nonce", "through an adapter", "by the level"],
)
def test_a_log_behind_a_level_that_is_off_bars_a_pass(target, tmp_path):
    result = check(target, save_traces=tmp_path / "runs")
    assert result.verdict == "inconclusive"
    assert "every level of the logger shop.login" in result.reason
    assert not analyze_traces(tmp_path / "runs", bound=0.1).passed


def test_a_muted_log_in_a_branch_that_few_runs_take():
    calls = itertools.count()
    result = check(guarded(str, is_on=lambda logger: next(calls) % 16 > 9 and logger.isEnabledFor(logging.DEBUG)))
    assert "every level of the logger shop.login" in result.reason


def test_what_is_printed_behind_a_level_that_is_off():
    result = check(lambda secret: (log.isEnabledFor(logging.DEBUG) and print(secret)) or "ok")
    assert "shows in what it prints once every level" in result.reason


def test_both_ways_out_of_a_muted_log(caplog):
    assert check(guarded(str), ignore="time,logs").passed
    with caplog.at_level(logging.DEBUG, log.name):
        assert check(guarded(str)).leaks_through == "logs"


@pytest.mark.parametrize("say", [lambda _: "start", lambda _: os.urandom(4).hex()], ids=["steady", "a nonce"])
def test_a_harmless_muted_log_passes_and_reaches_no_handler(say, caplog):
    assert check(guarded(say)).passed
    assert not caplog.records


def test_the_muted_log_of_an_installed_package_is_listed():
    result = check(guarded(str, logging.getLogger("pytest.engine")))
    assert result.passed
    assert "logs that pytest would make at a level that is switched off" in result.not_observed


def test_a_muted_log_of_the_true_value_bars_a_private_pass():
    def mechanism(bit):
        guarded(str)(bit)
        return bit ^ (random.SystemRandom().random() < 0.4)

    result = measure_dp(mechanism, [(0, 1)], epsilon=1, tolerance=0.05, ignore="time", forks=False, seed=0)
    assert "every level of the logger shop.login" in result.reason


def test_what_a_handlers_filter_adds_to_a_record(monkeypatch):
    user, sender = contextvars.ContextVar("user"), logging.Handler()
    sender.emit = lambda record: None
    sender.addFilter(lambda record: setattr(record, "user", user.get()) or True)
    monkeypatch.setattr(log, "handlers", [sender])
    assert check(lambda secret: (user.set(secret), log.warning("denied"), "ok")[2]).leaks_through == "logs"


@pytest.mark.parametrize("say", [print, log.warning], ids=["printed", "logged"])
def test_secrets_that_are_held_back_and_flushed_together(say):
    waiting = []

    def target(secret):
        waiting.append(secret)
        if len(waiting) == 40:
            say(" ".join(waiting))
            waiting.clear()
        return "ok"

    assert "the secrets of many runs pile up" in check(target).reason


def test_a_secret_that_is_logged_only_once_among_lines_that_never_repeat():
    warn_once = functools.cache(lambda secret: secret == "annabelle" and log.warning("weak hash of %s", secret))
    result = check(lambda secret: log.info(os.urandom(4).hex()) or warn_once(secret) or "ok")
    assert "in its first run, and never again" in result.reason


def test_honest_logs_that_hold_the_words_of_the_secrets():
    coins = random.Random(0)

    def noisy(secret):
        answer = secret if coins.random() < 0.1 else coins.choice(["yes", "nay"])
        log.info("%s answered %s of %s", coins.random(), answer, "yes nay " * 8)
        return answer

    assert check(noisy, secrets=["yes", "nay"]).passed


def test_short_numbers_come_up_by_chance():
    coins = random.Random(0)
    timings = lambda _: log.info("took %s", [coins.randrange(100, 104) for _ in range(30)]) or "ok"  # noqa: E731
    assert check(timings, secrets=[100, 101]).passed


@pytest.mark.parametrize(("call", "passes"), [(0, True), (1, False)], ids=["on first use", "for the second secret"])
def test_a_warning_that_comes_once(call, passes):
    calls = itertools.count()
    assert check(lambda _: (next(calls) == call and log.warning("clipped")) or "ok").passed is passes


def test_a_first_message_from_a_logger_whose_name_holds_a_secrets_word():
    admin = logging.getLogger("shop.admin")
    connect = functools.cache(lambda: admin.info("connected"))
    assert check(lambda _: connect() or admin.info("denied") or "ok", secrets=["admin", "guest"]).passed


@pytest.mark.parametrize("by_secret", [False, True], ids=["for each public input", "for the second secret"])
def test_a_message_that_comes_once_beside_public_inputs(by_secret):
    load, calls = functools.cache(lambda language: log.info("loading %s", language)), itertools.count()

    def target(_, language):
        return (next(calls) == 1 and log.info("clipped") if by_secret else load(language)) or "ok"

    assert check(target, public=["de", "fr"]).passed is not by_secret


def test_a_users_logger_may_have_the_name_of_a_standard_module():
    assert "the logger random" in check(guarded(str, logging.getLogger("random"))).reason


def test_a_muted_log_that_was_watched_too_briefly_bars_a_pass(monkeypatch):
    monkeypatch.setattr("pytest_leakage.harness.sampling.attempt.LONGEST_PROBE_SECONDS", 0)
    assert "the time ran out while watching its logs" in check(guarded(lambda _: os.urandom(8).hex())).reason


def test_a_level_that_a_function_saves_and_restores_stays_as_it_was():
    quiet = logging.getLogger("shop.quiet")
    assert check(lambda _: quiet.setLevel(quiet.getEffectiveLevel()) or "ok").passed
    assert quiet.level > logging.DEBUG
