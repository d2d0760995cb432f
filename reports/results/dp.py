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
        inputs: the two neighbours. The event is too likely under the first.
        event: the event, in words.
        example: the first input's commonest output in the event.
        hits: how many runs of each input were in it.
        runs: out of how many runs of each. The event was chosen on these runs, so fresh ones may differ a little less.
        rates: the share of each input's runs that were in it.
        values: the inputs themselves, if the check was live. They are left out of reports.
    """

    inputs: tuple[str, str]
    event: str
    example: str
    hits: tuple[int, int]
    runs: int
    rates: tuple[float, float]
    values: tuple[Any, Any] | None = None


class PairFindings(Record, frozen=True):
    """One pair of neighbours: its runs, and the upper limit on its δ at the claimed ε."""

    inputs: tuple[str, str]
    runs: int
    delta_upper: float


class DpPoint(Record, frozen=True):
    """A claim of (ε, δ)."""

    epsilon: float
    delta: float


class DpResult(CheckResult, frozen=True, kw_only=True):
    """What `measure_dp` found. It is true only for a pass.

    Attributes:
        verdict: pass, fail or inconclusive; `reason` says why, and exactly what is proved.
        epsilon, delta, tolerance: the claim. `bound` is its ε too.
        epsilon_lower: with the claimed δ, no smaller ε holds.
        delta_upper: with the claimed ε, this δ holds for what is observed, on every pair.
        witness: for a fail, an event that a person can check.
        runs: how many runs count. Those of a search over a strategy, and of the guards, do not.
        confidence: the chance that both limits hold.
        stop: why no more runs were taken.
        subject: what was measured.
        supported_tolerance: if the check is inconclusive, a tolerance with which these runs would have passed.
        more_runs: about how many more runs would bring the limit within the tolerance; None if none would.
        pairs: the findings on each pair of neighbours.
        proved: upper limits on δ at several values of ε. The confidence is for each point by itself.
        refuted: claims that are proved false, and with them every claim that is no larger in either number.
        observed, watched, ignored, not_observed: the names of all that a run shows, by how it was treated.
        watches: for how many runs each watched thing was watched, and whether it varied.
        notes, assumptions: what a reader of this verdict must know, one sentence each.
        guards: the findings of each test of those assumptions.
        leaks_through: the watched thing that failed the check, if one did.
        searched: how many pairs a search tried before `pairs` were measured.
        traces: the file that the runs were saved to, if any.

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
