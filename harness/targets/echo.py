"""Taking a run's own input out of its reply, for an observer who typed that input and learns nothing from it."""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote, quote_plus

import markupsafe

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Mode, Session, Target
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.targets.wrapped import WithSecret, Wrapped, WrappedSession
from pytest_leakage.harness.values import Frozen, freeze, thaw
from pytest_leakage.harness.values.form import shape_of, texts_in, with_leaves

MARK = b"<echo>"
"""It stays in the reply, because whether and where the input comes back may be the very leak."""
CONTEXT_BYTES = 5
CONTENT_LENGTH = re.compile(rb"(?im)^(content-length: *)(\d{1,18})(?=\r?$)")
HEADER_END = re.compile(rb"\r?\n\r?\n")


class WithoutEcho(Wrapped):
    """Puts a mark in place of the secret wherever a reply repeats it as a whole word, plainly or escaped.

    Args:
        inner: the target whose replies they are.
        others: some secrets with their replies. A word that stands in the same place in the reply to another secret
            is part of the page, as the `admin` of a link is for the user of that name, and is left alone.
    """

    def __init__(self, inner: Target, others: Sequence[tuple[Any, Run]] = ()) -> None:
        super().__init__(inner)
        self._channels = inner.traits.channels
        self._others = [(_inputs(secret), b"\0".join(self._texts(run))) for secret, run in others]

    def open(self, mode: Mode) -> Session:
        def runs(session: Session, requests: Sequence[WithSecret]) -> Iterable[Run]:
            made = session.run([request.inner for request in requests])
            return (self.taken_out(request.secret, run) for request, run in zip(requests, made, strict=True))

        return WrappedSession(self.inner.open(mode), runs)

    def taken_out(self, secret: Any, run: Run) -> Run:
        """The run without the secret. Logs and files stay as they are, since others read those."""
        inputs = _inputs(secret)
        if not inputs:
            return run
        lengths: dict[int, int] = {}

        def unechoed(text: bytes) -> bytes:
            changed = _pattern(inputs).sub(lambda found: self._replacement(found, inputs), text)
            if changed != text:
                lengths[len(text)] = len(changed)
                if whole_message := HEADER_END.search(text):  # As `curl -i` prints a response.
                    lengths[len(text) - whole_message.end()] = len(HEADER_END.split(changed, 1)[-1])
            return changed

        def shortened(text: bytes) -> bytes:
            return CONTENT_LENGTH.sub(lambda line: line[1] + b"%d" % lengths.get(int(line[2]), int(line[2])), text)

        channels = run.channels
        for change in (unechoed, shortened):
            for name in channels.keys() & self._channels:
                channels[name] = with_leaves(channels[name], partial(_with_text, change))
        return Run.of(run.ending, channels, run[3])

    def _replacement(self, found: re.Match[bytes], inputs: tuple[bytes, ...]) -> bytes:
        if found[0] == MARK:
            return b"\\" + MARK
        before = found.string[max(found.start() - CONTEXT_BYTES, 0) : found.start()]
        after = found.string[found.end() : found.end() + CONTEXT_BYTES]
        # Where a text begins or ends, so must the other.
        place = b"\0" * (len(before) < CONTEXT_BYTES) + before + found[0] + after + b"\0" * (len(after) < CONTEXT_BYTES)
        for other, reply in self._others:
            if place in reply and not _pattern(other).search(found[0]):
                return found[0]
        return MARK

    def _texts(self, run: Run) -> list[bytes]:
        return [b"", *(text for name in self._channels for text in texts_in(run.channel(name))), b""]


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


@lru_cache(4096)
def _pattern(inputs: tuple[bytes, ...]) -> re.Pattern[bytes]:
    forms = sorted({form for text in inputs for form in _escapes(text)}, key=lambda form: (-len(form), form))
    whole = [
        re.escape(form[:1])
        + rb"(?<![A-Za-z0-9].)" * form[:1].isalnum()
        + re.escape(form[1:])
        + rb"(?![A-Za-z0-9])" * form[-1:].isalnum()
        for form in forms
    ]
    return re.compile(b"|".join([MARK, *whole]) if inputs else b"(?!)")


def _escapes(text: bytes) -> Iterator[bytes]:
    """Only spellings that a template or a serializer makes. Another letter case may come from a stored record."""
    decoded = text.decode(errors="surrogateescape")
    escaped = [html.escape(decoded), html.escape(decoded, quote=False), markupsafe.escape(decoded), repr(decoded)[1:-1]]
    escaped += [json.dumps(decoded, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    escaped += [quote(text), quote(text, safe=""), quote_plus(text)]
    yield text
    yield from (str(form).encode(errors="surrogateescape") for form in escaped)
