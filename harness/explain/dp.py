"""From a sample of pairs to the result of a check of differential privacy: limits, guards, decision, witness."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context, Decimal

import msgspec
import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.dp_limits import DpClaim, DpLimits, PairBets
from pytest_leakage.harness.analysis.observations import WINDOW
from pytest_leakage.harness.analysis.sample import Sample, Series
from pytest_leakage.harness.decide import WATCHED, Findings, Standing, settle
from pytest_leakage.harness.explain import outputs
from pytest_leakage.harness.explain.result import INDEPENDENCE
from pytest_leakage.harness.guards.fork import FORK
from pytest_leakage.harness.guards.order import all_guards
from pytest_leakage.harness.stats.counts import Counts
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.dp import WORTH_CLAIMING, DpPoint, DpResult, DpWitness, PairFindings
from pytest_leakage.reports.results.leakage import TOGETHER, Watched
from pytest_leakage.reports.text import dp as text
from pytest_leakage.reports.text.numbers import bits

COUNTED_ROUNDS = 50_000
"""A witness is counted on so many of its pair's last rounds, which had the least part in choosing it."""
SCOPE = "The verdict speaks of these pairs of inputs, of what was observed, and of a single release."
NO_NOISE = (
    "Each input gave a single output, so no noise was seen: the mechanism may cache its answer, seed its generator "
    "anew in each call, or never be given the data. If it is meant to be constant on these pairs, add a pair on which "
    "it is not."
)
NO_FORK_GUARD = "A pass needs the fork guard, which did not run. Take the runs again, to their end."
NO_DEPENDENCE = (
    "No output was seen to depend on the input at all, so these pairs did not put the claim to a test. See that the "
    "data reaches the mechanism, and that its release is what is observed. If so, add a pair on which the release "
    "differs more, or take more runs. To show that it does not differ, claim epsilon=0."
)
TOO_SMALL_TO_SEE = (
    "No output was seen to depend on the input, as may well be at so small an ε. The same would be seen if the data "
    "never reached the mechanism."
)
NEVER_REPEATS = (
    "No witness was found in {:,} runs, but the outputs seldom repeat, so no number of runs could give a pass. Have "
    "the mechanism round what it releases."
)


