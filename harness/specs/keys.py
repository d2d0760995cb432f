"""The keys of a spec file. Most go on, under the same name, to the function or class that they configure."""

from typing import Any, NamedTuple


class Key(NamedTuple):
    type: Any
    wanted: str
    """Reads on from "give"."""
    required: bool = False


TEXT = Key(str, "text in quotes")
PATH = Key(str, 'a path in quotes, such as "data/runs.csv"')
FLAG = Key(bool, "true or false, without quotes")
WHOLE = Key(int, "a whole number without quotes, such as 100")
SECONDS = Key(float, "a number of seconds without quotes or unit, such as 2.5")
SHARE = Key(float, "a number from 0 to 1 without quotes, such as 0.05")
BITS = Key(float, "a number of bits without quotes, such as 0.1")
ARGV = Key(str | list[str], 'a command, such as "./login {secret}", or a list of its words in quotes')
TEXTS = Key(dict[str, str], 'a table of text in quotes, such as { NAME = "{secret}" }')
VALUES = Key(
    list[Any] | dict[str, Any] | str,
    'a list such as [0, 1], labelled values such as { yes = "y", no = "n" }, or a range such as "0..9"',
)

CHECK = {
    "name": Key(str, 'a name in quotes, such as "login hides the account"', required=True),
    "seed": WHOLE,
}
LEAKAGE = CHECK | {
    "bound": BITS,
    "design": Key(dict[str, Any], 'a table, such as { protocol = "dining", heads = 0.6 }'),
    "observe": Key(str | dict[str, Any] | list[Any], 'a list of observers, such as ["length", "time=1ms"]'),
    "metric": Key(str, '"capacity" or "min-entropy"'),
    "confidence": Key(float, "a number below 1 without quotes, such as 0.99"),
    "max_degree": WHOLE,
}
SAMPLING = LEAKAGE | {
    "command": ARGV,
    "persistent": FLAG,
    "secrets": VALUES._replace(required=True),
    "public": VALUES,
    "runs": WHOLE,
    "max_runs": WHOLE,
    "max_seconds": SECONDS,
    "workers": WHOLE,
    "save_traces": PATH,
}
PROGRAM = {"build": ARGV, "cwd": PATH, "env": TEXTS, "timeout": SECONDS, "max_output": WHOLE}
COMMAND = PROGRAM | {
    "stdin": TEXT,
    "files": TEXTS,
    "fresh_dir": FLAG,
    "ok_exits": Key(list[int], "a list of exit statuses, such as [0, 1]"),
}
PERSISTENT = PROGRAM | {"line": TEXT, "banner": WHOLE, "settle": SECONDS, "pipeline": FLAG}
TRACES = LEAKAGE | {
    "traces": PATH,
    "secret": Key(str | int, "a column's name in quotes, or its position from 0"),
    "columns": Key(list[str | int], 'a list of names or positions, such as ["status", 2]'),
    "header": FLAG,
}
GRAPH = CHECK | {
    "graph": PATH,
    "original": PATH,
    "truth": PATH,
    "complete_truth": FLAG,
    "max_fraction": SHARE,
    "attacker": TEXT,
    "attack": TEXT,
    "trials": WHOLE,
    **dict.fromkeys(("noise", "node_sample", "edge_sample", "overlap", "known", "known_wrong"), SHARE),
}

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
