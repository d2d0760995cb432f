"""Every option once: each is a command-line flag and an ini key, and some are arguments of the marker."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple


class Kind(NamedTuple):
    ini_type: Literal["string", "float", "int", "bool"]
    wanted: str
    convert: Callable[[Any], Any]
    accept: Callable[[Any], bool] = lambda value: True


def _whole(text: Any) -> int:
    try:
        return int(str(text).replace(",", ""))
    except ValueError:
        if not float(text).is_integer():
            raise
        return int(float(text))


TEXT = Kind("string", "text", str)
PATH = Kind("string", "a path", str, bool)
SWITCH = Kind("bool", "true or false", bool)
BITS = Kind("float", "a number of bits from 0 up", float, lambda value: 0 <= value < math.inf)
SHARE = Kind("float", "a share from 0 to 1, such as 0.05", float, lambda value: 0 <= value <= 1)
CONFIDENCE = Kind("float", "at least 0.5 and below 1, such as 0.99", float, lambda value: 0.5 <= value < 1)
SECONDS = Kind("float", "a number of seconds above 0", float, lambda value: value > 0)
COUNT = Kind("int", "a whole number from 1 up", _whole, lambda value: value >= 1)
NATURAL = Kind("int", "a whole number from 0 up", _whole, lambda value: value >= 0)
STATUSES = Kind("string", "exit statuses with commas between", lambda text: [int(n) for n in str(text).split(",")])
METRIC = Kind("string", "capacity or min-entropy", str.lower, ("capacity", "min-entropy").__contains__)


class Option(NamedTuple):
    name: str
    kind: Kind
    metavar: str
    help: str
    needs: str = ""
    """The option without which this one means nothing."""

    @property
    def flag(self) -> str:
        return "--leakage-" + self.name.replace("_", "-")

    @property
    def key(self) -> str:
        return "leakage_" + self.name


SETTINGS = (
    Option("bound", BITS, "BITS", "the most that may leak, for every check that names no bound of its own"),
    Option("confidence", CONFIDENCE, "P", "the chance that an interval holds the true leakage (0.99)"),
    Option("metric", METRIC, "NAME", "capacity (the default) or min-entropy"),
    Option("observe", TEXT, "NAMES", "from stdout, stderr, exit, length, time and more (stdout,stderr,exit)"),
    Option("max_runs", COUNT, "N", "the budget of each check in runs (1,000,000)"),
    Option("max_seconds", SECONDS, "S", "the budget of each check in seconds (300)"),
    Option("workers", COUNT, "N", "runs side by side (1, because runs that share a file or port can hide a leak)"),
    Option("seed", NATURAL, "N", "the harness's own randomness; the program's is its own"),
    Option("max_reidentified", SHARE, "SHARE", "the share of a graph's nodes that may be re-identified"),
    Option("cluster", TEXT, "ADDRESS", "a Dask scheduler to spread runs and sweeps over"),
    Option("save_traces", PATH, "DIR", "save the runs of each check in this folder"),
)
CHECKS = (
    Option("cmd", TEXT, "COMMAND", "check this program; {secret} marks where the secret goes", needs="secrets"),
    Option("secrets", TEXT, "A,B,...", "its secrets, quoted as in CSV if they hold a comma", needs="cmd"),
    Option("stdin", TEXT, "TEXT", "text for its stdin, with {secret}", needs="cmd"),
    Option("persistent", SWITCH, "", "it reads a secret per line and answers each with a line", needs="cmd"),
    Option("banner", NATURAL, "N", "lines that it prints before its first reply", needs="persistent"),
    Option("timeout", SECONDS, "S", "a run that takes longer is observed as timed out (10)", needs="cmd"),
    Option("ok_exits", STATUSES, "N,...", "exit statuses that are not failures (0)", needs="cmd"),
    Option("fresh_dir", SWITCH, "", "run it in an empty directory each time", needs="cmd"),
    Option("build", TEXT, "COMMAND", "run this first", needs="cmd"),
    Option("watch", TEXT, "SECRET", "first show one run with this secret live", needs="cmd"),
    Option("traces", PATH, "FILE", "check the runs or the channel matrix in this file"),
    Option("secret_column", TEXT, "COLUMN", "its secret, by name or by position from 0", needs="traces"),
    Option("columns", TEXT, "A,B,...", "its observed columns (all the others)", needs="traces"),
    Option("header", TEXT, "yes|no", "whether its first row is a header, if that is in doubt", needs="traces"),
    Option("graph", PATH, "FILE", "attack this graph, which is about to be published"),
    Option("original", PATH, "FILE", "the graph before anonymization", needs="graph"),
    Option("truth", PATH, "FILE", "two columns: published id, original id", needs="graph"),
    Option("complete_truth", SWITCH, "", "whoever that file leaves out is in one graph only", needs="truth"),
    Option("trials", COUNT, "N", "how many times to draw the attacker's copy; the worst counts", needs="graph"),
    Option("noise", SHARE, "SHARE", "the share of wrong edges in the attacker's copy (0)", needs="graph"),
    Option("attacker", TEXT, "NAME", "assume this attacker alone", needs="graph"),
    Option("attack", TEXT, "NAME", "use this matcher in place of the strongest", needs="graph"),
)
OUTPUTS = (
    Option("report", PATH, "FILE.html", "write the audit report"),
    Option("json", PATH, "FILE", "write the results as data"),
    Option("markdown", PATH, "FILE", "write a summary for a CI job page"),
    Option("compare", PATH, "FILE", "flag the checks that have moved since this earlier JSON file"),
)
OPTIONS = {option.name: option for option in (*SETTINGS, *CHECKS, *OUTPUTS)}
