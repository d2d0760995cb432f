"""Putting together the result of a leakage check."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from pytest_leakage.harness.analysis import bayes_risk
from pytest_leakage.harness.analysis.guards import guards_on
from pytest_leakage.harness.analysis.limits import Limits, best_estimate
from pytest_leakage.harness.analysis.log import Log
from pytest_leakage.harness.analysis.observations import PUBLIC, WINDOW
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.analysis.verdict import cannot_fail, rule
from pytest_leakage.harness.explain import outputs
from pytest_leakage.harness.explain.fields import FieldStudy
from pytest_leakage.harness.stats.capacity import BIT
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Guard, Interval, LeakageResult, Stop, Subject, Timing

HISTORY_LOOKS = 60
NEEDS_RESOLUTION = (
    "No leak above the bound was found, but raw times cannot rule one out. State the finest clock that the observer "
    "has, as in observe=Time(resolution=0.001) or --leakage-observe=time=1ms."
)
ASSUMPTIONS = (
    "The verdict speaks of these secrets, of what was observed, and of a single run; many runs together may tell more.",
    "Runs are independent, and each behaves as it would in use, with randomness of the same quality.",
)


@dataclass
class Circumstances:
    """What is known about a set of runs besides their observations."""

    subject: Subject
    labels: Sequence[str]
    stop: Stop = Stop.ALL_RUNS
    parts: Mapping[str, Sequence[int]] = field(default_factory=dict)
    redactor: Redactor = field(default_factory=Redactor)
    guards: list[Guard] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    not_observed: tuple[str, ...] = ()
    obstacle: str = ""
    timing: Timing | None = None
    seed: int | None = None

    def redacted_subject(self) -> Subject:
        hide, subject = self.redactor.hide_text, self.subject
        return Subject(subject.kind, hide(subject.name), {hide(k): v for k, v in subject.sha256.items()})


def conclude_runs(limits: Limits, log: Log, known: Circumstances) -> LeakageResult:
    """For the runs of a target, live or saved, once the limits are finished."""
    secret, output = limits.runs()
    if limits.lower <= limits.criteria.nats:
        log.require_success()
        log.require_sight()
    known.guards[:0] = guards_on(log, known.labels, secret, output)
    known.not_observed = log.view.unobserved()
    if log.wrote_files and not log.view.looks_at("files"):
        known.not_observed += ("the files that it wrote",)
    if log.failure:
        failed = f"{log.failures:,} of {log.runs:,} runs failed"
        known.notes.append(f"{failed}, and count as observations ({log.failure.summary()}).")
    if log.stopwatch:
        known.timing = log.stopwatch.timing(secret, known.labels)
        known.assumptions.append("Times were taken on this machine, after warm-up runs that are not counted.")
        known.obstacle = known.obstacle or ("" if known.timing.resolution else NEEDS_RESOLUTION)
    elif log.is_deterministic(limits.secrets, secret, output):
        known.notes.append(
            "Each secret gave a single output: the program is deterministic, or its coins have a fixed seed or "
            "one taken from the clock."
        )
    if PUBLIC in log.observations.names:
        known.assumptions.append("The observer knows the public input; leakage is the average over its values.")
    return conclude(limits, known, secret, output)


def conclude(limits: Limits, known: Circumstances, secret: Ints, output: Ints) -> LeakageResult:
    criteria, counts, hide = limits.criteria, limits.counts, known.redactor.hide_text
    estimate, learned = best_estimate(limits, secret, output)
    estimate = min(max(estimate, limits.lower), max(limits.upper, limits.lower))
    study = FieldStudy(limits, secret, output, known.redactor)
    ruling = rule(limits, estimate, known.guards, known.stop, study, known.obstacle)
    if cannot_fail(limits):
        known.notes.append(
            f"{limits.secrets} secrets hold only {math.log2(limits.secrets):.3g} bits, so this bound cannot be "
            "exceeded. Lower it, or try more secrets."
        )
    interval = Interval(limits.lower / BIT, estimate / BIT, max(limits.upper, limits.lower) / BIT)
    risk = None
    if criteria.metric == "min-entropy" and counts.per_secret.max() - counts.per_secret.min() <= 1:
        risk = bayes_risk.at_equal_odds(interval, limits.secrets)
    elif criteria.metric == "min-entropy":
        risk = bayes_risk.at_observed_odds(counts, secret, output, learned, criteria.risk)
        known.notes.append("The Bayes risk takes each secret to be as likely as its share of the rows.")
    shown, observations = outputs.without_windows(counts, limits.observations, secret, output)
    name = outputs.namer(observations, known.redactor)
    return LeakageResult(
        **ruling._asdict(),
        **msgspec.structs.asdict(interval),
        bound=criteria.bits,
        bound_source=criteria.bound_source,
        seed=known.seed,
        runs=counts.runs,
        metric=criteria.metric,
        confidence=criteria.confidence,
        stop=known.stop,
        subject=known.redacted_subject(),
        secrets=tuple(known.labels),
        distinct_outputs=len(counts.per_output),
        observed=tuple(name for name in limits.observations.names if name != WINDOW),
        not_observed=known.not_observed,
        notes=tuple(map(hide, known.notes)),
        assumptions=(*ASSUMPTIONS, *known.assumptions),
        guards=tuple(known.guards),
        history=tuple(limits.history[:: -(1 + len(limits.history) // HISTORY_LOOKS)][::-1]),
        bayes_risk=risk,
        guess=limits.guess(),
        telling=outputs.telling_outputs(shown, known.labels, name),
        exposed=outputs.exposed_secrets(shown, known.labels),
        heat_map=outputs.heat_map(shown, known.labels, name),
        fields=study.leaks(),
        joint=study.joint(),
        variables=study.network(known.parts, known.labels),
        timing=known.timing,
    )
