"""The result of a check of differential privacy. Inputs appear by label, and rates run from 0 to 1."""

from typing import Any, Self

import msgspec

from pytest_leakage.reports.results.base import CheckResult, Record
from pytest_leakage.reports.results.leakage import Guard, Stop, Subject, Watched

WORTH_CLAIMING = 0.25
"""A larger tolerance is not suggested, as it would say next to nothing."""


class DpWitness(Record, frozen=True):
    """An event that is likelier under one input than the claim allows.

    Attributes:
        inputs: The labels of the two neighbouring inputs. The event is too likely under the first.
        event: The event, in words.
        example: The first input's commonest output in the event.
        hits: In how many runs of each input the event happened.
        runs: How many runs of each input were counted. The event was chosen on these runs, so fresh runs may differ a
            little less.
        rates: The share of each input's runs in which the event happened.
        values: The two inputs themselves, if the check ran the mechanism. In the JSON this is always `null`.
    """

    inputs: tuple[str, str]
    event: str
    example: str
    hits: tuple[int, int]
    runs: int
    rates: tuple[float, float]
    values: tuple[Any, Any] | None = None


class PairFindings(Record, frozen=True):
    """The findings on one pair of neighbouring inputs.

    Attributes:
        inputs: The labels of the two inputs.
        runs: How many runs the pair had.
        delta_upper: With the claimed ε, this δ is proved for the pair.
    """

    inputs: tuple[str, str]
    runs: int
    delta_upper: float


class DpPoint(Record, frozen=True):
    """A claim of (ε, δ).

    Attributes:
        epsilon: The ε of the claim.
        delta: The δ of the claim.
    """

    epsilon: float
    delta: float


class DpResult(CheckResult, frozen=True, kw_only=True):
    """The result of a check of differential privacy, which `measure_dp` and `analyze_dp` return.

    It also has the fields of every check. Its `bound` is the claimed ε, and its `reason` says exactly what is proved.

    Attributes:
        epsilon: The claimed ε.
        delta: The claimed δ.
        tolerance: How much a pass may add to the claimed δ. It is `None` if none was given.
        epsilon_lower: With the claimed δ, no smaller ε holds.
        delta_upper: With the claimed ε, this δ holds on every pair, for what is observed.
        confidence: The chance that both limits hold.
        witness: For a fail, an event that breaks the claim and that a person can check.
        runs: How many runs count. Those of a search and of the guards do not.
        stop: Why no more runs were taken.
        supported_tolerance: For an inconclusive check, a tolerance with which these runs would have passed, if there is
            one.
        more_runs: About how many more runs would bring the limit within the tolerance. It is `None` if no number would.
        subject: What was measured.
        pairs: The findings on each pair of neighbouring inputs.
        searched: How many pairs a search tried before `pairs` were measured. It is `None` if there was no search.
        proved: The claims that are proved, at several values of ε. The confidence is for each claim by itself.
        refuted: The claims that are proved false. So is every claim that is no larger in either number.
        observed: The parts of a run that the limits are about.
        watched: The parts that could fail the check, but did not have to be shown harmless.
        ignored: The parts that the check's author ruled out with `ignore=`.
        not_observed: The parts that the choice of observer left out.
        watches: The findings on each watched part. Only those on files have figures in bits.
        leaks_through: The watched part that failed the check, or an empty string.
        notes: What a reader of this verdict must know, in a sentence each.
        assumptions: What the limits rest on, in a sentence each.
        guards: The findings of the tests of those assumptions.
        traces: The file that the runs were saved to. It is empty if they were not saved.

    Examples:
        >>> measure_dp(lambda count: count, [(0, 1)], epsilon=1).witness.rates
        (1.0, 0.0)
    """

    kind: str = "dp"
    epsilon: float
    delta: float = 0.0
    tolerance: float | None = None
    epsilon_lower: float
    delta_upper: float
    witness: DpWitness | None = None
    runs: int
    confidence: float = 0.99
    stop: Stop = Stop.SETTLED
    supported_tolerance: float | None = None
    more_runs: int | None = None
    subject: Subject
    pairs: tuple[PairFindings, ...]
    proved: tuple[DpPoint, ...] = ()
    refuted: tuple[DpPoint, ...] = ()
    observed: tuple[str, ...] = ()
    watched: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    not_observed: tuple[str, ...] = ()
    watches: tuple[Watched, ...] = ()
    leaks_through: str = ""
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    guards: tuple[Guard, ...] = ()
    searched: int | None = None
    traces: str = ""

    def stored(self) -> Self:
        """This result without the inputs themselves."""
        return msgspec.structs.replace(
            self, witness=self.witness and msgspec.structs.replace(self.witness, values=None)
        )
