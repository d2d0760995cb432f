"""The result of a leakage check. Leakage is in bits, shares run from 0 to 1, and secrets appear by label."""

from enum import StrEnum
from typing import TYPE_CHECKING

from pytest_leakage.reports.results.base import CheckResult, Record
from pytest_leakage.reports.results.contrast import Contrast

if TYPE_CHECKING:
    import networkx as nx

TOGETHER = "together"
"""The name of the watch on all of what is printed, logged, written and masked, when several of those vary."""
ALL_OTHERS = "(all others)"
"""The heading of a heat map's last column, which the rare outputs share."""
SECONDS, UNITS = "seconds", "units"
"""What a time is given in: seconds if we took it, and otherwise whatever the program or the file counts in."""


class Stop(StrEnum):
    """Why a check took no more runs.

    Attributes:
        SETTLED: The runs so far gave a verdict. The JSON has `settled`.
        ALL_RUNS: The check used all the runs that `runs=` or a file gave it. The JSON has `all runs used`.
        MAX_RUNS: The check reached its budget of runs. The JSON has `max runs`.
        MAX_SECONDS: The check reached its budget of time. The JSON has `max seconds`.
        MEMORY: The distinct outputs filled the memory that is allowed. The JSON has `memory`.
        NEVER_REPEATS: More runs could not give a pass, because no output comes twice. The JSON has `outputs never
            repeat`.
        EXACT: The check was given a channel matrix, which needs no runs. The JSON has `exact matrix`.
    """

    SETTLED = "settled"
    ALL_RUNS = "all runs used"
    MAX_RUNS = "max runs"
    MAX_SECONDS = "max seconds"
    MEMORY = "memory"
    NEVER_REPEATS = "outputs never repeat"
    EXACT = "exact matrix"


class Subject(Record, frozen=True):
    """What a check measured.

    Attributes:
        kind: The kind of target, such as `command`, `persistent`, `callable`, `http`, `wire`, `native` or `traces`.
        name: The command with its placeholders unfilled, the name of the function, the request or the file.
        sha256: The digest of the program, of each file that its arguments name, or of the trace file, by file name.
    """

    kind: str
    name: str
    sha256: dict[str, str] = {}  # noqa: RUF012


class Interval(Record, frozen=True):
    """Two confidence limits, with an estimate between them.

    Attributes:
        lower: The lower limit.
        estimate: The best single figure.
        upper: The upper limit.
    """

    lower: float
    estimate: float
    upper: float


class Look(Record, frozen=True):
    """The limits on the leakage at one point of a check.

    Attributes:
        runs: How many runs had been made by then.
        lower: The lower limit, in bits.
        upper: The upper limit, in bits.
    """

    runs: int
    lower: float
    upper: float


class HeatMap(Record, frozen=True):
    """How often each secret gave each output.

    Attributes:
        secrets: The secret of each row.
        outputs: The output of each column. Rare outputs share the last column.
        shares: For each row and column, the share of that secret's runs that gave that output.
        caption: A sentence that says what is left out. It may be empty.
    """

    secrets: list[str]
    outputs: list[str]
    shares: list[list[float]]
    caption: str


class TellingOutput(Record, frozen=True):
    """An output that points to one secret.

    Attributes:
        output: The output, as text for display.
        secret: The secret that it points to.
        share: The share of that secret's runs that gave the output.
        share_otherwise: The share of the other secrets' runs that gave it.
    """

    output: str
    secret: str
    share: float
    share_otherwise: float


class ExposedSecret(Record, frozen=True):
    """A secret whose outputs stand out from those of the others.

    Attributes:
        secret: The label of the secret.
        bits: By how many bits its outputs diverge from those of the average secret.
    """

    secret: str
    bits: float


class Guess(Record, frozen=True):
    """How often a guess that was learned on earlier runs named the secret of a fresh run.

    Attributes:
        right: The share of the fresh runs in which the guess was right.
        blind: The share for someone who guesses without seeing the output.
        runs: How many fresh runs there were.
    """

    right: float
    blind: float
    runs: int


class FieldLeak(Record, frozen=True):
    """An estimate of what one field of the output leaks alone.

    Attributes:
        name: The name of the field.
        bits: About how many bits it leaks.
        leaks: Whether the estimate stands out from chance.
        never_repeats: Whether the field has a new value in nearly every run.
    """

    name: str
    bits: float
    leaks: bool
    never_repeats: bool = False


