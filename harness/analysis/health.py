"""A program that never ran leaks nothing, and nor does one that is looked at in the wrong place. Neither may pass."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer
from pytest_leakage.harness.observers.channels import FilesWritten
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.targets.credentials import announce_cookies, announce_given_out
from pytest_leakage.harness.targets.function.laziness import is_unfinished
from pytest_leakage.harness.targets.responses import (
    OK_REDIRECTS,
    OK_STATUSES,
    REDIRECTS,
    UNAUTHORIZED,
    is_server_trouble,
)
from pytest_leakage.harness.targets.run import (
    BODY,
    COOKIES,
    EXIT,
    HEADERS,
    PRINTED,
    RETURNED,
    STDERR,
    TRAFFIC,
    TRANSFER,
    Ending,
    Run,
)
from pytest_leakage.harness.values import Frozen, as_text, freeze
from pytest_leakage.harness.values.responses import DEAD_END, REDIRECTED, refreshed_pages

HOPELESS_TIME_OUTS = 8
MOST_FAILING = 0.95
MOST_FAILING_RESPONSES = 0.5
"""Failures that strike all secrets alike thin out a leak, and a server that is overloaded gives many."""
REFRESH_HEADER = re.compile(rb"(?im)^refresh: *\d *[;,]")
REFRESH_TAG = re.compile(rb"""(?i)<meta(?=[^<>]*http-equiv=["']?refresh)[^<>]*content=["']?\d *[;,]""")
"""Both match only a delay of under ten seconds. A longer one is for a session that has been idle."""
NO_FILES = freeze({})


class Health:
    """Keeps count of the runs that failed, and holds each run to the user's `expect`."""

    def __init__(self, view: View, secrets: int, expect: Callable[[Any], Any] | None) -> None:
        self.runs = self.failures = 0
        self.processes = False
        """Whether a function returned finished processes."""
        self.responses = False
        """Whether it returned HTTP responses, which count as processes too."""
        self._view = view
        self._expect = expect
        self._succeeded = self._printed = self._let_in = False
        self._turned_away: Run | None = None
        self._failure: Run | None = None
        self._time_outs_left = min(secrets, HOPELESS_TIME_OUTS)
        self._none_will_do = bool(view.time) or view.has_functions or not view.looks_at(RETURNED)

    def note(self, run: Run) -> None:
        """Take a run. One that is equal to an earlier run that did not fail may be left out."""
        if is_response := run[0] is not Ending.RETURNED and run.is_response:
            # It may come from a function, a file or another process.
            announce_cookies(b"\n".join(as_text(run.channel(name)) for name in (COOKIES, TRANSFER)))
            announce_given_out(b"\n".join(as_text(run.channel(name)) for name in (HEADERS, BODY, TRANSFER)))
        if self._expect:
            self._require_expected(self._expect, run)
        ending = run[0]
        if ending is Ending.RETURNED:
            printed = len(run[1]) > 1 and any(map(run.channel, self._view.observed_channels() & {*PRINTED.values()}))
            self._printed |= printed
            self._succeeded |= printed or self._none_will_do or run.channel(RETURNED) is not None
            return
        if RETURNED in run[1]:
            self.processes |= run.is_process
            self.responses |= is_response
        if self._is_normal_response(run) if is_response else self._is_normal(run):
            self._succeeded = True
            if is_response and (run.exit == UNAUTHORIZED or _was_redirected(run) or _refreshes(run)):
                self._turned_away = run
            else:
                self._let_in = True
            return
        self._failure = self._failure or run
        self.failures += 1
        self._time_outs_left -= run.timed_out
        if not self._time_outs_left and not self._succeeded:
            raise LeakageError(self.failing())

    def _is_normal(self, run: Run) -> bool:
        if TRAFFIC in run[1]:
            return bool(run.stdout.strip(b"-; "))  # A connection on which nothing is sent is not enough.
        answered = run.ending in (Ending.REPLIED, Ending.QUIT) and run.stdout.endswith(b"\n")
        return answered or (run.ending is Ending.EXITED and run.exit in self._view.traits.ok_exits)

    def _is_normal_response(self, run: Run) -> bool:
        if run.ending is not Ending.REPLIED or is_server_trouble(run.exit) or _is_dead_end(run):
            return False
        if RETURNED in run[1]:  # A function has no ok_statuses, so it is expect= that vouches for an odd one.
            return run.exit in OK_STATUSES or self._expect is not None
        return run.exit in self._view.traits.ok_exits

    def _require_expected(self, expect: Callable[[Any], Any], run: Run) -> None:
        if not (problem := why_unexpected(expect, run.outcome)):
            return
        # A page may show its message, and then refresh to one that has none.
        shown = refreshed_pages(as_text(run.channel(TRANSFER))) if run.is_response else ()
        if all(why_unexpected(expect, Run.of_response(page).outcome) for page in shown):
            raise LeakageError(
                f"expect= {problem} for a run that gave {run.summary()}. The set-up is broken, so the runs would "
                "say nothing of the real program. Correct it, or what is expected."
            )

    def notes(self) -> list[str]:
        """What the result must say of failed runs."""
        if not self._failure:
            return []
        failed = f"{self.failures:,} of {self.runs:,} runs failed"
        return [f"{failed}, and count as observations ({self._failure.summary()})."]

    def problem(self, observations: Sequence[tuple[Frozen, ...]]) -> str:
        """Why the runs so far, with these distinct observations, show a broken set-up; or nothing."""
        return self.failing() or self._blindness(observations) or self._unconfirmed()

    def _unconfirmed(self) -> str:
        """A gate in front of the endpoint gives everyone 401 or a redirect, just as a login that hides well does."""
        if not self._turned_away or self._let_in or self._expect:
            return ""
        return (
            f"every run was refused or redirected ({self._turned_away.summary()}), as it would be if something in "
            "front of the endpoint turned it away unread. If that is the endpoint's own reply, say so with some of its "
            'words, as in expect="Wrong user or password".'
        )

    def failing(self) -> str:
        """Why the runs so far show a target that does not work; or nothing."""
        most = MOST_FAILING_RESPONSES if self._failure and self._failure.is_response else MOST_FAILING
        if self._succeeded and self.failures <= most * self.runs:
            return ""
        if not self._failure:
            return (
                "the function returned None on every run, so there is nothing to observe. Return what the observer "
                'would see or, if that is what it prints, pass observe="stdout".'
            )
        which = f"{self.failures:,} of {self.runs:,} runs" if self._succeeded else "every run"
        return f"{which} failed ({self._failure.summary()}). {_advice(self._failure)}"

    def _blindness(self, observations: Sequence[tuple[Frozen, ...]]) -> str:
        view = self._view
        sees_something = view.time or view.looks_at(RETURNED) or self._printed or self.processes
        if RETURNED in view.traits.channels and not sees_something:
            return "this observer sees nothing of what a function returns. Leave out observe=, or give a function."
        of_a_server = self.responses or not {BODY, TRAFFIC}.isdisjoint(view.traits.channels)
        lacks = {STDERR, EXIT} if TRAFFIC in view.traits.channels else {STDERR}
        channels = {one.channel if isinstance(one, Observer) else "" for one in view.observers.values()}
        if of_a_server and channels <= lacks and not (view.time or self._printed):
            return f"a response or traffic has no {min(channels)}, so this observer sees nothing. Leave out observe=."
        for index, (name, observer) in enumerate(view.observers.items()):
            if not isinstance(observer, Observer) and all(seen[index] is None for seen in observations):
                return f"the function {name} in observe= returned None on every run. Return what it sees."
            if isinstance(observer, FilesWritten) and all(seen[index] == NO_FILES for seen in observations):
                return (
                    f"no run left a file that matches {observer.pattern} in its fresh directory. Correct the "
                    "pattern, or have the program write to a relative path."
                )
        return ""


def _was_redirected(run: Run) -> bool:
    return bool(REDIRECTED.search(as_text(run.channel(TRANSFER))))


def _is_dead_end(run: Run) -> bool:
    return DEAD_END in as_text(run.channel(TRANSFER))


def _refreshes(run: Run) -> bool:
    """Whether it sends a browser on to another page by a refresh that was not followed."""
    return bool(REFRESH_HEADER.search(as_text(run.channel(HEADERS))) or REFRESH_TAG.search(run.stdout))


def _advice(failure: Run) -> str:
    if failure.is_response:
        return _advice_on_response(failure)
    if TRAFFIC in failure.channels:
        return "The client must send through the port that it is given, not to the server's own, before it returns."
    return {
        Ending.EXITED: f"Correct the command; if that status is normal, pass ok_exits=[{failure.exit}].",
        Ending.TIMED_OUT: "Raise timeout= if the program is slow; see that it does not wait for more input.",
        Ending.RAISED: "Correct the function; if that is normal, catch the exception and return it as text.",
    }.get(failure.ending, "The program must answer each line with a line, until stdin ends.")


def _advice_on_response(failure: Run) -> str:
    status = failure.exit
    if failure.ending is not Ending.REPLIED:
        return "Raise timeout= if the server is slow." if failure.timed_out else "Check the port, and http or https."
    if is_server_trouble(status):
        return (
            "Switch off the server's rate limit for the test, or lower rate=." if status == 429 else "Mend the server."
        )
    if _is_dead_end(failure):
        return (
            "The page refreshes to another origin or without end, so a message there was not seen. Correct that; to "
            "check the first page alone, pass follow_redirects=False."
        )
    if status in OK_REDIRECTS and RETURNED in failure.channels:
        return (
            "The page that it leads to may tell the secret. Have the client follow redirects; to check the redirect "
            f"alone, pass expect=lambda reply: reply.status_code == {status}."
        )
    if RETURNED not in failure.channels and (status in OK_REDIRECTS or _was_redirected(failure)):
        where = "to another origin or in a circle" if status in REDIRECTS else "to this page, which does not work"
        return f"A redirect leads {where}. Correct that; to check the redirect alone, pass follow_redirects=False."
    fix = {
        403: "If the page has a CSRF token, fetch it with form=",
        404: "Correct the URL",
        405: "Correct the method",
    }.get(status, "Use the URL that it leads to" if status < 400 else "Correct the request")
    normal = f"expect=lambda reply: reply.status_code == {status}" if RETURNED in failure.channels else ""
    return f"{fix}; if that status is normal, pass {normal or f'ok_statuses=[{status}]'}."


def why_unexpected(expect: Callable[[Any], Any], outcome: Callable[[], Any]) -> str:
    """What is wrong with an outcome, in words that read on from "expect="; or nothing if `expect` accepts it."""
    try:
        answer = expect(outcome())
        if is_unfinished(answer):
            raise TypeError("it must give true or false at once, and not a coroutine or generator")
        return "" if answer else "is false"
    except Exception as error:
        return f"raised {type(error).__name__}: {error},"
