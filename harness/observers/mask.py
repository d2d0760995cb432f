"""Blanking the parts of an output that the user vouches for."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer
from pytest_leakage.harness.observers.channels import with_printed
from pytest_leakage.harness.targets.run import BODY, COOKIES, HEADERS, RETURNED, STDERR, STDOUT, TRANSFER, Run
from pytest_leakage.harness.values import Frozen, record, thaw
from pytest_leakage.harness.values.form import OF_PAIRS, OF_VALUES, encoded, shape_of, with_leaves

Span = tuple[int, int, bool]
"""Where a pattern matches, and whether the length stays visible."""
STREAMS = (STDOUT, STDERR, HEADERS, COOKIES, TRANSFER)
"""Those that can be masked. The body of a response counts as stdout."""
ANY_LENGTH = "any-length"


class Rule(NamedTuple):
    """One pattern of a mask."""

    pattern: re.Pattern[bytes]
    keep_length: bool


class Mask(Observer):
    r"""The default observation, with the parts blanked that are new in every run, such as tokens, dates and ids.

    With no pattern it learns those parts, in every stream, from a few runs that are not counted, and the result
    prints the patterns that it found. A search over a strategy, and a file that no check saved, need patterns. With
    patterns it blanks their matches in one stream. What is blanked is still watched, and can fail the check.

    In a container or dataclass, each text is masked on its own, and the shape stays observed. A number is blanked only
    by a pattern that names its key, as `"sent": (\d+)` or `sent=(\d+)` does.

    As a name it is `mask`, `mask=REGEX`, `mask:STREAM=REGEX` or `mask:STREAM:any-length=REGEX`. A pattern may hold
    commas, so in a list of names such masks come last, and each after the first must name its stream.

    Args:
        *patterns: Regular expressions, in which `.` stops at a line break. One with groups blanks only its groups.
        stream: "stdout", "stderr", or a response's "headers", "cookies", "transfer" or "body". What a function returns
            counts as stdout.
        keep_length: Whether the length of what is blanked stays observed.

    Examples:
        >>> Mask(r"nonce=(\w+)")("denied nonce=4f2a")
        'denied nonce=****'
    """

    takes_out = True

    def __init__(self, *patterns: str | bytes, stream: str = "stdout", keep_length: bool = True) -> None:
        if stream not in (*STREAMS, BODY):
            raise LeakageError(f"stream must be {', '.join(map(repr, STREAMS))} or 'body', not {stream!r}.")
        if not all(isinstance(pattern, str | bytes) for pattern in patterns):
            raise LeakageError("Mask takes regular expressions for the text to hide, as text or bytes.")
        if not patterns and (stream != STDOUT or not keep_length):
            raise LeakageError("Mask() with no pattern learns in every stream. Give a pattern, or no argument at all.")
        self.name, self.channel = stream, STDOUT if stream == BODY else stream
        try:
            self.rules = [Rule(re.compile(encoded(pattern)), keep_length) for pattern in patterns]
        except re.error as error:
            raise LeakageError(f"the mask {error.pattern!r} is not a regular expression: {error}.") from None
        self.learns = not patterns
        self.beside: dict[str, Mask] = {}
        """The masks of the other streams, for a process or a response that a function returns as one value."""

    @classmethod
    def of(cls, stream: str, rules: Iterable[Rule]) -> "Mask":
        """A mask whose patterns need not agree on keeping the length."""
        mask = cls("", stream=stream)
        mask.rules = list(rules)
        return mask

    @property
    def hidden(self) -> str:
        """What it blanks, in words."""
        return f"{self.name} matching " + " or ".join(
            rule.pattern.pattern.decode(errors="replace") for rule in self.rules
        )

    def names(self) -> list[str] | None:
        """The names that together give the same mask, unless a pattern is not text."""
        try:
            patterns = [rule.pattern.pattern.decode() for rule in self.rules]
        except UnicodeDecodeError:
            return None
        stream = "" if self.name == STDOUT and all(rule.keep_length for rule in self.rules) else f":{self.name}"
        lengths = ["" if rule.keep_length else f":{ANY_LENGTH}" for rule in self.rules]
        return [f"mask{stream}{length}={pattern}" for length, pattern in zip(lengths, patterns, strict=True)]

    def calls(self) -> list[str]:
        """The Python that gives the same mask."""
        calls = []
        for keep_length in (True, False):
            if patterns := [f"r'{r.pattern.pattern.decode()}'" for r in self.rules if r.keep_length == keep_length]:
                stream = [f"stream={self.name!r}"] * (self.name != STDOUT)
                calls.append(f"Mask({', '.join(patterns + stream + ['keep_length=False'] * (not keep_length))})")
        return calls

    def see(self, run: Run) -> Frozen:
        return self.split(run)[0]

    def split(self, run: Run) -> tuple[Frozen, Frozen]:
        if self.learns:
            raise LeakageError(
                "Mask() with no pattern learns from a live target and a list of secrets. Run it that way once, and "
                "give the patterns that it prints."
            )
        taken: list[bytes] = []
        if self.channel == STDOUT and (parts := _returned_parts(run)):
            # All the rest of the process or response stays in sight.
            masks = self.beside | {STDOUT: self, BODY: self}
            seen = record("", [(n, masks[n]._masked(part, taken) if n in masks else part) for n, part in parts.items()])
        else:
            seen = self._masked(_stream(run, self.channel), taken)
        return seen, b"\n".join(taken)

    def share_blanked(self, run: Run) -> tuple[int, int]:
        """How many bytes of the stream are blanked, and how many bytes of text it holds."""
        taken: list[bytes] = []
        texts: list[bytes] = []
        self._masked(_stream(run, self.channel), taken)
        with_leaves(_stream(run, self.channel), lambda leaf: texts.append(_text_of(leaf) or b""))
        blanked = sum(map(len, taken))
        return blanked, max(blanked, sum(map(len, texts)))

    def _masked(self, value: Any, taken: list[bytes]) -> Frozen:
        shape = shape_of(value)
        if shape in OF_PAIRS:
            return *value[:2], *[self._entry(shape, key, item, taken) for key, item in value[2:]]
        if shape in OF_VALUES:
            return *value[:2], *[self._masked(item, taken) for item in value[2:]]
        if shape == "ndarray" and isinstance(value[-1], tuple):
            return *value[:-1], self._masked(value[-1], taken)
        if (text := _text_of(value)) is None:
            return value  # type: ignore[no-any-return]
        blanked = self._blanked(text, self._spans(text), taken)
        if isinstance(value, bytes):
            return blanked
        return (*value[:2], _decoded(blanked)) if shape else _decoded(blanked)

    def _entry(self, shape: str, key: Frozen, item: Frozen, taken: list[bytes]) -> tuple[Frozen, Frozen]:
        """A pattern may name a key, as it would in the JSON or the printed form of the container."""
        if _is_entry(key, item):
            for name, text in _spellings(key, thaw(item)):
                entry = name + text
                spans = [span for span in self._spans(entry, len(name)) if span[1] > len(name)]
                if spans:
                    # Whatever else the patterns match in the text goes too, but no number unasked.
                    own = self._spans(entry) if _text_of(item) is not None else []
                    spans = [(max(a - len(name), 0), b - len(name), keep) for a, b, keep in sorted([*spans, *own])]
                    kind = item[1] if isinstance(item, tuple) else type(item).__name__
                    return key, ("same", kind, _decoded(self._blanked(text, spans, taken)))
        return self._masked(key, taken) if shape == "dict" else key, self._masked(item, taken)

    def _spans(self, text: bytes, named_before: int | None = None) -> list[Span]:
        """Where the patterns match. With `named_before`, only those whose own text names what stands before it."""
        return sorted(
            (*found.span(group), keep_length)
            for pattern, keep_length in self.rules
            if named_before is None or _key_in(text[:named_before]) in pattern.pattern.replace(b"\\", b"")
            for found in pattern.finditer(text)
            if named_before is None or found.start() < named_before
            for group in range(1, pattern.groups + 1) or [0]
        )

    def _blanked(self, text: bytes, spans: list[Span], taken: list[bytes]) -> bytes:
        pieces, done = [], 0
        for start, end, keep_length in spans:
            if end > max(start, done):
                start = max(start, done)
                pieces += [_escape_stars(text[done:start]), b"*" * (end - start if keep_length else 1)]
                taken.append(text[start:end])
                done = end
        return b"".join([*pieces, _escape_stars(text[done:])])


def combined(masks: Iterable[Mask]) -> dict[str, Mask]:
    """One mask for each stream. Two that were observed apart would each show what the other hides."""
    by_stream: dict[str, Mask] = {}
    for mask in masks:
        earlier = by_stream[mask.channel].rules if mask.channel in by_stream else []
        by_stream[mask.channel] = Mask.of(mask.name, [*earlier, *mask.rules])
    if STDOUT in by_stream:
        by_stream[STDOUT].beside = {stream: mask for stream, mask in by_stream.items() if stream != STDOUT}
    return by_stream


def streams_of(run: Run) -> dict[str, Frozen]:
    """Those parts of a run that a mask could be given for, by the name of the stream."""
    held = _returned_parts(run) or run.channels
    names = [STDOUT] if RETURNED in held else [name for name in held if name in (*STREAMS, BODY)]
    return {name: held.get(name) or _stream(run, name) for name in names}


def maskable_texts(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], bytes]]:
    """The texts in which a mask seeks its patterns, each with the way to it. A short entry comes with its key."""
    shape = shape_of(value)
    if shape in OF_PAIRS:
        for key, item in value[2:]:
            named = _spellings(key, thaw(item))[:1] if _is_entry(key, item) else []
            if named and not re.search(rb"[\s\\]", named[0][1]):
                yield (*path, key), b"".join(named[0])
            else:
                yield from maskable_texts(item, (*path, key))
    elif shape in OF_VALUES:
        for at, item in enumerate(value[2:]):
            yield from maskable_texts(item, (*path, at))
    elif (text := _text_of(value)) is not None:
        yield path, text


def _stream(run: Run, channel: str) -> Frozen:
    value = run.channel(STDOUT) if channel == STDOUT else with_printed(run, channel)
    # A float that is all of the output can only be what the pattern is meant for.
    return ("text", *value[1:]) if isinstance(value, tuple) and value[0] == "float" else value


def _returned_parts(run: Run) -> dict[str, Frozen]:
    """The parts of a finished process or a response that a function returned; else nothing."""
    whole = run.channel(RETURNED)
    return dict(whole[2:]) if run.is_process and isinstance(whole, tuple) else {}


def _is_entry(key: Frozen, item: Frozen) -> bool:
    return isinstance(key, str) and shape_of(item) not in OF_PAIRS | OF_VALUES - {"same"}


def _spellings(key: Any, value: Any) -> list[tuple[bytes, bytes]]:
    spellings = []
    with suppress(ValueError):  # An integer may be too long to print.
        spellings.append((f"{key}=", repr(value)))
        with suppress(TypeError):
            spellings.append((json.dumps(key) + ": ", json.dumps(value)))
    return [(encoded(name), encoded(text)) for name, text in spellings]


def _key_in(name: bytes) -> bytes:
    return name.strip(b'"=: ').replace(b"\\", b"")


def _text_of(leaf: Any) -> bytes | None:
    leaf = leaf[2] if shape_of(leaf) == "text" else leaf
    return encoded(leaf) if isinstance(leaf, str | bytes) else None


def _decoded(text: bytes) -> str:
    # A blank may cut a character in two. Backslashes in the text are doubled by now, so the escapes are unambiguous.
    return text.decode(errors="backslashreplace")


def _escape_stars(text: bytes) -> bytes:
    """Keeps a star that the program printed apart from one that hides something."""
    return text.replace(b"\\", b"\\\\").replace(b"*", b"\\*")
