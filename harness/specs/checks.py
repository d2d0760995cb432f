"""From one [[check]] table to the call that it stands for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.claim_options import claims_check
from pytest_leakage.harness.options import OPTIONS
from pytest_leakage.harness.specs import keys
from pytest_leakage.harness.specs.designs import read_design
from pytest_leakage.harness.specs.inputs import read_inputs
from pytest_leakage.harness.specs.observers import read_observers
from pytest_leakage.harness.specs.section import Section, converted, plain, within

Check = Callable[[], object]

LIKELY_LABELS = {"name", "public", "claim", "ignore", "serve", "delta"}
"""Keys that may well be meant as labels."""


def read_check(section: Section, folder: Path) -> Check:
    """The call that one table stands for. Nothing is run yet."""
    starter = section.which_of("command", "url", "library", "traces", "graph")
    if starter == "graph":
        from pytest_leakage.harness.checks.graph_options import graph_check

        options = section.read(keys.GRAPH, "a check of a graph")
        del options["name"]
        return graph_check(options, _spelled)
    options = _leakage_options(section, *_keys_of(starter, section))
    _refuse_stray_keys(options)
    for key in options.keys() & {"secrets", "public"}:
        with within(f"key {key!r}"):
            options[key] = read_inputs(options[key], folder)
    for key in options.keys() & {"within", "to"}:
        options[key] = OPTIONS[key].parsed(str(options[key]), _spelled(key))
    asking = [key for key, value in options.items() if value is not False]
    return claims_check(options, asking, folder, _spelled)


def _keys_of(starter: str, section: Section) -> tuple[dict[str, keys.Key], str]:
    """The keys that such a check may have, and what to call it."""
    if starter != "command":
        return {
            "url": (keys.SAMPLING | keys.HTTP, "a check of a URL"),
            "library": (keys.SAMPLING | keys.NATIVE, "a check of a library"),
            "traces": (keys.TRACES, "a check of traces"),
        }[starter]
    if converted("persistent", section.values.get("persistent", False), keys.FLAG):
        return keys.SAMPLING | keys.PERSISTENT, "a persistent command"
    if converted("wire", section.values.get("wire", False), keys.FLAG):
        return keys.SAMPLING | keys.COMMAND | keys.WIRE, "a command on the wire"
    return keys.SAMPLING | keys.COMMAND | {"wire": keys.FLAG}, "a command that is not persistent"


def _spelled(name: str) -> str:
    return f"the key {name!r}"


def _leakage_options(section: Section, known: dict[str, keys.Key], what: str) -> dict[str, Any]:
    options = section.read(known, what)
    del options["name"]
    if "design" in options:
        section.which_of("bound", "design")
        with within("key 'design'"):
            options["bound"] = read_design(Section(options.pop("design")))
    if "observe" in options:
        with within("key 'observe'"):
            options["observe"] = read_observers(options["observe"])
    return options


def _refuse_stray_keys(options: dict[str, Any]) -> None:
    """TOML gives every key below a line such as [check.secrets] to that table, where it would do nothing."""
    settings = (keys.SAMPLING | keys.COMMAND | keys.PERSISTENT).keys() - LIKELY_LABELS
    settings |= (keys.HTTP | keys.NATIVE).keys() if options.keys() & {"url", "library"} else set()
    for table in ("secrets", "public", "env", "files", "headers", "cookies"):
        for label in options[table] if isinstance(options.get(table), dict) else ():
            if plain(label) in settings and not label.isupper():
                raise LeakageError(
                    f"the key {label!r} is inside the table {table!r}. Move it above the line "
                    f"[check.{table}] or, if it belongs there, give it another name."
                )
