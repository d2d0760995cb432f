"""The result of a leakage check. Leakage is in bits, shares run from 0 to 1, and secrets appear by label."""

from enum import StrEnum
from typing import TYPE_CHECKING

from pytest_leakage.reports.results.base import CheckResult, Record
from pytest_leakage.reports.results.contrast import Contrast

if TYPE_CHECKING:
    import networkx as nx

TOGETHER = "together"
"""The name of the watch on all of what is printed, logged, written and masked, when several of those vary."""
SECONDS, UNITS = "seconds", "units"
"""What a time is given in: seconds if we took it, and otherwise whatever the program or the file counts in."""


class Stop(StrEnum):
    """Why no more runs were taken."""

    SETTLED = "settled"
    ALL_RUNS = "all runs used"
    MAX_RUNS = "max runs"
    MAX_SECONDS = "max seconds"
    MEMORY = "memory"
    NEVER_REPEATS = "outputs never repeat"
    EXACT = "exact matrix"


class Subject(Record, frozen=True):
    """What was measured."""

    kind: str
    """One of command, persistent, callable, traces."""
    name: str
    """The command with its placeholders unfilled, the function's name, or the file."""
    sha256: dict[str, str] = {}  # noqa: RUF012
    """For the program, each file that its arguments name, or the trace file."""


class Interval(Record, frozen=True):
    lower: float
    estimate: float
    upper: float


class Look(Record, frozen=True):
    """The limits after so many runs."""

    runs: int
    lower: float
    upper: float


class HeatMap(Record, frozen=True):
    """`shares[s][o]` of the runs of `secrets[s]` gave `outputs[o]`. Rare outputs share a last column."""

    secrets: list[str]
    outputs: list[str]
    shares: list[list[float]]
    caption: str


class TellingOutput(Record, frozen=True):
    output: str
    secret: str
    share: float
    share_otherwise: float


class ExposedSecret(Record, frozen=True):
    secret: str
    bits: float
    """How far its outputs lie from the average secret's, as a divergence."""


class Guess(Record, frozen=True):
    """How often a best guess, learned on earlier runs, named the secret on `runs` fresh ones."""

    right: float
    blind: float
    runs: int


class FieldLeak(Record, frozen=True):
    """An estimate for one field alone. It explains a verdict and carries no confidence."""

    name: str
    bits: float
    leaks: bool
    """Whether the estimate stands out from chance."""
    never_repeats: bool = False


class JointLeak(Record, frozen=True):
    """The smallest set of fields that tells more together than its members do apart."""

    fields: list[str]
    bits: float
    bits_apart: float


class Variable(Record, frozen=True):
    """A node of the learned Bayesian network: a part of the secret, or an observed field."""

    name: str
    secret: bool
    parents: list[str]
    table: dict[str, dict[str, float]]
    """Maximum-likelihood P(value | parents' values). Empty for a part of the secret, or if too large."""


class Timing(Record, frozen=True):
    """Times before any rounding."""

    resolution: float | None
    noise: float
    """The median, over secrets, of the interquartile range."""
    edges: list[float]
    counts: dict[str, list[int]]
    """A histogram over `edges` for each of the first secrets; the end bins take what lies beyond."""
    medians: dict[str, float]
    unit: str = SECONDS


class Gap(Record, frozen=True):
    """How a number that is proven to depend on the secret differs between two secrets. These are estimates."""

    name: str
    """What the number is."""
    unit: str
    higher: str
    lower: str
    """The two secrets. Every figure is the number under `higher` less that under `lower`."""
    quantile: float
    """Where in the distribution the two differ most clearly, from 0 to 1."""
    size: float
    """The gap at that quantile."""
    median: float
    mean: float
    """The gap between the means, once the few most extreme values are clipped."""
    proven_at: int
    """After how many runs the dependence was proven."""


class Guard(Record, frozen=True):
    """A test of an assumption that the limits rest on. An alarm rules out a pass, as does a guard that is missing."""

    name: str
    alarm: bool
    detail: str
    applies: bool = True
    """False if there was nothing for it to test; `detail` then says why."""


class Watched(Record, frozen=True):
    """The findings on something that can fail a check, but need not be shown harmless for a pass."""

    name: str
    runs: int
    """For how many runs it was watched."""
    varies: bool = False
    lower: float = 0.0
    """A leak of so many bits is proven in it, taken together with what was observed."""
    high_estimate: float = 0.0
    """About the most that it may leak, if it was seen to depend on the secret. This carries no confidence."""
    too_short: bool = False
    """Whether its values seldom repeat, and it had too few runs for even a whole bit to show among them."""


class LeakageResult(CheckResult, frozen=True, kw_only=True):
    """What `measure_leakage` and `analyze_traces` return. It is true only for a pass.

    Attributes:
        lower, upper: the confidence limits on the leakage. Only these carry a confidence.
        estimate: its likeliest value.
        runs: how many runs count.
        metric, unit: the measure of leakage, and what it is counted in.
        strict: whether any proven leak fails the check.
        repeats: how many runs with one secret the bound and the limits speak of.
        confidence: the chance that the limits hold the true leakage.
        stop: why no more runs were taken.
        more_runs: about how many more runs would settle an inconclusive check; None if none would.
        runs_to_identify: where one run is proven to leak, about how many tell the two most different secrets apart
            99 times in 100.
        bound_source: the design that the bound was taken from, if any.
        subject: what was measured.
        secrets: their labels.
        distinct_outputs: how many different observations there were.
        observed: what the limits are about.
        watched: what could fail the check, but did not have to be shown harmless.
        ignored: what the user ruled out with `ignore=`.
        not_observed: all else that an observer might see.
        watches: the findings on each watched thing.
        leaks_through: the watched thing that failed the check, if one did. The explanation is then of it.
        only_output: the output, if all runs gave the same one.
        notes: what a reader of this verdict must know, one sentence each.
        assumptions, guards: what the limits rest on, and the tests of that.
        history: the limits as the runs came in.
        bayes_risk: with metric min-entropy, the chance that the best guess is wrong, with secrets as common as in
            the runs.
        guess: how often a learned guess named the secret on fresh runs.
        telling: the outputs that point most strongly to one secret.
        contrasts: where two runs differ: of two secrets for a leak in long output, or of one secret for output that
            changes.
        exposed: the secrets whose outputs stand out most.
        heat_map: the share of each secret's runs that gave each output.
        fields, joint: what single fields of the output leak, and a set of them that leaks only together.
        variables: the learned Bayesian network, which `network` gives as a graph.
        timing: a summary of the times, if they were observed or leak.
        gap: with a bound of 0 or `strict`, the time or other number that the paired bet proved to depend on the secret.
        searched: how many secrets a search over a strategy tried, before `secrets` were measured.
        traces: the file that the runs were saved to, if any.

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
