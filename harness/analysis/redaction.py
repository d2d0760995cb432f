"""Reports travel, so a secret that has a label appears by its label, whatever the program does with it.

Known spellings of a secret are replaced wherever they occur. No list of spellings is complete, so of a program's
output, words that only one secret gave are withheld too, unless they are plain words or small numbers. Even a
plain word is withheld if it is as long as a word of a secret, which it could be in cipher.
Cookies and credentials are always hidden.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.spellings import SHORTEST, spellings, texts_of
from pytest_leakage.harness.targets.credentials import HIDDEN, Credentials

LONGEST = 24
"""A long value is sought in pieces of this size, so that it is found where it was cut short too."""
SOUGHT_BYTES = 2**16
SYLLABLE_BYTES = 4
WORD = re.compile(rb"[^\t\n\r -/:-@\[-`{-~]+")
PLAIN_WORD = re.compile(rb"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d{1,3}|.{1,2}", re.DOTALL)
ORDINARY_WORD = re.compile(rb"(?<!\S)[A-Z]?[a-z]+\b")
SPELT_OUT = re.compile(rb"(?<!\w)(?:(?:\d{1,3}|(?:0?x)?[0-9A-Fa-f]{2}|\w)\W{1,4}){3,}\w{1,4}")
"""A row of bytes or letters, each of which would pass for a plain word."""
WITHHELD = b"<withheld>"


class Redactor:
    """The labelled secrets of one check.

    Attributes:
        withholds: whether words that only one secret gave are left out of outputs.
        word_lengths: those of the words in the secrets. A word of such a length may be one of them, enciphered.
    """

    def __init__(self) -> None:
        self.withholds = False
        self.word_lengths: set[int] = set()
        self._waiting: list[tuple[Any, str]] = []
        self._pieces: dict[bytes, tuple[str, bytes]] = {}
        """For each piece in lower case, its label and the text that it is a spelling of."""
        self._lengths: set[int] = set()
        self._labels_of_keys: dict[bytes, set[str]] = defaultdict(set)
        self._common: set[bytes] = set()
        self._credentials = Credentials()

    def add(self, value: Any, label: str) -> None:
        """Take a secret. Its spellings are worked out only once something is to be shown."""
        self._waiting.append((value, label))

    def add_piece(self, piece: bytes, label: str, text: bytes = b"") -> None:
        """Take one spelling, or a part of one."""
        self._pieces[piece.lower()] = label, text
        self._lengths.add(len(piece))

    @property
    def has_secrets(self) -> bool:
        """Whether there is a labelled secret to hide."""
        waiting, self._waiting = self._waiting, []
        texts = {(text, is_key, label): None for value, label in waiting for text, is_key in texts_of(value)}
        for text, is_key, label in texts:
            if is_key:
                self._labels_of_keys[text].add(label)
        for text, is_key, label in texts:
            # A key that several secrets have is the name of a part, and not a secret.
            if not (is_key and len(self._labels_of_keys[text]) > 1) and text not in label.encode(errors="replace"):
                self.word_lengths.update(len(word) for word in WORD.findall(text) if len(word) >= SHORTEST)
                for piece in _pieces_of(spellings(text[:SOUGHT_BYTES])):
                    self.add_piece(piece, label, text)
        return bool(self._pieces)

    @property
    def hides_anything(self) -> bool:
        """Whether there is a labelled secret or a credential."""
        return self.has_secrets or bool(self._credentials)

    def learn(self, outputs: Iterable[tuple[int, bytes]]) -> None:
        """Take outputs, each with the number of its secret, to learn which words several secrets give."""
        first: dict[bytes, int] = {}
        for secret, text in outputs:
            words = WORD.findall(text, 0, SOUGHT_BYTES)
            self._common.update(word for word in words if first.setdefault(word, secret) != secret)

    def found_in(self, text: bytes) -> dict[bytes, str]:
        """The pieces of secrets and credentials in a text, with labels; and those of the same secrets, plainly."""
        found = dict.fromkeys(self._credentials.found_in(text), HIDDEN.decode().strip("<>"))
        for piece in self._found(text.lower()):
            label, source = self._pieces[piece]
            found |= dict.fromkeys([piece, *_pieces_of([source[:SOUGHT_BYTES]] if source else [])], label)
        return found

    def _found(self, lowered: bytes) -> list[bytes]:
        if not self.has_secrets:
            return []
        if len(self._pieces) < 2000:
            return [piece for piece in self._pieces if piece in lowered]
        windows = (lowered[start : start + length] for length in self._lengths for start in range(len(lowered)))
        return list({window for window in windows if window in self._pieces})

    def shows_in(self, value: Any) -> bool:
        """Whether `hide_output` would change how a value prints."""
        text = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
        return self.hide_output(text) != text

    def hide_output(self, text: bytes) -> bytes:
        """Something that the program gave, with its secrets replaced and doubtful words withheld."""
        stretches = self._split(text)
        if self.withholds:
            own = {word for stretch in stretches[::2] for word in WORD.findall(stretch)} - self._common
            doubtful = {word for word in own if len(word) in self.word_lengths or not PLAIN_WORD.fullmatch(word)}
            for at in range(0, len(stretches), 2):
                text = SPELT_OUT.sub(
                    lambda row: row[0] if own.isdisjoint(WORD.findall(row[0])) else WITHHELD, stretches[at]
                )
                stretches[at] = WORD.sub(lambda word: WITHHELD if word[0] in doubtful else word[0], text)
        return b"".join(stretches)

    def hide_text(self, text: str) -> str:
        """A message or a name, with credentials and the known spellings of secrets replaced."""
        hidden = b"".join(self._split(encoded := text.encode(errors="backslashreplace"), is_prose=True))
        return text if hidden == encoded else hidden.decode(errors="backslashreplace")

    def _split(self, text: bytes, *, is_prose: bool = False) -> list[bytes]:
        """Stretches of the text, with a label in place of each secret between them."""
        text = self._credentials.hide(text)
        lowered, spans = text.lower(), []
        for piece in self._found(lowered):
            start = -1
            while (start := lowered.find(piece, start + 1)) >= 0:
                if not (is_prose and _is_a_syllable(text, start, start + len(piece))):
                    spans.append((start, -len(piece), self._pieces[piece][0]))
        stretches: list[bytes] = []
        done = 0
        for start, minus_length, label in sorted(spans):
            marker = f"<{label}>".encode(errors="replace")
            if start > done or not stretches or (start == done and stretches[-1] != marker):
                stretches += [text[done:start], marker]
            done = max(done, start - minus_length)
        return [*stretches, text[done:]]

    @contextmanager
    def in_errors(self) -> Iterator[None]:
        """Hide the secrets in the message of any `LeakageError` that the block raises.

        Credentials that are sent or received during the block are hidden from then on.
        """
        try:
            with self._credentials.listening():
                yield
        except LeakageError as error:
            hidden = self.hide_text(str(error))
            if hidden == str(error):
                raise
            raise LeakageError(hidden) from None


def _is_a_syllable(text: bytes, start: int, end: int) -> bool:
    """Whether a few letters only happen to stand in a longer word. To mark `ann` in `cannot` would give it away."""
    if end - start > SYLLABLE_BYTES:
        return False
    words = ORDINARY_WORD.finditer(text, max(start - LONGEST, 0), end + LONGEST)
    return any(word.start() <= start and end <= word.end() and len(word[0]) > end - start for word in words)


def _pieces_of(forms: Iterable[bytes]) -> Iterator[bytes]:
    for form in forms:
        for start in [*range(0, len(form) - LONGEST, LONGEST), max(0, len(form) - LONGEST)]:
            yield form[start : start + LONGEST]