class JointLeak(Record, frozen=True):
    """The smallest set of fields that tells more together than its members do apart.

    Attributes:
        fields: The names of the fields.
        bits: About how many bits they leak together.
        bits_apart: About how many bits they leak apart.
    """

    fields: list[str]
    bits: float
    bits_apart: float


class Variable(Record, frozen=True):
    """A node of the learned Bayesian network, which shows what each field of the output depends on.

    Attributes:
        name: The name of an observed field or of a part of the secret.
        secret: Whether the node is a part of the secret.
        parents: The names of the nodes that it depends on.
        table: For each combination of the parents' values, the maximum-likelihood probability of each value of this
            node. It is empty for a part of the secret, or if it would be too large.
    """

    name: str
    secret: bool
    parents: list[str]
    table: dict[str, dict[str, float]]


class Timing(Record, frozen=True):
    """A summary of the times of the runs, before any rounding.

    Attributes:
        resolution: The step to which times were rounded for the verdict. It is `None` if they were judged as measured.
        noise: How much the time of one secret varies: the median, over the secrets, of the interquartile range.
        edges: The edges of the bins of the histograms.
        counts: A histogram for each of the first secrets. The bins at the ends also take what lies beyond them.
        medians: The median time of each secret.
        unit: The unit of these times: `seconds`, or `units` for numbers that a `Clock` or a file gave.
    """

    resolution: float | None
    noise: float
    edges: list[float]
    counts: dict[str, list[int]]
    medians: dict[str, float]
    unit: str = SECONDS


class Gap(Record, frozen=True):
    """How a time or other number that is proven to depend on the secret differs between two secrets.

    Each gap is the number under the secret `higher` less that under the secret `lower`. The gaps are estimates.

    Attributes:
        name: What the number is, such as `time`.
        unit: The unit of the gaps: `seconds`, or `units` for a number that the program or a file gave.
        higher: The secret under which the number is higher.
        lower: The secret under which it is lower.
        quantile: Where in the distribution the two differ most clearly, from 0 to 1.
        size: The gap at that quantile.
        median: The gap between the medians.
        mean: The gap between the means, once the few most extreme values are clipped.
        proven_at: After how many runs the dependence was proven.
    """

    name: str
    unit: str
    higher: str
    lower: str
    quantile: float
    size: float
    median: float
    mean: float
    proven_at: int


class Guard(Record, frozen=True):
    """The finding of a guard, which tests an assumption that the limits rest on.

    Attributes:
        name: The name of the guard.
        alarm: Whether it found the assumption broken. An alarm rules out a pass, as does a guard that is missing.
        detail: What it found, in words.
        applies: Whether there was anything for it to test. If there was not, `detail` says why.
    """

    name: str
    alarm: bool
    detail: str
    applies: bool = True


class Watched(Record, frozen=True):
    """The findings on a part of a run that can fail a check, but need not be shown harmless for a pass.

    Attributes:
        name: What was watched, such as `time`.
        runs: For how many runs it was watched.
        varies: Whether it differed between runs.
        lower: How many bits it is proven to leak, taken together with what was observed.
        high_estimate: About the most that it may leak, with no stated confidence. It is 0 unless this part seemed to
            depend on the secret.
        too_short: Whether the check had too few runs to show a leak in it, or to settle signs of one.
    """

    name: str
    runs: int
    varies: bool = False
    lower: float = 0.0
    high_estimate: float = 0.0
    too_short: bool = False


