"""The options that describe one check of a program, a service, a library or a file of runs."""

from typing import Any

from pytest_leakage.harness import option_kinds as kinds
from pytest_leakage.harness.options.option import Option, Use
from pytest_leakage.harness.options.suite import MAX_RUNS

LINGERING = ("persistent", "wire")

PROGRAMS = (
    Option(
        "cmd",
        kinds.ARGV,
        Use.PROGRAM,
        "Check this command. `{secret}` stands for the secret. It is split as a shell would, but no shell runs it.",
        argument="command",
        needs=("secrets",),
    ),
    Option(
        "secrets",
        kinds.VALUES,
        Use.LIVE,
        "The secrets, quoted as in CSV if one holds a comma. For constant time, a lone number is a size in bytes.",
    ),
    Option("public", kinds.VALUES, Use.LIVE, "Inputs that the observer knows, which replace `{public}`."),
    Option("runs", kinds.whole(1, MAX_RUNS), Use.LIVE, "Take exactly this many runs, and do not stop early."),
    Option(
        "expect",
        kinds.PATTERN,
        Use.LIVE,
        "A regular expression that every run's output must hold. A run without it is an error.",
    ),
    Option(
        "persistent",
        kinds.SWITCH,
        Use.PROGRAM,
        "Start the program once. It must answer each line of stdin with one line.",
    ),
    Option("build", kinds.ARGV, Use.TARGET, "A command to run once beforehand."),
    Option("cwd", kinds.PATH, Use.SERVED, "The folder in which the program or the server runs."),
    Option("env", kinds.TEXT_TABLE, Use.TARGET, "Variables to add to the environment of the program or the server."),
    Option("timeout", kinds.SECONDS, Use.TARGET, "The seconds after which a run is stopped and observed as timed out."),
    Option("max_output", kinds.whole(1), Use.SERVED, "The most bytes that one run may write to each stream."),
    Option("stdin", kinds.TEXT, Use.COMMAND, "Text for the program's stdin, with `{secret}`."),
    Option("files", kinds.TEXT_TABLE, Use.COMMAND, "Files to write before each run, by name and contents."),
    Option("fresh_dir", kinds.SWITCH, Use.COMMAND, "Run the program in a new, empty folder each time."),
    Option(
        "ok_exits", kinds.STATUSES, Use.COMMAND, "The exit statuses that are not failures. By default that is only 0."
    ),
    Option(
        "line",
        kinds.TEXT,
        Use.PERSISTENT,
        "The request for a persistent program. By default it is `{secret}`.",
        needs=("persistent",),
    ),
    Option(
        "banner",
        kinds.whole(0),
        Use.PERSISTENT,
        "How many lines a persistent program prints before its first reply.",
        needs=("persistent",),
    ),
    Option(
        "settle",
        kinds.PAUSE,
        Use.PERSISTENT | Use.WIRE,
        "The seconds to wait for late stderr of a persistent program, or for late traffic on the wire.",
        needs=LINGERING,
    ),
    Option(
        "pipeline",
        kinds.YES_OR_NO,
        Use.PERSISTENT,
        "Whether a request may be sent before the previous reply has come.",
        needs=("persistent",),
    ),
    Option(
        "watch",
        kinds.TEXT,
        Use.NOTHING,
        "First run the program once with this secret, and show its output as it comes.",
        needs=("cmd",),
    ),
)

