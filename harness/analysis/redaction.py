"""Reports travel, so a secret that has a label appears by its label, even where the program echoes it."""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, quote_plus

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.templates import as_bytes
from pytest_leakage.reports.text.escaping import printable

SHORTEST = 3
"""Shorter values occur in any text by chance, and replacing them would show where."""
LONGEST = 24
"""A long value is sought in pieces of this size, so that it is found where it was cut short too."""
SEARCHED_BYTES = 4096


class Redactor:
    def __init__(self) -> None:
        self._labels: dict[bytes, str] = {}
        self._lengths: set[int] = set()

    def add(self, value: Any, label: str) -> None:
        if isinstance(value, Mapping | list | tuple):
            for part in value.values() if isinstance(value, Mapping) else value:
                self.add(part, label)
        elif hasattr(value, "__dataclass_fields__"):
            self.add([getattr(value, name) for name in value.__dataclass_fields__], label)
        with suppress(LeakageError):
            text = as_bytes(value).strip()[:SEARCHED_BYTES]
            if len(text) >= SHORTEST and not isinstance(value, bool) and text not in label.encode(errors="replace"):
                for form in _forms(text):
                    for start in [*range(0, len(form) - LONGEST, LONGEST), max(0, len(form) - LONGEST)]:
                        self.add_piece(form[start : start + LONGEST], label)

    def shows_in(self, value: Any) -> bool:
        return bool(self.found_in(value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")))

    def add_piece(self, piece: bytes, label: str) -> None:
        self._labels[piece] = label
        self._lengths.add(len(piece))

    def found_in(self, text: bytes) -> dict[bytes, str]:
        """The pieces of secrets in as much of a text as is ever shown, longest first."""
        text = text[:SEARCHED_BYTES]
        if len(self._labels) < 8 * len(text):
            pieces = [piece for piece in self._labels if piece in text]
        else:
            windows = (text[start : start + length] for length in self._lengths for start in range(len(text)))
            pieces = [window for window in windows if window in self._labels]
        return {piece: self._labels[piece] for piece in sorted(pieces, key=len, reverse=True)}

    def hide(self, text: bytes) -> bytes:
        spans = []
        for piece, label in self.found_in(text).items():
            start = -1
            while (start := text.find(piece, start + 1, SEARCHED_BYTES)) >= 0:
                spans.append((start, -len(piece), label))
        if not spans:
            return text
        shown, done = b"", 0
        for start, minus_length, label in sorted(spans):
            if start >= done:
                shown += text[done:start]
                marker = f"<{label}>".encode(errors="replace")
                shown += b"" if start == done and shown.endswith(marker) else marker
            done = max(done, start - minus_length)
        return shown + text[done:SEARCHED_BYTES]

    def hide_text(self, text: str) -> str:
        return self.hide(text.encode(errors="backslashreplace")).decode(errors="backslashreplace")

    @contextmanager
    def in_errors(self) -> Iterator[None]:
        try:
            yield
        except LeakageError as error:
            hidden = self.hide_text(str(error))
            if hidden == str(error):
                raise
            raise LeakageError(hidden) from None


def _forms(text: bytes) -> set[bytes]:
    """The ways in which programs commonly print a value."""
    decoded = text.decode(errors="surrogateescape")
    spellings = [
        printable(text),
        repr(text)[2:-1],
        text.hex(),
        text.hex().upper(),
        quote(text),
        quote_plus(text),
    ]
    spellings += [json.dumps(decoded, ensure_ascii=escaped)[1:-1] for escaped in (True, False)]
    lines = [line for line in text.splitlines() if len(line) >= SHORTEST]
    encoded = [spelling.encode(errors="surrogateescape") for spelling in spellings]
    return {text, base64.b64encode(text).rstrip(b"="), *lines, *encoded}
