"""The sign that a target stopped doing its work, as a login does that locks after a few attempts.

All secrets then take the same time to be turned away. It shows in the words of the reply: a secret's first run gives
some, and its later ones settle on others. Numbers and codes in it are left out, as they may follow the time.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from pytest_leakage.harness.targets.run import Run
from pytest_leakage.reports.results.leakage import Guard

LOCKOUT = "lockout"
WORD = re.compile(r"(?<![\w+/\\-])[^\W\d]{2,}(?![\w+/\\-])")
CODE = re.compile(r"(?<!\S)\S*\\x\S*|(?<![\w.:-])(?=[\w.:-]*\d)[\w.:-]{27,}")
"""Binary data, or a signed token. Some letters in it may stand together by chance."""
MOST_BYTES = 2**18
MOST_STATUS = 999
"""A function that returns a whole number up to this may mean a status, or how many attempts are left."""
ALARM = (
    "the replies to a secret changed for good after the first, so the runs may only have been turned away, as by a "
    "lockout: reset the target in setup= or, if the later replies are right, say so with expect="
)

Wording = tuple[int | str, frozenset[str]]


def wording(run: Run) -> Wording:
    """How the run ended, and the plain words of its reply or of the object that it kept."""
    if run.is_process or run[3] is None:
        text = run.stdout[:MOST_BYTES].decode(errors="backslashreplace")
        return run.status if run.is_process else 0, _words(text)
    if type(run[3]) is int and abs(run[3]) <= MOST_STATUS:
        return run[3], frozenset()
    try:
        return 0, _words(repr(run[3])[:MOST_BYTES])
    except Exception:  # As for a very large integer.
        return 0, frozenset()


def _words(text: str) -> frozenset[str]:
    return frozenset(WORD.findall(CODE.sub(" ", " ".join(set(text.split())))))


class LaterReplies:
    """Follows the replies to the secrets whose `first` ones are given."""

    def __init__(self, first: Mapping[int, Wording]) -> None:
        self._first, self._last = first, dict(first)
        self._runs, self._in_a_row = Counter[int](), Counter[int]()

    def add(self, secrets: Iterable[int], runs: Iterable[Run]) -> None:
        """Take the next runs."""
        for secret, run in zip(secrets, runs, strict=True):
            if secret in self._first:
                now = wording(run)
                self._in_a_row[secret] = 1 + self._in_a_row[secret] * (now == self._last[secret])
                self._last[secret] = now
                self._runs[secret] += 1

    @property
    def changed(self) -> bool:
        """Whether the later half of some secret's replies were all alike, and unlike its first."""
        settled = (secret for secret, runs in self._runs.items() if 2 * self._in_a_row[secret] > runs)
        return any(self._last[secret] != self._first[secret] for secret in settled)

    def guard(self) -> Guard:
        """The finding on the replies so far."""
        return Guard(LOCKOUT, self.changed, ALARM if self.changed else "the replies were not seen to change for good")