class LeakageResult(CheckResult, frozen=True, kw_only=True):
    """The result of a leakage check, which `measure_leakage` and `analyze_traces` return.

    It also has the fields of every check. Only the limits carry the stated confidence. The fields from `guess` on
    explain the verdict, and an output in them is text for display, which may be shortened.

    Attributes:
        lower: The lower confidence limit on the leakage, in bits.
        estimate: The best single figure for the leakage. It decides nothing.
        upper: The upper confidence limit on the leakage, in bits.
        confidence: The chance that the true leakage lies between the two limits. It is 1 for an exact matrix.
        runs: How many runs count. It is 0 for an exact matrix.
        metric: The measure of leakage: `capacity`, `min-entropy`, or `gain-` and eight hexadecimal digits that identify
            the gain matrix and the prior.
        unit: What the figures of that measure are called, such as `bits`.
        strict: Whether any proven leak fails the check.
        repeats: How many runs with one secret the bound and the limits speak of.
        stop: Why no more runs were taken.
        more_runs: About how many more runs would settle an inconclusive check. It is `None` if no number would.
        bound_source: The design that the bound was taken from. It is empty if the bound was a number.
        subject: What was measured.
        secrets: The labels of the secrets.
        searched: How many secrets a search tried before `secrets` were measured. It is `None` if there was no search.
        distinct_outputs: How many different observations there were. It is 0 for an exact matrix.
        only_output: The output, if all runs gave the same one.
        observed: The parts of a run that the limits are about.
        watched: The parts that could fail the check, but did not have to be shown harmless.
        ignored: The parts that the check's author ruled out with `ignore=`.
        not_observed: The parts that the choice of observer left out.
        watches: The findings on each watched part.
        leaks_through: The watched part that failed the check, or an empty string. If there is one, the limits and the
            explanation are about it.
        notes: What a reader of this verdict must know, in a sentence each.
        assumptions: What the limits rest on, in a sentence each.
        guards: The findings of the tests of those assumptions.
        history: The limits as the runs came in.
        bayes_risk: With the metric `min-entropy`, the chance that the best guess is wrong, if the secrets are as common
            as they are in the runs.
        traces: The file that the runs were saved to. It is empty if they were not saved.
        guess: How often a learned guess named the secret of a fresh run.
        runs_to_identify: Where one run is proven to leak, about how many runs tell the two most different secrets apart
            99 times in 100.
        telling: The outputs that point most strongly to one secret.
        contrasts: Where two runs differ. They are runs of two secrets for a leak in long output, or of one secret for
            output that changes by itself.
        exposed: The secrets whose outputs stand out most.
        heat_map: The share of each secret's runs that gave each output.
        fields: What each field of the output leaks alone.
        joint: A set of fields that leaks more together than apart, if one was found.
        variables: The learned Bayesian network. In Python, the property `network` gives it as a networkx graph.
        timing: A summary of the times, if they were observed or if they leak.
        gap: With a bound of 0 or with `strict`, how a time or other number that depends on the secret differs.

    Examples:
        >>> from pytest_leakage import measure_leakage
        >>> result = measure_leakage(lambda secret: "ok", [0, 1], bound=0.1)
        >>> result.passed, result.lower, result.only_output
        (True, 0.0, 'ok')
    """

    kind: str = "leakage"
    lower: float
    estimate: float
    upper: float
    runs: int
    metric: str = "capacity"
    unit: str = "bits"
    strict: bool = False
    repeats: int = 1
    confidence: float = 0.99
    stop: Stop = Stop.SETTLED
    more_runs: int | None = None
    runs_to_identify: int | None = None
    bound_source: str = ""
    subject: Subject
    secrets: tuple[str, ...]
    distinct_outputs: int = 0
    observed: tuple[str, ...] = ()
    watched: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    not_observed: tuple[str, ...] = ()
    watches: tuple[Watched, ...] = ()
    leaks_through: str = ""
    only_output: str | None = None
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    guards: tuple[Guard, ...] = ()
    history: tuple[Look, ...] = ()
    bayes_risk: Interval | None = None
    guess: Guess | None = None
    telling: tuple[TellingOutput, ...] = ()
    contrasts: tuple[Contrast, ...] = ()
    exposed: tuple[ExposedSecret, ...] = ()
    heat_map: HeatMap | None = None
    fields: tuple[FieldLeak, ...] = ()
    joint: JointLeak | None = None
    variables: tuple[Variable, ...] = ()
    timing: Timing | None = None
    gap: Gap | None = None
    searched: int | None = None
    traces: str = ""

    @property
    def network(self) -> "nx.DiGraph":
        """The learned Bayesian network. Each node has the attributes `secret`, `parents` and `table`."""
        import networkx as nx

        graph = nx.DiGraph()
        for node in self.variables:
            graph.add_node(node.name, secret=node.secret, parents=node.parents, table=node.table)
            graph.add_edges_from((parent, node.name) for parent in node.parents)
        return graph
