"""The one road from a sample to a result: limits, guards, the decision, and then its explanation."""

from typing import Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis import forecasts
from pytest_leakage.harness.analysis.all_limits import AllLimits
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits, best_estimate
from pytest_leakage.harness.analysis.observations import WINDOW
from pytest_leakage.harness.analysis.sample import Origin, Sample
from pytest_leakage.harness.decide import Findings, decide
from pytest_leakage.harness.explain import bayes_risk, outputs
from pytest_leakage.harness.explain.advice import advise
from pytest_leakage.harness.explain.contrast import contrasts
from pytest_leakage.harness.explain.fields import FieldStudy
from pytest_leakage.harness.explain.gap import proven_gap
from pytest_leakage.harness.guards.order import all_guards
from pytest_leakage.harness.observers.clock import READING
from pytest_leakage.harness.observers.view import TIME
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.leakage import SECONDS, Interval, LeakageResult, Stop
from pytest_leakage.reports.text.leakage import dependence

HISTORY_LOOKS = 60
INDEPENDENCE = "Runs are independent, and each behaves as it would in use, with randomness of the same quality."
DETERMINISTIC = (
    "Each secret gave a single output: the program is deterministic, or its coins have a fixed seed or one taken "
    "from the clock."
)
NEEDS_RESOLUTION = (
    "No leak above the bound was found, but raw times cannot rule one out. State the finest clock that the observer "
    "has, as in {}; or bound the gap itself with assert_constant_time."
)
TIME_EXAMPLE = "observe=Time(resolution=0.001) or --leakage-observe=time=1ms"
CLOCK_EXAMPLE = "observe=Clock(resolution=100) or --leakage-observe=clock=100"
WITHHELD = (
    "Words that only one labelled secret gave are withheld; show_outputs=True or --leakage-show-outputs shows them."
)


