"""Keeping users' text and program output inert."""


def printable(text: str | bytes, limit: int | None = None) -> str:
    """One line in which control characters and bytes that are not UTF-8 are written as escapes."""
    if limit is not None and len(text) > limit:
        return printable(text[:limit]) + "…"
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
