"""The options that hold for a whole suite."""

from pytest_leakage.harness import option_kinds as kinds
from pytest_leakage.harness.options.option import Option, Use

MAX_RUNS = 100_000_000
MAX_WORKERS = 256

SETTINGS = (
    Option(
        "bound",
        kinds.BOUND,
        Use.LEAKAGE,
        "The most that may leak, in bits. On the command line, it is an error if no leakage check ran.",
    ),
    Option(
        "strict",
        kinds.SWITCH,
        Use.LEAKAGE,
        "Fail as soon as any leak at all is proven. A pass still needs the upper limit within the bound.",
        False,
    ),
    Option("repeats", kinds.whole(1, 1_000_000), Use.LEAKAGE, "How many runs with one secret the observer sees.", 1),
    Option("confidence", kinds.CONFIDENCE, Use.LEAKAGE, "The chance that the limits of a check hold the truth.", 0.99),
    Option("metric", kinds.METRIC, Use.LEAKAGE, "How leakage is measured: `capacity` or `min-entropy`.", "capacity"),
    Option(
        "observe",
        kinds.OBSERVERS,
        Use.LEAKAGE,
        "What is seen of a run, such as `stdout,exit`, `length`, `mask` or `time=1ms`.",
    ),
    Option(
        "ignore",
        kinds.NAMES,
        Use.ANY_CHECK,
        "What may not fail a check, such as `time`, `logs` or `echo`. Beside a graph, columns to leave unattacked.",
    ),
    Option("claim", kinds.TEXT, Use.ANY_CHECK, "A sentence for the reports that says what the check is meant to show."),
    Option(
        "show_outputs",
        kinds.SWITCH,
        Use.LEAKAGE,
        "Show output that only one labelled secret gave, although it could be that secret in disguise.",
        False,
    ),
    Option(
        "max_degree",
        kinds.whole(1),
        Use.LEAKAGE,
        "The most parents that an output field may have in the learned network.",
        3,
    ),
    Option("max_runs", kinds.whole(1, MAX_RUNS), Use.LIVE, "The most runs that a check may take.", 1_000_000),
    Option(
        "max_seconds",
        kinds.SECONDS,
        Use.LIVE,
        "The most seconds that a check may take. A round that has begun is finished.",
        300,
    ),
    Option(
        "workers",
        kinds.whole(1, MAX_WORKERS),
        Use.LIVE,
        "How many runs are made side by side. They must share no file or port.",
        1,
    ),
    Option(
        "save_traces",
        kinds.PATH,
        Use.LIVE,
        "A folder in which to save the runs of each check. In a spec file, it names one file.",
    ),
    Option(
        "seed", kinds.whole(0), Use.ANY_CHECK, "A seed for the check's own randomness. It does not reach the program."
    ),
    Option(
        "epsilon",
        kinds.EPSILON,
        Use.LEAKAGE,
        "The claimed ε of differential privacy. On the command line, it is an error if no such check ran.",
    ),
    Option("delta", kinds.DELTA, Use.LEAKAGE, "The claimed δ, which is 0 unless it is given.", 0.0),
    Option(
        "tolerance",
        kinds.TOLERANCE,
        Use.LEAKAGE,
        "What a pass of differential privacy may add to δ. Without it there is no pass.",
    ),
    Option(
        "max_reidentified",
        kinds.SHARE,
        Use.GRAPHS,
        "The largest share of a graph's people who may be named.",
        argument="max_fraction",
    ),
    Option(
        "max_exposed", kinds.whole(0), Use.GRAPHS, "How many of a graph's people may be named more likely than not."
    ),
    Option(
        "examples", kinds.whole(2), Use.NOTHING, "How many secrets a search over a Hypothesis strategy may try.", 2000
    ),
    Option("cluster", kinds.TEXT, Use.NOTHING, "The address of a Dask scheduler over which to spread runs and sweeps."),
)
"""These hold for every check that does not say otherwise, and the marker takes them too."""

OUTPUTS = (
    Option("report", kinds.PATH, Use.NOTHING, "Write the audit report, as one HTML file."),
    Option("json", kinds.PATH, Use.NOTHING, "Write the results as JSON."),
    Option("markdown", kinds.PATH, Use.NOTHING, "Write a Markdown summary for the page of a CI job."),
    Option("compare", kinds.PATH, Use.NOTHING, "Flag the checks that have moved since this earlier JSON file."),
)
