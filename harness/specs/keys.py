"""The keys of a spec file: those of a check follow from the options, and the tables inside it have their own."""

from typing import Any, NamedTuple

from pytest_leakage.harness import option_kinds as kinds
from pytest_leakage.harness.options import OPTIONS, Use


class Key(NamedTuple):
    """What one key takes."""

    type: Any
    wanted: str
    """Reads on from "give"."""
    required: bool = False


def _key(kind: kinds.Kind, *, required: bool = False) -> Key:
    return Key(kind.toml_type, kind.toml_wanted, required)


def _keys_for(use: Use) -> dict[str, Key]:
    return {
        o.keyword: _key(o.kind, required=o.name in ("secrets", "function")) for o in OPTIONS.values() if o.use & use
    }


TEXT, PATH, FLAG, BITS, VALUES = map(_key, (kinds.TEXT, kinds.PATH, kinds.SWITCH, kinds.BITS, kinds.VALUES))

NAME = {"name": Key(str, 'a name in quotes, such as "login hides the account"', required=True)}
SAMPLING = NAME | _keys_for(Use.LIVE)
COMMAND = _keys_for(Use.COMMAND)
PERSISTENT = _keys_for(Use.PERSISTENT)
HTTP = _keys_for(Use.HTTP)
WIRE = _keys_for(Use.WIRE)
NATIVE = _keys_for(Use.NATIVE)
TRACES = NAME | _keys_for(Use.TRACES)
GRAPH = NAME | _keys_for(Use.GRAPHS)

MASK = {
    "mask": Key(str | list[str], r"a regular expression in single quotes, such as 'nonce=(\w+)', or a list"),
    "stream": TEXT,
    "keep_length": FLAG,
}
JSON_FIELD = {"json": TEXT, "stream": TEXT, "resolution": Key(float, "a number without quotes, such as 0.5")}

DESIGN = {"tolerance": BITS}
MATRIX = DESIGN | {"matrix": Key(list[list[float]], "a row for each secret, such as [[0.75, 0.25], [0.25, 0.75]]")}
PRISM = DESIGN | {
    "model": PATH,
    "secret": TEXT._replace(required=True),
    "secrets": Key(list[bool | int | float], "a list of values, such as [0, 1, 2]"),
    "observe": Key(str | list[str], 'a list of the variables that are seen, such as ["said"]', required=True),
    "constants": Key(dict[str, bool | int | float], "a table of numbers, such as { heads = 0.5 }"),
    "given": TEXT,
}
