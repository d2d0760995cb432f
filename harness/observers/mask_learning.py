"""Finding the patterns for `Mask()`: the places in an output that are new each time the same input is sent.

A place is masked only if it holds a value of its own in each of several stretches of time, as a token, a date or a
counter does. It must take at least three values, none of which lasts into the next stretch or comes back, and they must
count upwards or have five characters or more. So a coin, a small noisy number and a lock-out stay under the upper
limit, and so does whatever differs only between inputs.

A date is blanked whole. The length of a token stays observed, but not that of a number.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from pytest_leakage.harness.observers.mask import Mask, Rule, maskable_texts, streams_of
from pytest_leakage.harness.targets.run import Run

TIME_OF_DAY = rb"\d\d:\d\d:\d\d(?:[.,]\d+)?"
FORMATS = (
    rb"[A-Z][a-z]{2}, \d\d[ -]\w{3}[ -]\d+ \d\d:\d\d:\d\d",
    rb"\d{4}-\d\d-\d\d[T ]" + TIME_OF_DAY,
    TIME_OF_DAY,
    rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    rb"-?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]\d+)",
)
"""Each is one value, though it has separators inside and only its end may have changed so far."""
IN_WORDS = rb"[\w+/%-]"
WORD = re.compile(b"|".join([*(rb"(?:%s)(?![a-z\d])" % one for one in FORMATS), IN_WORDS + rb"+(?:=+(?![\w\"']))?"]))
ANY_WORD = rb"[\w+/%=-]+"
LIKE_A_KEY = re.compile(rb"(?=.*\d).{8,}|(?=.*[A-Z].*[a-z].*[A-Z]).{20,}")
ALPHABETS = (rb"\d", rb"[0-9a-f]", rb"[A-Za-z0-9]", rb"[\w-]", rb"[\w+/%=-]")
LEAST_VALUES = 3
"""A lock-out changes a reply once. A clock changes it again and again."""
SHORTEST_TOKEN = 5
"""A shorter value that does not count upwards may be noise on the secret, which a mask must not take."""
CONTEXTS = (1, 2, 3, 5, 8, 13, 21, 34)
"""So many words before a place are tried, until its pattern matches nothing that should stay in sight."""
MOST_RULES = 64


Place = tuple[int, int]


class Rehearsed(NamedTuple):
    """One run that is not counted."""

    request: int
    """Equal for runs with the same input."""
    phase: int
    """The stretch of time. More than a second lies between two of them."""
    run: Run


class _Text(NamedTuple):
    """One text of one run, with its words and the place of each."""

    source: Rehearsed
    text: bytes
    words: list[re.Match[bytes]]
    places: list[Place]


def learn_masks(rehearsed: Sequence[Rehearsed]) -> list[Mask]:
    """A mask for each stream in which something is new every time."""
    streams = dict.fromkeys(name for one in rehearsed for name in streams_of(one.run))
    rules = {stream: _Stream(stream, rehearsed).rules() for stream in streams}
    return [Mask.of(stream, found) for stream, found in rules.items() if found]


class _Stream:
    """The words of one stream in all the runs, by place."""

    def __init__(self, stream: str, rehearsed: Sequence[Rehearsed]) -> None:
        self._texts = [text for one in rehearsed for text in _texts(stream, one)]
        self._values: dict[Place, dict[int, list[tuple[int, bytes]]]] = defaultdict(lambda: defaultdict(list))
        for text in self._texts:
            for place, word in zip(text.places, text.words, strict=True):
                self._values[place][text.source.request].append((text.source.phase, word[0]))
        self._last_phase = max(one.phase for one in rehearsed)
        self._takes_too_much = cache(self._masks_what_lasts)  # Many places give one pattern.

    def rules(self) -> list[Rule]:
        rules: list[Rule] = []
        tried: set[tuple[Place, int]] = set()
        for text in self._texts:
            covered = {at for rule in rules for at in _masked_words(text, rule.pattern)}
            for at, place in enumerate(text.places):
                key = place, text.source.request
                if key in tried or len(rules) == MOST_RULES:
                    continue
                tried.add(key)
                values = self._values[place][text.source.request]
                if at in covered or not _is_always_new(values):
                    continue
                if rule := self._rule(text, at, [value for _, value in values]):
                    rules.append(rule)
                    covered |= _masked_words(text, rule.pattern)
        return rules

    def _rule(self, text: _Text, at: int, values: list[bytes]) -> Rule | None:
        """The rule with the least context that masks no place which should stay in sight, if there is one."""
        shape, keep_length = _shape(values)
        for words in CONTEXTS:
            pattern = re.compile(self._context(text, at, words) + shape)
            if not self._takes_too_much(pattern) and at in _masked_words(text, pattern):
                return Rule(pattern, keep_length)
        return None

    def _context(self, text: _Text, at: int, words: int) -> bytes:
        """A pattern for the text before a word, back to so many other words."""
        first = max(at - words, 0)
        done = text.words[first].start() if at >= words else 0
        pieces = [rb"\b" if re.match(rb"\w", text.text[done:]) else b""] if at >= words else [rb"\A"]
        for word, place in zip(text.words[first:at], text.places[first:at], strict=True):
            values = [value for seen in self._values[place].values() for _, value in seen]
            # A word that looks like a key is not printed, and would be another one in the next process.
            fixed = len(set(values)) == 1 and not LIKE_A_KEY.fullmatch(word[0])
            own = _literal(word[0]) if fixed else _format_of(values) or ANY_WORD
            pieces += [_literal(text.text[done : word.start()]), own]
            done = word.end()
        return b"".join([*pieces, _literal(text.text[done : text.words[at].start()])])

    def _masks_what_lasts(self, pattern: re.Pattern[bytes]) -> bool:
        """Whether it masks a word that one input gave in both the first phase and the last."""
        for text in self._texts:
            for at in _masked_words(text, pattern):
                values = self._values[text.places[at]][text.source.request]
                if {0, self._last_phase} <= {phase for phase, value in values if value == text.words[at][0]}:
                    return True
        return False


def _texts(stream: str, source: Rehearsed) -> Iterator[_Text]:
    """A place is told by the separators before it on its line, so a line that comes and goes moves few others."""
    seen: Counter[int] = Counter()
    for path, text in maskable_texts(streams_of(source.run).get(stream)):
        words, places = list(WORD.finditer(text)), []
        line, done = hash(path), 0
        for word in words:
            _, new_line, between = text[done : word.start()].rpartition(b"\n")
            line, done = hash((hash(path) if new_line else line, between)), word.end()
            seen[line] += 1
            places.append((line, seen[line]))
        yield _Text(source, text, words, places)


def _is_always_new(values: list[tuple[int, bytes]]) -> bool:
    """Whether no value lasts from one phase to the next or comes back, and they look like tokens or count up."""
    streaks = [value for value, _ in groupby(value for _, value in values)]
    if len(streaks) < LEAST_VALUES or not len(set(values)) == len(set(streaks)) == len(streaks):
        return False
    counts_up = all(map(bytes.isdigit, streaks)) and all((len(a), a) < (len(b), b) for a, b in pairwise(streaks))
    plain_words = all(re.fullmatch(rb"[A-Z]?[a-z]{1,11}", value) for value in streaks)
    return counts_up or (max(map(len, streaks)) >= SHORTEST_TOKEN and not plain_words)


def _masked_words(text: _Text, pattern: re.Pattern[bytes]) -> set[int]:
    """The numbers of the words of which a pattern blanks some part."""
    masked = set()
    for found in pattern.finditer(text.text):
        at = bisect_right(text.words, found.start(1), key=re.Match.end)
        while at < len(text.words) and text.words[at].start() < found.end(1):
            masked.add(at)
            at += 1
    return masked


def _shape(values: list[bytes]) -> tuple[bytes, bool]:
    """A pattern with one group for such values, and whether their length stays in sight."""
    if known := _format_of(values):
        return b"(%s)" % known, len(set(map(len, values))) == 1 and known != FORMATS[-1]
    # Parts at either end that never changed, such as the `user-` of an id, are not part of the token.
    start = _shared(rb"(?:[A-Za-z]+[-_/]|/)*", values)
    end = _shared(rb"(?:[A-Za-z]*[-_/])*", [value[len(start) :][::-1] for value in values])[::-1]
    values = [value[len(start) : len(value) - len(end)] for value in values]
    alphabet = _alphabet(values)
    lengths = set(map(len, values))
    # A counter grows by a digit now and then, which would look like drift.
    keep_length = alphabet != rb"\d" and len(lengths) == 1
    count = b"{%d}" % lengths.pop() if keep_length else b"+"
    return b"%s(%s%s)%s" % (_literal(start), alphabet, count, _literal(end)), keep_length


def _alphabet(values: list[bytes]) -> bytes:
    """The narrowest that fits, unless so few characters were seen that a wider one may be in use."""
    fitting = [one for one in ALPHABETS if all(re.fullmatch(one + b"*", value) for value in values)] or [
        rb"[\w+/%=.:-]"
    ]
    varied = sum(len(set(column)) for column in zip(*values, strict=False) if len(set(column)) > 1)
    return fitting[0] if fitting[0] == rb"\d" or varied >= 200 else fitting[-1]


def _format_of(values: list[bytes]) -> bytes:
    return next((one for one in FORMATS if all(re.fullmatch(one, value) for value in values)), b"")


def _shared(pattern: bytes, values: list[bytes]) -> bytes:
    """What the pattern matches of the start that all the values share."""
    size = next((at for at, column in enumerate(zip(*values, strict=False)) if len(set(column)) > 1), 0)
    return re.findall(pattern, values[0][:size])[0]  # type: ignore[no-any-return]


def _literal(text: bytes) -> bytes:
    """As `re.escape`, but readable and in ASCII, for a person to paste."""
    escaped = re.sub(rb"[][\\.^$*+?{}|()]", rb"\\\g<0>", text)
    return re.sub(rb"[^ -&(-~]", lambda byte: rb"\n" if byte[0] == b"\n" else rb"\x%02x" % byte[0][0], escaped)
