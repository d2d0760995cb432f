"""Every option, once. Flags, ini keys, marker arguments, spec keys, defaults and range checks follow from here.

This module imports only the standard library, as the plugin loads it for every suite.
"""

from collections.abc import Iterable
from enum import Flag, auto
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import option_kinds as kinds
from pytest_leakage.harness.option_kinds import Kind

MAX_RUNS = 100_000_000
MAX_WORKERS = 256


class Use(Flag):
    """What takes an option as an argument."""

    NOTHING = 0
    COMMAND = auto()
    PERSISTENT = auto()
    HTTP = auto()
    WIRE = auto()
    NATIVE = auto()
    LIVE = auto()
    """A check that runs a target."""
    TRACES = auto()
    GRAPH = auto()
    SWEEP = auto()
    PROGRAM = COMMAND | PERSISTENT
    SERVED = PROGRAM | HTTP
    NETWORK = HTTP | WIRE
    TARGET = PROGRAM | NETWORK | NATIVE
    LEAKAGE = LIVE | TRACES
    GRAPHS = GRAPH | SWEEP
    ANY_CHECK = LEAKAGE | GRAPHS


class Option(NamedTuple):
    """One option."""

    name: str
    """The flag and the ini key are made from it."""
    kind: Kind
    use: Use
    help: str
    default: Any = None
    argument: str = ""
    """What Python and spec files call it, where that is not `name`."""
    needs: tuple[str, ...] = ()
    """Options of which one must be given too, if that does not follow from `use`."""

    @property
    def flag(self) -> str:
        """Its spelling on the command line."""
        return "--leakage-" + self.name.replace("_", "-")

    @property
    def ini_key(self) -> str:
        """Its spelling in pytest's configuration."""
        return "leakage_" + self.name

    @property
    def keyword(self) -> str:
        """Its spelling in Python and in spec files."""
        return self.argument or self.name

    def checked(self, value: Any, where: str = "") -> Any:
        """The value, if this option accepts it. `where` names it in the error."""
        if not self.kind.accepts(value):
            raise LeakageError(f"{where or self.keyword} must be {self.kind.wanted}, not {value!r}.")
        return int(value) if self.kind.ini_type == "int" else value

    def parsed(self, text: str, where: str) -> Any:
        """The value that was typed as `text`."""
        try:
            value = (self.kind.from_text or str)(text)
        except LeakageError as error:
            raise LeakageError(f"{where} {error}") from None
        except ValueError:
            # A header or a field that went to the wrong flag may hold a credential.
            given = "" if ":" in text or "=" in text else f", not {text!r}"
            raise LeakageError(f"{where} must be {self.kind.wanted}{given}.") from None
        return self.checked(value, where)


SETTINGS = (
    Option("bound", kinds.BOUND, Use.LEAKAGE, "the most that may leak, for every check that names no bound"),
    Option("strict", kinds.SWITCH, Use.LEAKAGE, "fail as soon as any leak at all is proven", False),
    Option("repeats", kinds.whole(1, 1_000_000), Use.LEAKAGE, "how many runs with one secret the observer sees", 1),
    Option("confidence", kinds.CONFIDENCE, Use.LEAKAGE, "the chance that an interval holds the true leakage", 0.99),
    Option("metric", kinds.METRIC, Use.LEAKAGE, "capacity or min-entropy", "capacity"),
    Option("observe", kinds.OBSERVERS, Use.LEAKAGE, "what is seen of a run: stdout, stderr, exit, length, time, ..."),
    Option("ignore", kinds.NAMES, Use.ANY_CHECK, "time, printed, logs, files, masked or echo; or a graph's columns"),
    Option("claim", kinds.TEXT, Use.ANY_CHECK, "what the check is meant to show, as a sentence for the reports"),
    Option("show_outputs", kinds.SWITCH, Use.LEAKAGE, "show output that only one labelled secret gave", False),
    Option("max_degree", kinds.whole(1), Use.LEAKAGE, "the most parents of a field in the learned network", 3),
    Option("max_runs", kinds.whole(1, MAX_RUNS), Use.LIVE, "the budget of each check in runs", 1_000_000),
    Option("max_seconds", kinds.SECONDS, Use.LIVE, "the budget of each check in seconds", 300),
    Option("workers", kinds.whole(1, MAX_WORKERS), Use.LIVE, "runs side by side; they must share no file or port", 1),
    Option("save_traces", kinds.PATH, Use.LIVE, "save the runs of each check in this folder"),
    Option("seed", kinds.whole(0), Use.ANY_CHECK, "the harness's own randomness; the program's is its own"),
    Option("epsilon", kinds.EPSILON, Use.LEAKAGE, "the claimed ε of differential privacy"),
    Option("delta", kinds.DELTA, Use.LEAKAGE, "the claimed δ", 0.0),
    Option("tolerance", kinds.TOLERANCE, Use.LEAKAGE, "what a pass may add to δ; without it there is no pass"),
    Option("max_reidentified", kinds.SHARE, Use.GRAPHS, "the share that may be named", argument="max_fraction"),
    Option("max_exposed", kinds.whole(0), Use.GRAPHS, "how many people may be named more likely than not"),
    Option("examples", kinds.whole(2), Use.NOTHING, "how many secrets a search over a strategy may try", 2000),
    Option("cluster", kinds.TEXT, Use.NOTHING, "a Dask scheduler to spread runs and sweeps over"),
)
"""These hold for every check that does not say otherwise, and the marker takes them too."""

