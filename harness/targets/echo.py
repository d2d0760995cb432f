"""Taking a run's own input out of its reply, for an observer who typed that input and learns nothing from it.

What may tell more than the input stays in sight: whether and where it comes back, another letter case, a character
that is escaped in one reply and not in another, a word that the page holds for other inputs too, and a secret or a part
of one that only a set-up was given. Saved runs hold the mark.
"""

import html
import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import count
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs, Mode, Session, Target
from pytest_leakage.harness.targets.body_figures import (
    Figures,
    HeadAndBody,
    Span,
    cuts_follow_text,
    digest_marks,
    messages_of,
    pieces_without,
)
from pytest_leakage.harness.targets.compression import Compressor
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.targets.wrapped import WithSecret, WithSetup, Wrapped, WrappedSession
from pytest_leakage.harness.values import Frozen, freeze, thaw
from pytest_leakage.harness.values.form import shape_of, texts_in, with_leaves
from pytest_leakage.harness.values.signed_cookies import OPENED

MARK = b"<echo>"
"""It stays in the reply, because whether and where the input comes back may be the very leak."""
CONTEXT_BYTES = 5
PLAIN = re.compile(rb"[A-Za-z0-9]+")
"""What no escaping changes."""
OTHER_ESCAPES = {" ": ["+"], "/": ["\\/"], "'": ["\\'", "&apos;"]}
CONTENT_LENGTH = re.compile(rb"(?im)^(content-length: *)(\d{1,18})(?=\r?$)")
HEADER_END = re.compile(rb"\r?\n\r?\n")
REDIRECT_WITH_COOKIE = re.compile(rb'(?is)3\d\d .*\nset-cookie: [^=]*=(?!"?signed:)')
IN_A_COOKIE = (
    "The input came back after a redirect that set a cookie. If the cookie carried it in an encoded form, that is not "
    "known for an echo, and can fail the check. Then send the same input in every run, and put the secret in place "
    "with setup=."
)