def conclude_dp(
    sample: Sample,
    pairs: Sequence[tuple[int, int]],
    claim: DpClaim,
    followed: DpLimits | None = None,
    inputs: Sequence[object] = (),
) -> DpResult:
    """Judge a sample. A live check also gives the limits that it has `followed`, and the `inputs` themselves."""
    origin, hide = sample.origin, sample.origin.redactor.hide_text
    with origin.redactor.in_errors():
        limits = followed or DpLimits(pairs, claim, sample.observed, origin.redactor)
        limits.follow(sample.observed, sample.watched, to_the_end=True)
        doubted = "" if limits.failed or _seldom_repeat(sample.observed) else limits.doubted_watch()
        auditor, guards, watches = limits.observed.auditor, all_guards(sample), _watches(sample, doubted)
        through = "" if auditor.refuted else min(limits.refuting, key=lambda name: name == TOGETHER, default="")
        bets = limits.refuting.get(through, limits.observed)
        constant = sample.untimed.is_deterministic(len(origin.labels))
        standing = _standing(limits, bets, through)
        obstacles = [*sample.obstacles, *[NO_NOISE] * constant, *_suspicions(limits, doubted)]
        if not obstacles and not any(watch.too_short for watch in watches) and _passes_untested(limits):
            obstacles.append(NO_DEPENDENCE)
        if standing.shown and all(guard.name != FORK for guard in guards):
            obstacles.append(NO_FORK_GUARD)
        findings = Findings(limits.claim.criteria, 0, 0, guards, watches, obstacles)
        decision = settle(standing, findings)
        failed = decision.verdict is Verdict.FAIL
        if sample.broken and not failed:
            raise LeakageError(sample.broken)

        reason, supported = decision.reason, None
        if not failed and not standing.shown and (tolerance := _least_tolerance(limits)) < WORTH_CLAIMING:
            line = f"epsilon={claim.epsilon:.10g}, delta={claim.delta:.10g}, tolerance={tolerance:g}"
            if settle(Standing(shown="yes"), findings).verdict is Verdict.PASS and any(g.name == FORK for g in guards):
                reason, supported = f"{reason} These runs would have supported {line}.", tolerance
            else:
                reason += f" But for what stands in the way of a pass, these runs would have supported {line}."
        through = decision.culprit.name if decision.culprit else through
        notes = [*sample.notes, *[NO_NOISE.partition(" If ")[0]] * (constant and failed)]
        if decision.verdict is Verdict.PASS and claim.epsilon and not limits.shows_dependence():
            notes.append(TOO_SMALL_TO_SEE)
        labels = [(origin.labels[first], origin.labels[second]) for first, second in pairs]
        return DpResult(
            verdict=decision.verdict,
            reason=reason,
            bound=float(claim.epsilon),
            epsilon=float(claim.epsilon),
            delta=float(claim.delta),
            tolerance=claim.tolerance and float(claim.tolerance),
            confidence=claim.confidence,
            epsilon_lower=float(claim.epsilon) if decision.culprit else bets.auditor.epsilon_lower,
            # A witness in a part of a run is one in the whole, but the upper limit is on what was observed alone.
            delta_upper=1.0 if through else auditor.delta_upper(),
            proved=()
            if through or any(watch.too_short for watch in watches) or _seldom_repeat(sample.observed)
            else tuple(DpPoint(*point) for point in auditor.upper_curve()),
            refuted=tuple(DpPoint(*map(float, point)) for point in bets.auditor.refuted_points()),
            witness=_witness(bets, sample, inputs) if bets.auditor.refuted else None,
            supported_tolerance=supported,
            more_runs=_more_runs(limits) if reason.startswith(standing.doubt or "\0") else None,
            runs=auditor.runs,
            seed=origin.seed,
            stop=sample.stop,
            subject=origin.redacted_subject(),
            pairs=tuple(map(PairFindings, labels, [2 * n for n in auditor.rounds], auditor.delta_uppers())),
            observed=tuple(hide(name) for name in sample.observed.observations.names if name != WINDOW),
            watched=sample.coverage.watched,
            ignored=sample.coverage.ignored,
            not_observed=tuple(map(hide, sample.coverage.not_observed)),
            watches=watches,
            leaks_through=through,
            notes=tuple(map(hide, notes)),
            assumptions=(SCOPE, INDEPENDENCE, *sample.assumptions),
            guards=guards,
        )


def _watches(sample: Sample, doubted: str) -> tuple[Watched, ...]:
    """What was watched, and for how long. Only a watch that had runs of its own has a limit in bits."""
    found = {
        name: Watched(name, runs, name in sample.watched, too_short=name == doubted)
        for name, runs in sample.watched_runs.items()
    }
    for apart in sample.watched_apart:
        found[apart.name] = msgspec.structs.replace(apart, varies=apart.varies or apart.name in sample.watched)
    return tuple(found.values())


def _standing(limits: DpLimits, bets: PairBets, through: str) -> Standing:
    claim, auditor = limits.claim, limits.observed.auditor
    if bets.auditor.refuted:
        where = f" by {WATCHED[through]}" if through else ""
        least = bits(bets.auditor.epsilon_lower, "down")
        claimed = text.claimed(claim.epsilon, claim.delta)
        return Standing(refuted=f"The claim of {claimed} is refuted{where}: with that δ, ε is above {least}.")
    upper = f"at ε = {claim.epsilon:.10g}, δ is at most {bits(auditor.delta_upper(), 'up')}"
    if auditor.within_tolerance and claim.tolerance:
        these = "this pair" if len(limits.pairs) == 1 else f"these {text.pairs(len(limits.pairs))}"
        return Standing(
            shown=f"On {these} of inputs, {text.claimed(claim.epsilon, claim.delta + claim.tolerance)} is proved: the "
            f"claimed δ of {claim.delta:.10g} plus the tolerance of {claim.tolerance:.10g}. No witness against the "
            f"claim itself was found in {auditor.runs:,} runs."
        )
    if not all(auditor.rounds):
        return Standing(doubt="The budget ran out before every pair had been run. Raise it, or give fewer pairs.")
    if _seldom_repeat(limits.observed.series):
        return Standing(doubt=NEVER_REPEATS.format(auditor.runs))
    if claim.tolerance is None:
        return Standing(
            doubt=f"No witness was found in {auditor.runs:,} runs, and {upper}. No number of runs can rule out a leak "
            "that is rare enough, so a pass needs tolerance=."
        )
    more = f"About {runs:,} more runs may do" if (runs := _more_runs(limits)) else "More runs may not help"
    return Standing(
        doubt=f"No witness was found in {auditor.runs:,} runs, but {upper}, which is not within the tolerance. {more}; "
        "a tenth of slack in ε needs far fewer than a claim that is exactly tight."
    )