def conclude(sample: Sample, criteria: Criteria, followed: AllLimits | None = None) -> LeakageResult:
    """Judge a sample. `followed` spares work, if a live check has kept the limits up to date."""
    with sample.origin.redactor.in_errors():
        every = followed or AllLimits(len(sample.origin.labels), sample.observed.observations, criteria)
        watches, limits = every.finish(sample), every.observed
        guards = all_guards(sample, may_pass=not every.failed and criteria.bits != 0, bound_nats=criteria.nats)
        gap = proven_gap(sample, every.bets)
        total_limits = limits.total_lower / BIT, limits.total_upper / BIT
        decision = decide(
            Findings(criteria, *total_limits, guards, watches, _obstacles(sample), dependence(gap) if gap else "")
        )
        if sample.broken and decision.verdict is not Verdict.FAIL and not (criteria.bits is None and limits.lower):
            raise LeakageError(sample.broken)

        culprit = decision.culprit
        explained = culprit and every.limits_of(culprit)
        shown = explained or limits
        estimate, learned = best_estimate(shown, *shown.runs())
        # A lower limit on a part of a run is one on the whole, but the upper limit is on what was observed alone.
        lower, upper = (culprit.lower * BIT, limits.ceiling) if culprit else (limits.total_lower, limits.total_upper)
        estimate = min(max(estimate, shown.lower), max(shown.upper, shown.lower))
        total = min(max(_over_repeats(estimate, limits), lower), max(upper, lower))
        interval = Interval(lower / BIT, total / BIT, max(upper, lower) / BIT)
        explanation, study = _explanation(shown, sample.origin)
        if explanation["only_output"] == READING:
            explanation["only_output"] = None
        reason, more_runs = (decision.reason, None) if decision.reason else advise(limits, estimate, sample.stop, study)

        notes, hide = list(sample.notes), sample.origin.redactor.hide_text
        if (
            sample.untimed.is_deterministic(limits.secrets)
            and sample.observed.observations is sample.untimed.observations
        ):
            notes += [] if culprit or explanation["only_output"] is not None else [DETERMINISTIC]
        if criteria.bits is not None and criteria.fails_above >= limits.ceiling and not criteria.strict:
            notes.append(
                f"{limits.secrets} secrets hold only {limits.ceiling / BIT:.3g} bits, which this bound allows."
            )
        if sample.stop is Stop.NEVER_REPEATS:
            notes += forecasts.smallest_leak_found(limits).not_looked_at
        if any(outputs.is_withheld(most.output) for most in explanation["telling"]):
            notes.append(WITHHELD)
        risk = None
        if criteria.metric.has_bayes_risk:
            risk = bayes_risk.of_runs(shown, interval, learned)
            if not bayes_risk.has_equal_odds(shown.counts):
                notes.append("The Bayes risk takes each secret to be as likely as its share of the rows.")
        timed = sample.observed.observations is not sample.untimed.observations
        timed = timed or any(watch.name == TIME and watch.lower > limits.lower / BIT for watch in watches)
        history = shown.history
        return LeakageResult(
            verdict=decision.verdict,
            reason=reason,
            more_runs=more_runs,
            runs_to_identify=forecasts.runs_to_identify(shown, estimate),
            **msgspec.structs.asdict(interval),
            **described(criteria),
            confidence=criteria.confidence,
            seed=sample.origin.seed,
            runs=limits.counts.runs,
            stop=sample.stop,
            subject=sample.origin.redacted_subject(),
            secrets=tuple(sample.origin.labels),
            distinct_outputs=int((limits.counts.per_output > 0).sum()),
            observed=tuple(hide(name) for name in limits.observations.names if name != WINDOW),
            watched=sample.coverage.watched,
            ignored=sample.coverage.ignored,
            not_observed=tuple(map(hide, sample.coverage.not_observed)),
            watches=watches,
            leaks_through=culprit.name if culprit else "",
            contrasts=()
            if culprit
            else contrasts(sample, decision.verdict, alarm=any(guard.alarm for guard in guards)),
            notes=tuple(map(hide, notes)),
            assumptions=(_scope(criteria.repeats), INDEPENDENCE, *sample.assumptions),
            guards=guards,
            history=tuple(history[:: -(1 + len(history) // HISTORY_LOOKS)][::-1]),
            bayes_risk=risk,
            gap=gap,
            timing=sample.ticker.timing(sample.origin.labels) if timed and sample.ticker else None,
            **(explanation if explained or not culprit else {}),
        )


def _obstacles(sample: Sample) -> tuple[str, ...]:
    if not (sample.ticker and sample.observed.observations.raw_times):
        return sample.obstacles
    example = TIME_EXAMPLE if sample.ticker.unit == SECONDS else CLOCK_EXAMPLE
    return *sample.obstacles, NEEDS_RESOLUTION.format(example)


def _scope(repeats: int) -> str:
    runs = (
        "a single run; many runs together may tell more" if repeats == 1 else f"{repeats:,} independent runs together"
    )
    return f"The verdict speaks of these secrets, of what was observed, and of {runs}."


def described(criteria: Criteria) -> dict[str, Any]:
    """The fields of a result that repeat its criteria."""
    return {
        "bound": criteria.bits,
        "bound_source": criteria.bound_source,
        "metric": criteria.metric.name,
        "unit": criteria.metric.unit,
        "strict": criteria.strict,
        "repeats": criteria.repeats,
    }


def _over_repeats(estimate: float, limits: Limits) -> float:
    """A rough figure for several runs: the sum while it is small, and less as the secret comes to be known."""
    return (
        limits.ceiling * (1 - (1 - min(estimate / limits.ceiling, 1)) ** limits.criteria.repeats)
        if limits.criteria.repeats > 1
        else estimate
    )


def _explanation(limits: Limits, origin: Origin) -> tuple[dict[str, Any], FieldStudy]:
    """The fields of a result that say where a leak is."""
    secret, output = limits.runs()
    counts, observations = outputs.without_windows(limits.counts, limits.observations, secret, output)
    name = outputs.namer(counts, observations, origin.redactor)
    study = FieldStudy(limits, secret, output, origin.redactor)
    explanation = {
        "only_output": outputs.only_output(counts, observations, origin.redactor),
        "guess": limits.guess(),
        "telling": outputs.telling_outputs(counts, origin.labels, name),
        "exposed": outputs.exposed_secrets(counts, origin.labels),
        "heat_map": outputs.heat_map(counts, origin.labels, name),
        "fields": study.leaks(),
        "joint": study.joint(),
        "variables": study.network(origin.parts, origin.labels),
    }
    return explanation, study