class WithoutEcho(Wrapped):
    """Puts a mark in place of the secret wherever a reply repeats it as a whole word, plainly or escaped.

    In place of the secret, its requests hold those texts of it that they send.

    Args:
        inner: the target whose replies they are.
        others: some requests with their replies. A word that stands in the same place in the reply to another secret
            is part of the page, as the `admin` of a link is for the user of that name, and is left alone.
        whole: whether the whole reply is observed, so that what is worked out from its body tells no more.
    """

    assumption = "The observer knows each run's own input, which was taken out of the reply."

    def __init__(self, inner: Target, others: Sequence[tuple[WithSecret, Run]] = (), *, whole: bool = False) -> None:
        super().__init__(inner)
        self._has_setup = isinstance(inner, WithSetup)
        self._requests = [(b"\0".join(request.secret), _bytes_in(request) or b"") for request, _ in others]
        replies = [(self._typed(request), message) for request, run in others for message in messages_of(run)]
        self.whole = whole
        self._compressors: dict[tuple[int, bytes], Compressor] = {}
        """By a response's place in its run, and its coding."""
        self._channels = inner.traits.channels
        self._others = {self._typed(request): b"\0".join(self._texts(run)) for request, run in reversed(others)}
        self._spellings: dict[Hashable, dict[bytes, int]] = {}
        """For a character of the input at one place of the reply, a number for each way in which it was written."""
        self._cuts_move = cuts_follow_text([(one, self._spans(sent, one.body)) for sent, one in replies if one.pieces])

    def prepare(self, inputs: Inputs) -> WithSecret:
        request, parts = self.inner.prepare(inputs), _inputs(inputs[0])
        # A plain secret must have been sent, if only in an encoded form, unless a set-up carries it.
        is_sent = isinstance(inputs[0], str | bytes | int) and not self._has_setup
        if not is_sent and (sent := _bytes_in(request)) is not None:
            # A part that was not sent, such as a role that a set-up stored, is no echo.
            parts = tuple(part for part in parts if all(word in sent for word in PLAIN.findall(part)))
        return WithSecret(request, parts)

    def _typed(self, request: WithSecret) -> tuple[bytes, ...]:
        """Its parts, without those that the request holds for any secret, as `/admin/` holds the role `admin`."""
        parts: tuple[bytes, ...] = request.secret
        if not (self._has_setup or parts[1:]) or (sent := _bytes_in(request)) is None:
            return parts

        def is_fixed(word: bytes) -> bool:
            counts = [other.count(word) for own, other in self._requests if word not in own]
            return bool(counts) and min(counts) >= sent.count(word)

        return tuple(part for part in parts if not ((words := PLAIN.findall(part)) and all(map(is_fixed, words))))

    def open(self, mode: Mode) -> Session:
        def runs(session: Session, requests: Sequence[WithSecret]) -> Iterable[Run]:
            made = session.run([request.inner for request in requests])
            return (self.taken_out(request, run, session.notes) for request, run in zip(requests, made, strict=True))

        return WrappedSession(self.inner.open(mode), runs)

    def taken_out(self, request: WithSecret, run: Run, notes: list[str] | None = None) -> Run:
        """The run without its input. Logs and files stay as they are, since others read those. It adds to `notes`."""
        inputs, echoes = self._typed(request), count()
        of_bodies, figures, remarks = self._figures(inputs, messages_of(run))
        if notes is not None:
            notes += [remark for remark in dict.fromkeys(remarks) if remark not in notes]
        lengths: dict[int, bytes] = {}

        def unechoed(text: bytes) -> bytes:
            changed = _pattern(inputs).sub(lambda found: self._replacement(found, echoes), text)
            if changed != text:
                changed = OPENED.sub(_without_signature, changed)
                lengths[len(text)] = b"%d" % len(changed)
                if whole_message := HEADER_END.search(text):  # As `curl -i` prints a response.
                    lengths[len(text) - whole_message.end()] = b"%d" % len(HEADER_END.split(changed, 1)[-1])
            return changed

        def shortened(text: bytes) -> bytes:
            if figures:  # In one pass, since the new form of one figure may be the old form of another.
                text = re.sub(b"|".join(map(re.escape, figures)), lambda found: figures[found[0]], text)
            known = lengths | of_bodies
            return CONTENT_LENGTH.sub(lambda line: line[1] + known.get(int(line[2]), line[2]), text)

        channels = run.channels
        for change in (unechoed, shortened):
            for name in filter(channels.__contains__, self._channels):
                channels[name] = with_leaves(channels[name], partial(_with_text, change))
        return Run.of(run.ending, channels, run[3])

    def _figures(self, inputs: tuple[bytes, ...], messages: list[HeadAndBody]) -> Figures:
        lengths, texts, notes = figures = Figures({}, {}, [])
        for number, message in enumerate(messages):
            spans = self._spans(inputs, message.body)
            if spans:
                taken = sum(end - start - len(MARK) for start, end in spans)
                lengths[len(message.body)] = b"%d" % (len(message.body) - taken)
                notes += [IN_A_COOKIE] * any(REDIRECT_WITH_COOKIE.match(one.head) for one in messages[:number])
            if message.pieces and self._cuts_move:
                texts[message.line_of_pieces(message.pieces)] = pieces_without(message, spans)
            if self.whole:
                texts |= digest_marks(message)
            if self.whole and message.coded_length:
                compressor = self._compressors.setdefault((number, message.coding), Compressor(message.coding))
                coded = compressor.figures(message, spans)
                lengths |= coded.lengths
                texts |= coded.texts
                notes += coded.notes
        return figures

    def _spans(self, inputs: tuple[bytes, ...], text: bytes) -> list[Span]:
        found = _pattern(inputs).finditer(text)
        return [one.span() for one in found if one[0] != MARK and not self._is_part_of_page(one)]

    def _is_part_of_page(self, found: re.Match[bytes]) -> bool:
        before = found.string[max(found.start() - CONTEXT_BYTES, 0) : found.start()]
        after = found.string[found.end() : found.end() + CONTEXT_BYTES]
        # Where a text begins or ends, so must the other.
        place = b"\0" * (len(before) < CONTEXT_BYTES) + before + found[0] + after + b"\0" * (len(after) < CONTEXT_BYTES)
        return any(place in reply and not _pattern(other).search(found[0]) for other, reply in self._others.items())

    def _replacement(self, found: re.Match[bytes], echoes: Iterator[int]) -> bytes:
        if found[0] == MARK:
            return b"\\" + MARK
        if self._is_part_of_page(found):
            return found[0]
        text, (start, end) = found.string, found.span()
        # Two paths through a program may escape the input differently, and the typist would see which was taken.
        where, way = (next(echoes), text[max(start - 1, 0) : start], text[end : end + 1]), 0
        for name, spelling in found.groupdict().items():
            if spelling is not None:
                known = self._spellings.setdefault((where, name.partition("_")[2]), {})
                way = max(way, known.setdefault(spelling, len(known)))
        return MARK + b"<escaped in way %d>" % (way + 1) if way else MARK

    def _texts(self, run: Run) -> list[bytes]:
        texts = (text for name in self._channels for text in texts_in(run.channel(name)))
        return [b"", *texts, *(message.body for message in messages_of(run)[:-1]), b""]


