"""Putting a secret into an argument, a line or a file. Substitution is literal and happens once."""

import json
import os
import re
from collections.abc import Callable, Mapping
from enum import Enum
from functools import reduce
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs

Template = str | bytes | int | float | os.PathLike[str] | Callable[..., Any]
"""Text with placeholders, or a function of the secret (and of the public input, if there is one)."""

PLACEHOLDER = re.compile(rb"\{(secret_file|secret|public)(?:\.([^{}\s]+))?\}")
INDEXED = re.compile(rb"(?<!\$)\{(secret|public)\[[^{}]*\}")


def mentions(template: Template | None, name: str) -> bool:
    if template is None or callable(template):
        return template is not None and name != "secret_file"
    return any(found[1] == name.encode() for found in PLACEHOLDER.finditer(as_bytes(template)))


def fill(template: Template, inputs: Inputs) -> bytes:
    return b"".join(fill_around_file(template, inputs))


def fill_around_file(template: Template, inputs: Inputs) -> tuple[bytes, ...]:
    """The filled text, in pieces that the path of the secret's file goes between."""
    if callable(template):
        return (as_bytes(called(template, inputs)),)
    text = as_bytes(template)
    if b"{" not in text:
        return (text,)
    if indexed := INDEXED.search(text):
        raise LeakageError(f"{os.fsdecode(indexed[0])} is not a placeholder. Name a part with a dot: {{secret.0}}.")
    pieces = text.split(b"{secret_file}")
    return tuple(PLACEHOLDER.sub(lambda found: as_bytes(looked_up(found, inputs)), piece) for piece in pieces)


def called(function: Callable[..., Any], inputs: Inputs) -> Any:
    """What a function that stands in for a template gives."""
    try:
        return function(*inputs)
    except Exception as error:
        # Without the traceback, which would show the secret.
        takes = "the secret and the public input" if len(inputs) > 1 else "the secret"
        raise LeakageError(
            f"{shown(function)} in the target raised {type(error).__name__}: {error}. It takes {takes}."
        ) from None


def looked_up(placeholder: re.Match[bytes], inputs: Inputs) -> Any:
    """The input, or the part of it, that a placeholder names."""
    if placeholder[1] == b"public" and len(inputs) < 2:
        raise LeakageError("the target uses {public}, but the check has no public input. Pass public=.")
    whole = inputs[placeholder[1] == b"public"]
    return reduce(_part, os.fsdecode(placeholder[2]).split("."), whole) if placeholder[2] else whole


def _part(whole: Any, name: str) -> Any:
    try:
        if isinstance(whole, Mapping):
            return whole[name]
        return whole[int(name)] if name.isdigit() else getattr(whole, name)
    except (LookupError, AttributeError, TypeError):
        raise LeakageError(
            f"a placeholder asks for the part {name!r}, which a {type(whole).__name__} input does not have."
        ) from None


def as_bytes(value: Any) -> bytes:
    """Bytes as they are, lists and dicts as JSON, anything else as it prints."""
    if type(value) is str and value.isascii():
        return value.encode()
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if type(value) is int:
        return b"%d" % value
    if isinstance(value, Enum):
        return as_bytes(value.value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    try:
        if isinstance(value, list | tuple | dict):
            return json.dumps(value).encode()
        if any({"__str__", "__repr__"} & vars(kind).keys() for kind in type(value).__mro__[:-1]):
            return os.fsencode(value if isinstance(value, str | os.PathLike) else str(value))
    except (TypeError, UnicodeEncodeError):
        pass
    raise LeakageError(
        f"a {type(value).__name__} value cannot be written as text for the program. In place of the "
        "placeholder, give a function that turns the secret into bytes."
    )


def shown(template: Template) -> str:
    return f"<{getattr(template, '__name__', 'function')}>" if callable(template) else os.fsdecode(as_bytes(template))
