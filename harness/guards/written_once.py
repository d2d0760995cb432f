"""The guard on files that were written once, as a cache or a key store is. No run that is watched sees them again.

Any program may write a file once, and so may other programs, so the alarm needs one of two signs.

- A file holds a secret. Its name or its contents have a text that is not common to all the secrets. One that is too
  short to be sought must be the whole file.
- The first run left a file, the first runs of the other secrets left another, and none came after that. This is a cache
  with an entry for each secret, however it encodes them.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from pytest_leakage.harness.guards.secret_texts import SecretTexts
from pytest_leakage.reports.results.leakage import Guard

WRITTEN_ONCE = "written once"
ALARM = (
    "a file that was written only once {} ({}), as a cache would: remove it before each run with setup= or "
    'fresh_dir=True to measure it or, if no observer can read it, pass ignore="files"'
)


class WrittenOnce(NamedTuple):
    """A file, by the name that results show."""

    name: str
    content: bytes
    changed_ns: int | None
    """None if later runs wrote the same contents again."""


def written_once_guards(files: Sequence[WrittenOnce], secrets: SecretTexts, ends_ns: Sequence[int]) -> list[Guard]:
    """An alarm if the files show either sign. To find none clears nothing.

    `ends_ns` says when the first run and the first round ended, or is empty if that is not known.
    """
    for name, content, _ in files:
        if content.strip() in secrets.texts or secrets.are_in(os.fsencode(name) + b"\n" + content):
            return [Guard(WRITTEN_ONCE, True, ALARM.format("holds a secret", name))]
    names = {file.changed_ns: file.name for file in files if file.changed_ns}
    if names and ends_ns and min(names) <= ends_ns[0] < max(names) <= ends_ns[1]:
        return [Guard(WRITTEN_ONCE, True, ALARM.format("came with the first run of a secret", names[max(names)]))]
    return []