STARTERS = {
    "cmd": Use.PROGRAM | Use.WIRE | Use.LIVE,
    "url": Use.HTTP | Use.LIVE,
    "library": Use.NATIVE | Use.LIVE,
    "traces": Use.TRACES,
    "graph": Use.GRAPHS,
}
"""The options that start a check with no test function, each with what it starts."""

SWEEPING = ("sweep", "write_release")
"""Either of these makes a check of a graph a sweep."""

LINGERING = ("persistent", "wire")

CHECKS = (
    Option("cmd", kinds.ARGV, Use.PROGRAM, "check this program", argument="command", needs=("secrets",)),
    Option("secrets", kinds.VALUES, Use.LIVE, "its secrets, quoted as in CSV if they hold a comma"),
    Option("public", kinds.VALUES, Use.LIVE, "inputs that the observer knows, for {public}"),
    Option("runs", kinds.whole(1, MAX_RUNS), Use.LIVE, "take exactly this many runs"),
    Option("expect", kinds.PATTERN, Use.LIVE, "what every run must print, or the set-up is broken"),
    Option("persistent", kinds.SWITCH, Use.PROGRAM, "it reads a secret per line and answers each with a line"),
    Option("build", kinds.ARGV, Use.TARGET, "run this first"),
    Option("cwd", kinds.PATH, Use.SERVED, "the folder to run it in"),
    Option("env", kinds.TEXT_TABLE, Use.TARGET, "variables to add to its environment"),
    Option("timeout", kinds.SECONDS, Use.TARGET, "a run that takes longer is observed as timed out"),
    Option("max_output", kinds.whole(1), Use.SERVED, "the bytes that one run may write to each stream"),
    Option("stdin", kinds.TEXT, Use.COMMAND, "text for its stdin, with {secret}"),
    Option("files", kinds.TEXT_TABLE, Use.COMMAND, "files to write for each run"),
    Option("fresh_dir", kinds.SWITCH, Use.COMMAND, "run it in an empty directory each time"),
    Option("ok_exits", kinds.STATUSES, Use.COMMAND, "exit statuses that are not failures"),
    Option("line", kinds.TEXT, Use.PERSISTENT, "its request, with {secret}", needs=("persistent",)),
    Option("banner", kinds.whole(0), Use.PERSISTENT, "lines before its first reply", needs=("persistent",)),
    Option("settle", kinds.PAUSE, Use.PERSISTENT | Use.WIRE, "seconds to wait for late output", needs=LINGERING),
    Option("pipeline", kinds.YES_OR_NO, Use.PERSISTENT, "whether requests may go ahead", needs=("persistent",)),
    Option("watch", kinds.TEXT, Use.NOTHING, "first show one run with this secret live", needs=("cmd",)),
    Option("serve", kinds.ARGV, Use.SERVED, "start this server for the check, with {port}"),
    Option("url", kinds.TEXT, Use.HTTP, "check requests to this URL or path", needs=("secrets",)),
    Option("method", kinds.TEXT, Use.HTTP, "their method; POST if they have a body, and else GET"),
    Option("data", kinds.FORM_FIELDS, Use.HTTP, "the fields of a form, such as user={secret}&password=guess"),
    Option("json_body", kinds.DOCUMENT, Use.HTTP, "a JSON document to send, with {secret}", argument="json"),
    Option("content", kinds.TEXT, Use.HTTP, "any other body, with {secret}"),
    Option("headers", kinds.HEADERS, Use.HTTP, "headers to add or replace"),
    Option("cookies", kinds.COOKIES, Use.HTTP, "cookies to send"),
    Option("form", kinds.PAGE, Use.HTTP, "a page to fetch before each run, for its cookies and hidden fields"),
    Option("ok_statuses", kinds.STATUSES, Use.HTTP, "further HTTP statuses that are not failures"),
    Option("verify", kinds.PATH, Use.HTTP, "the certificate authority to trust for https"),
    Option("wire", kinds.SWITCH, Use.WIRE, "observe the traffic of the program, a client that connects to {port}"),
    Option("to", kinds.ADDRESS, Use.WIRE, "the server to relay to, if it is not started here", needs=("wire",)),
    Option("contents", kinds.SWITCH, Use.WIRE, "observe the bytes of the traffic too", needs=("wire",)),
    Option("allow_remote", kinds.SWITCH, Use.NETWORK, "allow a host that is not loopback"),
    Option("rate", kinds.RATE, Use.NETWORK, "the most runs a second; 5 for a remote host"),
    Option("library", kinds.TEXT, Use.NATIVE, "check a function of this library", needs=("function",)),
    Option("function", kinds.TEXT, Use.NATIVE, "the function's symbol"),
    Option("args", kinds.TEXT, Use.NATIVE, "its arguments, such as secret,hex:00ff,32,out:64"),
    Option("init", kinds.TEXT, Use.NATIVE, "calls to make once, such as sodium_init"),
    Option("before", kinds.TEXT, Use.NATIVE, "calls to make before each run, untraced and untimed"),
    Option("returns", kinds.TEXT, Use.NATIVE, "the type of its result: int, long, bool or void"),
    Option("trace", kinds.YES_OR_NO, Use.NATIVE, "whether to trace its instructions"),
    Option("constant_time", kinds.SWITCH, Use.LEAKAGE, "check that the time does not depend on the secret"),
    Option("within", kinds.DURATION, Use.LEAKAGE, "the same, and the largest shift in time that is harmless"),
    Option("low_bits", kinds.YES_OR_NO, Use.LIVE, "whether a witness against ε is sought in floats' low bits"),
    Option("forks", kinds.YES_OR_NO, Use.LIVE, "whether a mechanism may run in forked workers"),
    Option("design", kinds.table(dict[str, Any], 'a table, such as { protocol = "dining" }'), Use.LEAKAGE, ""),
    Option("traces", kinds.PATH, Use.TRACES, "check the runs or the channel matrix in this file"),
    Option("secret_column", kinds.COLUMN, Use.TRACES, "its secret, by name or position from 0", argument="secret"),
    Option("columns", kinds.COLUMNS, Use.TRACES | Use.GRAPHS, "its observed columns, or a graph's two ends"),
    Option("header", kinds.YES_OR_NO, Use.TRACES, "whether its first row is a header, if that is in doubt"),
    Option("graph", kinds.PATH, Use.GRAPHS, "attack this graph, which is about to be published"),
    Option("nodes", kinds.PATH, Use.GRAPHS, "a table with a row for each of its nodes"),
    Option("two_mode", kinds.YES_OR_NO, Use.GRAPHS, "whether an edge's ends are two kinds of node, if in doubt"),
    Option("people", kinds.PEOPLE, Use.GRAPHS, "the nodes that count: a column that holds edges' ends, or ids"),
    Option("earlier", kinds.PATHS, Use.GRAPH, "earlier releases under the same pseudonyms"),
    Option("original", kinds.PATH, Use.GRAPH, "the graph before anonymization"),
    Option("original_nodes", kinds.PATH, Use.GRAPH, "a table with a row for each of its nodes", needs=("original",)),
    Option("original_columns", kinds.COLUMNS, Use.GRAPH, "its two ends, if they differ", needs=("original",)),
    Option("truth", kinds.PATH, Use.GRAPH, "two columns: published id, original id"),
    Option("complete_truth", kinds.SWITCH, Use.GRAPH, "whoever it leaves out is in one graph only", needs=("truth",)),
    Option("attacker", kinds.TEXT, Use.GRAPHS, "assume this attacker alone"),
    Option("attack", kinds.TEXT, Use.GRAPHS, "use this matcher in place of the strongest"),
    Option("trials", kinds.whole(1), Use.GRAPHS, "how many times to draw the attacker's copy; the worst counts"),
    Option("noise", kinds.SHARE, Use.GRAPHS, "the share of wrong edges in the attacker's copy"),
    Option("node_sample", kinds.SHARE, Use.GRAPHS, "the share of the nodes that the attacker's copy has"),
    Option("edge_sample", kinds.SHARE, Use.GRAPHS, "the share of the edges that it has"),
    Option("overlap", kinds.SHARE, Use.GRAPHS, "the share of the people who are in both graphs"),
    Option("known", kinds.KNOWN, Use.GRAPHS, "the identities that the seeded attacker knows"),
    Option("known_wrong", kinds.SHARE, Use.GRAPHS, "the share of those that are wrong"),
    Option("sweep", kinds.SWITCH, Use.GRAPHS, "take the graph as the original, and look for a defence that passes"),
    Option("methods", kinds.METHODS, Use.SWEEP, "the defences to try; by default, all", needs=SWEEPING),
    Option("write_release", kinds.PATH, Use.SWEEP, "sweep, and write the release and its truth into this folder"),
)
"""These describe one check, on the command line, in the configuration or in a spec file."""

OUTPUTS = (
    Option("report", kinds.PATH, Use.NOTHING, "write the audit report, as HTML"),
    Option("json", kinds.PATH, Use.NOTHING, "write the results as data"),
    Option("markdown", kinds.PATH, Use.NOTHING, "write a summary for a CI job page"),
    Option("compare", kinds.PATH, Use.NOTHING, "flag the checks that have moved since this earlier JSON file"),
)

OPTIONS = {option.name: option for option in (*SETTINGS, *CHECKS, *OUTPUTS)}
FLAGS = {name: option for name, option in OPTIONS.items() if option.kind.from_text}
"""The options that can be typed."""


class Settings:
    """The values of `SETTINGS` that are in force, as attributes: those that were configured, else the defaults."""

    def __init__(self, **configured: Any) -> None:
        vars(self).update({option.name: option.default for option in SETTINGS} | configured)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no setting {name!r}")


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that names the known word nearest to a misspelt one, after a space; or nothing."""
    import difflib

    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(word, list(known), 1, cutoff))
