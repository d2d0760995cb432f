"""Blanking the parts of an output that the user vouches for."""

import json
import re
from contextlib import suppress
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.observers.base import Observer, stream_named
from pytest_leakage.harness.observers.channels import with_printed
from pytest_leakage.harness.targets.run import RETURNED, STDOUT, Run
from pytest_leakage.harness.values import Frozen, record, thaw
from pytest_leakage.harness.values.form import OF_PAIRS, OF_VALUES, shape_of, with_leaves

Span = tuple[int, int]


class Mask(Observer):
    r"""The default observation, with the matches of some regular expressions blanked in one stream.

        Mask(r"nonce=(\w+)")

    In a container or dataclass, each text is masked on its own. A number is blanked only by a pattern that names
    its key, as `"sent": (\d+)` or `sent=(\d+)` does. What is blanked is still watched, and can fail the check.

    Args:
        patterns: regular expressions. One with groups blanks only its groups.
        stream: "stdout" or "stderr". What a function returns counts as stdout.
        keep_length: whether the length of what is blanked stays visible.
    """

    takes_out = True

    def __init__(self, *patterns: str | bytes, stream: str = "stdout", keep_length: bool = True) -> None:
        self.name = self.channel = stream_named(stream)
        if not patterns or not all(isinstance(pattern, str | bytes) for pattern in patterns):
            raise LeakageError("Mask needs a regular expression for the text to hide, as text or bytes.")
        try:
            self._patterns = [re.compile(_encoded(pattern)) for pattern in patterns]
        except re.error as error:
            raise LeakageError(f"the mask {error.pattern!r} is not a regular expression: {error}.") from None
        self._keep_length = keep_length
        if len(patterns) == 1 and isinstance(patterns[0], str) and stream == STDOUT and keep_length:
            self.spelled = f"mask={patterns[0]}"
        self.hidden = f"{stream} matching " + " or ".join(p.pattern.decode(errors="replace") for p in self._patterns)

    def see(self, run: Run) -> Frozen:
        return self.split(run)[0]

    def split(self, run: Run) -> tuple[Frozen, Frozen]:
        taken: list[bytes] = []
        seen = self._masked(self._stream(run), taken)
        if self.channel == STDOUT and run.is_process and isinstance(process := run.channel(RETURNED), tuple):
            # A function returned a finished process, of which all the rest stays in sight.
            seen = record("", [(name, seen if name == STDOUT else part) for name, part in process[2:]])
        return seen, b"\n".join(taken)

    def share_blanked(self, run: Run) -> tuple[int, int]:
        """How many bytes of the stream are blanked, and how many bytes of text it holds."""
        taken: list[bytes] = []
        texts: list[bytes] = []
        self._masked(self._stream(run), taken)
        with_leaves(self._stream(run), lambda leaf: texts.append(_text_of(leaf) or b""))
        blanked = sum(map(len, taken))
        return blanked, max(blanked, sum(map(len, texts)))

    def _stream(self, run: Run) -> Frozen:
        value = run.channel(STDOUT) if self.channel == STDOUT else with_printed(run, self.channel)
        # A float that is all of the output can only be what the pattern is meant for.
        return ("text", *value[1:]) if isinstance(value, tuple) and value[0] == "float" else value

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
        if isinstance(key, str) and shape_of(item) not in OF_PAIRS | OF_VALUES - {"same"}:
            for name, text in _spellings(key, thaw(item)):
                entry = name + text
                spans = [(start, end) for start, end in self._spans(entry, len(name)) if end > len(name)]
                if spans:
                    # Whatever else the patterns match in the text goes too, but no number unasked.
                    own = self._spans(entry) if _text_of(item) is not None else []
                    spans = [(max(start - len(name), 0), end - len(name)) for start, end in sorted([*spans, *own])]
                    kind = item[1] if isinstance(item, tuple) else type(item).__name__
                    return key, ("same", kind, _decoded(self._blanked(text, spans, taken)))
        return self._masked(key, taken) if shape == "dict" else key, self._masked(item, taken)

    def _spans(self, text: bytes, named_before: int | None = None) -> list[Span]:
        """Where the patterns match. With `named_before`, only those whose own text names what stands before it."""
        return sorted(
            found.span(group)
            for pattern in self._patterns
            if named_before is None or _key_in(text[:named_before]) in pattern.pattern.replace(b"\\", b"")
            for found in pattern.finditer(text)
            if named_before is None or found.start() < named_before
            for group in range(1, pattern.groups + 1) or [0]
        )

    def _blanked(self, text: bytes, spans: list[Span], taken: list[bytes]) -> bytes:
        pieces, done = [], 0
        for start, end in spans:
            if end > max(start, done):
                start = max(start, done)
                pieces += [_escape_stars(text[done:start]), b"*" * (end - start if self._keep_length else 1)]
                taken.append(text[start:end])
                done = end
        return b"".join([*pieces, _escape_stars(text[done:])])


def _spellings(key: str, value: Any) -> list[tuple[bytes, bytes]]:
    spellings = []
    with suppress(ValueError):  # An integer may be too long to print.
        spellings.append((f"{key}=", repr(value)))
        with suppress(TypeError):
            spellings.append((json.dumps(key) + ": ", json.dumps(value)))
    return [(_encoded(name), _encoded(text)) for name, text in spellings]


def _key_in(name: bytes) -> bytes:
    return name.strip(b'"=: ').replace(b"\\", b"")


def _text_of(leaf: Any) -> bytes | None:
    leaf = leaf[2] if shape_of(leaf) == "text" else leaf
    return _encoded(leaf) if isinstance(leaf, str | bytes) else None


def _encoded(text: str | bytes) -> bytes:
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def _decoded(text: bytes) -> str:
    # A blank may cut a character in two. Backslashes in the text are doubled by now, so the escapes are unambiguous.
    return text.decode(errors="backslashreplace")


def _escape_stars(text: bytes) -> bytes:
    """Keeps a star that the program printed apart from one that hides something."""
    return text.replace(b"\\", b"\\\\").replace(b"*", b"\\*")
