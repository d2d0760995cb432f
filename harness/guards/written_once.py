"""The guard on files that were written once, as a cache or a key store is. No run that is watched sees them again.

Any program may write a file once, and so may other programs, so only one that holds a secret raises the alarm. It
holds one if its name or its contents have a text that is not common to all the secrets: as it is, in hex or base64, or
as one of the hashes by which caches name their entries.
"""

import base64
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.spellings import SHORTEST, texts_of
from pytest_leakage.harness.targets.process.templates import as_bytes
from pytest_leakage.reports.results.leakage import Guard

WRITTEN_ONCE = "written once"
HASHES = ("md5", "sha1", "sha256")
MOST_TEXTS = 256
UNMISTAKABLE_BYTES = 7
"""A shorter text must be a whole word, and one too short to be sought at all must be the whole file."""
ALARM = (
    "a file that was written only once holds a secret ({}), as a cache would: remove it before each run with setup= or "
    'fresh_dir=True to measure it or, if no observer can read it, pass ignore="files"'
)


def written_once_guards(files: Mapping[str, bytes], secrets: Sequence[Any]) -> list[Guard]:
    """An alarm if one of these files, given by name, holds one of these secrets. To find none clears nothing."""
    if not files:
        return []
    texts = _telling_texts(secrets)
    forms = [form for text in texts if len(text) >= SHORTEST for form in _forms(text)]
    for name, content in files.items():
        whole = os.fsencode(name) + b"\n" + content
        if content.strip() in texts or any(_holds(whole, form) for form in forms):
            return [Guard(WRITTEN_ONCE, True, ALARM.format(name))]
    return []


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
    return [text, base64.b64encode(text), *(form.encode() for form in (text.hex(), *digests))]


def _holds(whole: bytes, form: bytes) -> bool:
    if form not in whole:
        return False
    return len(form) >= UNMISTAKABLE_BYTES or bool(re.search(rb"(?<![^\W_])%s(?![^\W_])" % re.escape(form), whole))
