"""The guard on files that were written once, as a cache or a key store is. No run that is watched sees them again.

Any program may write a file once, and so may other programs, so the alarm needs one of two signs.

- A file holds a secret. Its name or its contents have a text that is not common to all the secrets: as it is, escaped,
  in hex or base64, or as one of the hashes by which caches name their entries.
- The first run left a file, the first runs of the other secrets left another, and none came after that. This is a cache
  with an entry for each secret, however it encodes them.
"""

import base64
import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.spellings import SHORTEST, escaped, texts_of
from pytest_leakage.harness.targets.process.templates import as_bytes
from pytest_leakage.reports.results.leakage import Guard

WRITTEN_ONCE = "written once"
HASHES = ("md5", "sha1", "sha256")
MOST_TEXTS = 256
UNMISTAKABLE_BYTES = 7
"""A shorter text must be a whole word, and one too short to be sought at all must be the whole file."""
ALARM = (
    "a file that was written only once {} ({}), as a cache would: remove it before each run with setup= or "
    'fresh_dir=True to measure it or, if no observer can read it, pass ignore="files"'
)


class WrittenOnce(NamedTuple):
    """A file, by the name that results show."""

    name: str
    content: bytes
    changed_ns: int


def written_once_guards(files: Sequence[WrittenOnce], secrets: Sequence[Any], ends_ns: Sequence[int]) -> list[Guard]:
    """An alarm if the files show either sign. To find none clears nothing.

    `ends_ns` says when the first run and the first round ended, or is empty if that is not known.
    """
    if not files:
        return []
    texts, forms = _telling_texts(secrets), telling_forms(secrets)
    for name, content, _ in files:
        whole = os.fsencode(name) + b"\n" + content
        if content.strip() in texts or any(_holds(whole, form) for form in forms):
            return [Guard(WRITTEN_ONCE, True, ALARM.format("holds a secret", name))]
    times, last = [file.changed_ns for file in files], max(files, key=lambda file: file.changed_ns)
    if ends_ns and min(times) <= ends_ns[0] < last.changed_ns <= ends_ns[1]:
        return [Guard(WRITTEN_ONCE, True, ALARM.format("came with the first run of a secret", last.name))]
    return []


def telling_forms(secrets: Sequence[Any]) -> list[bytes]:
    """The ways in which a file may hold a text that some of these secrets have and others do not."""
    return [form for text in _telling_texts(secrets) if len(text) >= SHORTEST for form in _forms(text)]


def _telling_texts(secrets: Sequence[Any]) -> list[bytes]:
    each = []
    for secret in secrets:
        texts = [text for text, is_key in texts_of(secret) if not is_key]
        with suppress(LeakageError, ValueError):
            texts.append(as_bytes(secret).strip())
        each.append(texts)
    common = {b"", *set(each[0] if each[1:] else ()).intersection(*each)}
    return list(dict.fromkeys(text for texts in each for text in texts if text not in common))[:MOST_TEXTS]


def _forms(text: bytes) -> list[bytes]:
    digests = (hashlib.new(name, text, usedforsecurity=False).hexdigest() for name in HASHES)
    return [*sorted(escaped(text)), base64.b64encode(text), *(digest.encode() for digest in digests)]


def _holds(whole: bytes, form: bytes) -> bool:
    if form not in whole:
        return False
    return len(form) >= UNMISTAKABLE_BYTES or bool(re.search(rb"(?<![^\W_])%s(?![^\W_])" % re.escape(form), whole))
