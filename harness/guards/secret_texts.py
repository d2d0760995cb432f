"""Finding the secrets in what a run wrote: as they are, in lower case, escaped, in hex or base64, or hashed."""

import base64
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.spellings import SHORTEST, escaped, hashed, texts_of
from pytest_leakage.harness.targets.process.templates import as_bytes

MOST_TEXTS = 256
UNMISTAKABLE_BYTES = 7
"""A shorter text must be a whole word."""
SHORTEST_BY_NO_CHANCE = 5
"""A shorter word, or a short number, turns up by chance among the times and random bytes of many runs."""


class SecretTexts:
    """The texts that some of these secrets have and others do not."""

    def __init__(self, secrets: Sequence[Any]) -> None:
        self._secrets = secrets

    @cached_property
    def texts(self) -> list[bytes]:
        """As they are."""
        each = []
        for secret in self._secrets:
            texts = [text for text, is_key in texts_of(secret) if not is_key]
            with suppress(LeakageError, ValueError):
                texts.append(as_bytes(secret).strip())
            each.append(texts)
        common = {b"", *set(each[0] if each[1:] else ()).intersection(*each)}
        return list(dict.fromkeys(text for texts in each for text in texts if text not in common))[:MOST_TEXTS]

    @cached_property
    def forms(self) -> list[bytes]:
        """The ways in which those that are long enough to be sought may be written."""
        return [form for text in self.texts if len(text) >= SHORTEST for form in _forms(text)]

    def are_in(self, written: bytes) -> bool:
        """Whether it holds any of them."""
        return any(form in written and re.search(_pattern(form), written) for form in self.forms)

    def found_in(self, written: bytes) -> tuple[bytes, ...]:
        """Each occurrence, in order. This is for the output of many runs, so it leaves out what chance would give."""
        present = [form for form in self.forms if form in written and not _may_be_chance(form, written)]
        return tuple(re.findall(b"|".join(map(_pattern, present)), written)) if present else ()


def _forms(text: bytes) -> list[bytes]:
    return [*sorted({*escaped(text), text.lower()}), base64.b64encode(text), *hashed(text)]


def _pattern(form: bytes) -> bytes:
    return re.escape(form) if len(form) >= UNMISTAKABLE_BYTES else rb"(?<![^\W_])%s(?![^\W_])" % re.escape(form)


def _may_be_chance(form: bytes, written: bytes) -> bool:
    if re.fullmatch(rb"[\da-f.-]+", form):
        return len(form) < 2 * SHORTEST_BY_NO_CHANCE
    return len(form) < SHORTEST_BY_NO_CHANCE and not written.isascii()
