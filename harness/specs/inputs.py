"""The values of `secrets` and `public`."""

import re
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.sampling.secrets import AnyOf
from pytest_leakage.harness.specs import keys
from pytest_leakage.harness.specs.section import Section, within

RANGE = re.compile(r"\s*(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})\s*")
FORMS = {
    "any_of": keys.Key(list[Any], 'a list of values, such as ["ann", "bo"]'),
    "hex": keys.Key(str, 'pairs of hexadecimal digits in quotes, such as "00ff"'),
    "file": keys.PATH,
}


def read_inputs(given: list[Any] | dict[str, Any] | str | int, folder: Path) -> Any:
    if isinstance(given, int):
        return given  # A size in bytes, for constant time.
    if isinstance(given, str):
        if ends := RANGE.fullmatch(given):
            return range(int(ends[1]), int(ends[2]) + 1)
        raise LeakageError(f"this text is not a range. Give {keys.VALUES.wanted}.")
    if isinstance(given, list):
        return [_literal(value) for value in given]
    labelled = {}
    for label, value in given.items():
        with within(f"label {label!r}"):
            is_form = isinstance(value, dict) and len(value) == 1
            labelled[label] = _form(Section(value), folder) if is_form else _literal(value)
    return labelled


def _form(section: Section, folder: Path) -> AnyOf | bytes:
    [(form, value)] = section.read(FORMS, "a value written as a table of one key").items()
    if form == "any_of":
        return AnyOf([_literal(member) for member in value])
    try:
        return bytes.fromhex(value) if form == "hex" else (folder / value).read_bytes()
    except OSError as error:
        raise LeakageError(f"cannot read {value}: {error.strerror}. Check the key 'file'.") from None
    except ValueError:
        raise LeakageError(f"cannot read the key {form!r}. Give {FORMS[form].wanted}.") from None


def _literal(value: Any) -> Any:
    """Text, a whole number, or a table or list of those as a value with several parts."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    if isinstance(value, dict) and len(value) < 2:
        raise LeakageError(
            f"a table of one key ({', '.join(FORMS)}) needs a label of its own, as in "
            '{ first = { hex = "00" }, second = { hex = "ff" } }.'
        )
    if not all(type(part) in (str, int) for part in parts):
        # 1.10 would reach the program as 1.1, and true as True.
        raise LeakageError(
            "a value is neither text nor a whole number. Put it in quotes, so that the program gets it as written."
        )
    return value