def _without_signature(cookie: re.Match[bytes]) -> bytes:
    """That of an echo differs for each input, and tells nothing to someone who lacks the key."""
    return cookie[1] + b"<signature+of+%d+bytes>" % len(cookie[2]) if MARK in cookie[1] else cookie[0]


def _with_text(change: Callable[[bytes], bytes], leaf: Any) -> Frozen:
    if isinstance(leaf, bytes):
        return change(leaf)
    if isinstance(leaf, str):
        return change(leaf.encode(errors="surrogatepass")).decode(errors="surrogateescape")
    return (*leaf[:2], _with_text(change, leaf[2])) if shape_of(leaf) == "text" else leaf


def _inputs(secret: Any) -> tuple[bytes, ...]:
    """The texts and numbers that a secret is made of."""
    if isinstance(secret, str | bytes | int) and not isinstance(secret, bool):
        text = secret if isinstance(secret, bytes) else str(secret).encode(errors="surrogatepass")
        return (text,) if text else ()
    if isinstance(secret, Mapping):
        return _inputs(list(secret.values()))
    if isinstance(secret, list | tuple):
        return tuple(text for part in secret for text in _inputs(part))
    with suppress(LeakageError):
        if type(plain := thaw(freeze(secret))) is not type(secret):  # A dataclass, a path or a UUID.
            return _inputs(plain)
    return ()


def _bytes_in(request: Any) -> bytes | None:
    """All that a request holds, or None if it holds objects, as that of a function does."""
    if isinstance(request, WithSecret):
        return _bytes_in(request.inner)
    if isinstance(request, str | bytes | int | None):
        return request if isinstance(request, bytes) else str(request).encode(errors="surrogatepass")
    parts = list(map(_bytes_in, request)) if isinstance(request, tuple) else [None]
    return None if None in parts else b"\0".join(filter(None, parts))


@lru_cache(4096)
def _pattern(inputs: tuple[bytes, ...]) -> re.Pattern[bytes]:
    """It has a group for each character that can be escaped, which must be written alike throughout one echo."""
    ordered = sorted(set(inputs), key=lambda text: (-len(text), text))
    return re.compile(b"|".join([MARK, *map(_whole_word, count(), ordered)]) if inputs else b"(?!)")


def _whole_word(number: int, text: bytes) -> bytes:
    pieces, named = [], set()
    for character in text.decode(errors="surrogateescape"):
        name = b"c%d_%d" % (number, ord(character))
        if character.isascii() and character.isalnum():
            pieces.append(character.encode())
        else:
            pieces.append(b"(?P=%s)" % name if name in named else b"(?P<%s>%s)" % (name, _escapes(character)))
            named.add(name)
    # A search is far quicker if the pattern starts with a letter, and looks back only then.
    pieces[0] += rb"(?<![A-Za-z0-9].)" * text[:1].isalnum()
    return b"".join(pieces) + rb"(?![A-Za-z0-9])" * text[-1:].isalnum()


@lru_cache(4096)
def _escapes(character: str) -> bytes:
    """A pattern for the ways in which HTML, JSON, Python and URLs write it. No other letter case is among them."""
    plain, code = character.encode(errors="surrogateescape"), ord(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    coded = [
        f"&#0*{code};|&#x0*{code:x};",
        "".join(rf"\\u{unit}" for unit in units),
        "".join(f"%(?:25)?{byte:02x}" for byte in plain),
    ]
    forms = {
        html.escape(character),
        json.dumps(character)[1:-1],
        repr(character)[1:-1],
        *OTHER_ESCAPES.get(character, ()),
    }
    exact = sorted({*(form.encode(errors="surrogateescape") for form in forms), plain}, key=lambda f: (-len(f), f))
    return b"|".join([b"(?i:%s)" % "|".join(coded).encode(), *map(re.escape, exact)])
