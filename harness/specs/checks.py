"""From one [[check]] table to the call that it stands for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.leakage import assert_leakage
from pytest_leakage.harness.checks.traces import assert_traces
from pytest_leakage.harness.specs import keys
from pytest_leakage.harness.specs.designs import read_design
from pytest_leakage.harness.specs.inputs import read_inputs
from pytest_leakage.harness.specs.observers import read_observers
from pytest_leakage.harness.specs.section import Section, converted, plain, within
from pytest_leakage.harness.targets.process.command import Command
from pytest_leakage.harness.targets.process.persistent import Persistent

Check = Callable[[], object]

LIKELY_LABELS = {"name", "public", "claim", "ignore"}
"""Keys that may well be meant as labels."""


def read_check(section: Section, folder: Path) -> Check:
    match section.which_of("command", "traces", "graph"):
        case "command":
            return _program(section, folder)
        case "traces":
            options = _leakage_options(section, keys.TRACES, "a check of traces")
            return partial(assert_traces, options.pop("traces"), **options)
        case _:
            from pytest_leakage.harness.checks.graph_options import graph_check

            options = section.read(keys.GRAPH, "a check of a graph")
            del options["name"]
            return graph_check(options, lambda name: f"the key {name!r}")


def _program(section: Section, folder: Path) -> Check:
    persistent = converted("persistent", section.values.get("persistent", False), keys.FLAG)
    own_keys = keys.PERSISTENT if persistent else keys.COMMAND
    what = "a persistent command" if persistent else "a command that is not persistent"
    options = _leakage_options(section, keys.SAMPLING | own_keys, what)
    options.pop("persistent", None)
    command = options.pop("command")
    _refuse_stray_keys(options)
    for key in ("secrets", "public"):
        if key in options:
            with within(f"key {key!r}"):
                options[key] = read_inputs(options[key], folder)
    # A cluster's workers are not in the spec's folder, so the program is told of it in full.
    options["cwd"] = folder / options.get("cwd", "")
    own = {key: options.pop(key) for key in own_keys if key in options}
    target = (Persistent if persistent else Command)(command, **own)
    return partial(assert_leakage, target, options.pop("secrets"), **options)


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
    for table in ("secrets", "public", "env", "files"):
        for label in options[table] if isinstance(options.get(table), dict) else ():
            if plain(label) in settings and not label.isupper():
                raise LeakageError(
                    f"the key {label!r} is inside the table {table!r}. Move it above the line "
                    f"[check.{table}] or, if it belongs there, give it another name."
                )
