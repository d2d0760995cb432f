"""Keeping users' text and program output inert."""

import re

CI_COMMAND = re.compile(r"#(?=#\w*\[)|\A\s*:(?=:[A-Za-z].*::)")
"""The start of `##[error]`, `##vso[...]` or `::error::`, which a CI service obeys if it finds one in a log."""


def printable(text: str | bytes, limit: int | None = None) -> str:
    """One line in which control characters, bytes that are not UTF-8 and CI commands are written with escapes."""
    if limit is not None and len(text) > limit:
        return printable(text[:limit]) + "…"
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return CI_COMMAND.sub(lambda found: f"{found[0][:-1]}\\x{ord(found[0][-1]):x}", text)