SERVICES = (
    Option(
        "serve",
        kinds.ARGV,
        Use.SERVED,
        "A server to start for the check. `{port}` stands for its port, here and in the URL or the command.",
    ),
    Option(
        "url",
        kinds.TEXT,
        Use.HTTP,
        "Check requests to this URL, or to this path of the server. By default, `mask` is the observer.",
        needs=("secrets",),
    ),
    Option(
        "method", kinds.TEXT, Use.HTTP, "The HTTP method. By default it is POST if there is a body, and otherwise GET."
    ),
    Option(
        "data", kinds.FORM_FIELDS, Use.HTTP, "The fields of a form to send, such as `user={secret}&password=guess`."
    ),
    Option("json_body", kinds.DOCUMENT, Use.HTTP, "A JSON document to send, with `{secret}`.", argument="json"),
    Option("content", kinds.TEXT, Use.HTTP, "Any other body to send, with `{secret}`."),
    Option("headers", kinds.HEADERS, Use.HTTP, "Headers to add or replace."),
    Option("cookies", kinds.COOKIES, Use.HTTP, "Cookies to send."),
    Option(
        "form",
        kinds.PAGE,
        Use.HTTP,
        "A page to fetch before each run for its cookies and hidden fields, or `yes` for the URL itself.",
    ),
    Option(
        "follow_redirects",
        kinds.YES_OR_NO,
        Use.HTTP,
        "Whether to follow redirects on the same server. By default they are followed, and every response is observed.",
    ),
    Option("ok_statuses", kinds.STATUSES, Use.HTTP, "Further HTTP statuses that are not failures."),
    Option("verify", kinds.PATH, Use.HTTP, "The file of a certificate authority to trust for https."),
    Option(
        "wire",
        kinds.SWITCH,
        Use.WIRE,
        "Observe the traffic of the command, which must be a client that connects to `{port}`.",
    ),
    Option(
        "to",
        kinds.ADDRESS,
        Use.WIRE,
        "The server to relay that traffic to, if the check does not start it.",
        needs=("wire",),
    ),
    Option(
        "contents", kinds.SWITCH, Use.WIRE, "Observe the bytes of the traffic as well as its sizes.", needs=("wire",)
    ),
    Option(
        "allow_direct",
        kinds.SWITCH,
        Use.WIRE,
        "Allow connections straight to the server, which are not observed.",
        needs=("wire",),
    ),
    Option("allow_remote", kinds.SWITCH, Use.NETWORK, "Allow a host that is not a loopback address."),
    Option("rate", kinds.RATE, Use.NETWORK, "The most runs a second. For a remote host the default is 5."),
)

NATIVE_CODE = (
    Option(
        "library",
        kinds.TEXT,
        Use.NATIVE,
        "Check a function of this shared library for constant time.",
        needs=("function",),
    ),
    Option("function", kinds.TEXT, Use.NATIVE, "The name of that function."),
    Option("args", kinds.TEXT, Use.NATIVE, "Its arguments, such as `secret,hex:00ff,32,out:64`."),
    Option("init", kinds.TEXT, Use.NATIVE, "Calls to make once beforehand, such as `sodium_init`."),
    Option("before", kinds.TEXT, Use.NATIVE, "Calls to make before each run. They are neither traced nor timed."),
    Option("returns", kinds.TEXT, Use.NATIVE, "The type of the function's result: `int`, `long`, `bool` or `void`."),
    Option("rare_branches", kinds.NAMES, Use.NATIVE, "Harmless branches on the secret, such as `mac.c:17`."),
    Option(
        "trace",
        kinds.YES_OR_NO,
        Use.NATIVE,
        "Whether to trace the function's instructions. With `no` it is only timed.",
    ),
)

CLAIMS = (
    Option("constant_time", kinds.SWITCH, Use.LEAKAGE, "Check that the time does not depend on the secret."),
    Option(
        "within",
        kinds.DURATION,
        Use.LEAKAGE,
        "Check for constant time, and allow a pass if the shift in time is below this, such as `100ns`.",
    ),
    Option(
        "low_bits",
        kinds.YES_OR_NO,
        Use.LIVE,
        "Whether a claim of ε may be refuted by the lowest bits of floating-point numbers.",
    ),
    Option(
        "forks",
        kinds.YES_OR_NO,
        Use.LIVE,
        "Whether the mechanism may run in forked workers, which must then not share their noise.",
    ),
    Option(
        "design",
        kinds.table(dict[str, Any], 'a table, such as { protocol = "dining" }'),
        Use.LEAKAGE,
        "A design from which to take the bound.",
    ),
)

TRACE_FILES = (
    Option("traces", kinds.PATH, Use.TRACES, "Check the runs or the channel matrix in this file."),
    Option(
        "secret_column",
        kinds.COLUMN,
        Use.TRACES,
        "The column that holds the secret, by name or by position from 0.",
        argument="secret",
    ),
    Option(
        "columns",
        kinds.COLUMNS,
        Use.TRACES | Use.GRAPHS,
        "The columns that are observed. For a graph, the two columns that hold an edge's ends.",
    ),
    Option("header", kinds.YES_OR_NO, Use.TRACES, "Whether the first row is a header, if that is in doubt."),
)
