"""From a spec file to its checks, by name."""

import contextlib
import re
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.specs.checks import Check, read_check
from pytest_leakage.harness.specs.section import Section, advice, within
from pytest_leakage.tables import read_text

UNFIT_NAME = re.compile(r"^\s*$|::|[\x00-\x1f\x7f-\x9f]")
HOW_TO_START = "Start each check with the line [[check]], and put its keys below that."


def load_spec(path: Path) -> dict[str, Callable[[], object]]:
    """For each check, a function that runs it and fails unless it passes. Nothing is run yet."""
    text, folder = read_text(path).text, path.absolute().parent
    with within(path.name):
        tables = _tables(text)
    checks: dict[str, Callable[[], object]] = {}
    for number, table in enumerate(tables, 1):
        with within(f"{path.name}, check {number}"):
            section = Section(table)
        name = section.values.get("name", number)
        place = f"{path.name}, check {name!r}"
        with within(place):
            check = read_check(section, folder)
            if name in checks:
                raise LeakageError("an earlier check has the same 'name'. Give each its own.")
            if UNFIT_NAME.search(name):
                raise LeakageError("'name' becomes the name of a test. Give one line of text, without '::'.")
        checks[name] = partial(_run, check, folder, place)
    return checks


def _tables(text: str) -> list[dict[str, Any]]:
    try:
        document = Section(tomllib.loads(text)).values
    except (ValueError, RecursionError) as error:
        raise LeakageError(
            f"this is not valid TOML: {error}. Write each key once, as key = value. Text goes in straight "
            "quotes, single ones if it has a backslash; a number is written like 0.1."
        ) from None
    for key in document:
        if key != "check":
            fix = advice(key, ["check"]) if key.startswith("ch") else HOW_TO_START
            raise LeakageError(f"the key {key!r} is outside any check. {fix}")
    tables = document.get("check")
    if not isinstance(tables, list) or not tables or not all(isinstance(table, dict) for table in tables):
        raise LeakageError(f"there is no check in it. {HOW_TO_START}")
    return tables


def _run(check: Check, folder: Path, place: str) -> object:
    __tracebackhide__ = True
    # From here a path works as it was written, so a report shows it with none of this machine's folders.
    with contextlib.chdir(folder):
        try:
            return check()
        except LeakageError as error:
            error.add_note(f"in {place}")
            raise