def _suspicions(limits: DpLimits, doubted: str) -> list[str]:
    """A pass must not cut the search for a witness short."""
    if limits.observed.suspicious:
        return ["There are signs that the claim is false, short of a proof. Take more runs."]
    if not doubted:
        return []
    return [
        f"There are signs that the claim is broken by {WATCHED[doubted]}, short of a proof. "
        "Take more runs or, if no observer can see that, leave it out with ignore=."
    ]


def _passes_untested(limits: DpLimits) -> bool:
    """Whether the upper limit would do for a pass, as it would if the data never reached the mechanism."""
    claim = limits.claim
    within = limits.observed.auditor.delta_upper() <= claim.delta + (claim.tolerance or WORTH_CLAIMING)
    return within and not claim.hides_in(claim.tolerance or _least_tolerance(limits)) and not limits.shows_dependence()


def _seldom_repeat(series: Series) -> bool:
    return len(series.output) > 1000 and 2 * len(series.observations.values) > len(series.output)


def _least_tolerance(limits: DpLimits) -> float:
    """With two figures, rounded up."""
    auditor = limits.observed.auditor
    needed = max((auditor.delta_upper() - auditor.delta) * (1 + 1e-9), auditor.delta / 100)
    return float(Context(prec=2, rounding=ROUND_CEILING).plus(Decimal(needed)))


def _more_runs(limits: DpLimits) -> int | None:
    """With slack in ε the limit falls as 1/n, and without it as 1/√n. How it falls with ε shows which it is."""
    claim, auditor = limits.claim, limits.observed.auditor
    if not claim.tolerance or not all(auditor.rounds) or _seldom_repeat(limits.observed.series):
        return None
    if auditor.delta_upper() == 1:
        return None
    total = 0.0
    for rounds, upper, looser in zip(
        auditor.rounds, auditor.delta_uppers(), auditor.delta_uppers(1.1 * claim.epsilon), strict=True
    ):
        power = 2 if looser < upper / 2 or not claim.epsilon else 1
        total += 2 * rounds * max((upper / (claim.delta + claim.tolerance)) ** power - 1, 0)
    return int(float(f"{math.ceil(total):.2g}")) or None


def _witness(bets: PairBets, sample: Sample, inputs: Sequence[object]) -> DpWitness | None:
    found = bets.auditor.witness()
    if found is None:
        return None
    runs, inside = bets.in_event(found, COUNTED_ROUNDS)
    (first, second), rounds = inside.sum(axis=1).tolist(), runs.shape[1]
    one, other = bets.series.secret[runs[:, 0]].tolist()
    series = bets.series.rows(slice(-2 * COUNTED_ROUNDS, None))
    labels, redactor = sample.origin.labels, sample.origin.redactor
    name = outputs.namer(Counts.of(len(labels), series.secret, series.output), series.observations, redactor)
    return DpWitness(
        inputs=(labels[one], labels[other]),
        event=redactor.hide_text(found.event.words(name)),
        example=name(int(np.bincount(bets.series.output[runs[0, inside[0]]]).argmax())) if first else "",
        hits=(first, second),
        runs=rounds,
        rates=(first / rounds, second / rounds),
        values=(inputs[one], inputs[other]) if inputs else None,
    )
