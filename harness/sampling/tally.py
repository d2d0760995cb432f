"""Counting what a target outputs for each secret, for checks that need the counts and not the limits."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.guards.order import all_guards
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import IGNORABLE, View
from pytest_leakage.harness.sampling.budget import choose_budget
from pytest_leakage.harness.sampling.leakage import LeakageAttempt
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.trial import Trial
from pytest_leakage.harness.targets.function import as_target
from pytest_leakage.harness.targets.run import PROCESS
from pytest_leakage.harness.values import Frozen
from pytest_leakage.reports.results.leakage import Guard


class Tally(NamedTuple):
    """How often each secret gave each observation, and whether the runs can be taken as independent."""

    counts: list[Counter[Frozen]]
    guards: tuple[Guard, ...]


def tally(
    target: Any,
    secrets: Secrets,
    *,
    runs: int,
    observe: Observe = None,
    workers: int | None = None,
    seed: int,
    max_seconds: float | None = None,
    show: Callable[[float, str], None] = lambda fraction, note: None,
) -> Tally:
    """By default a clean run of a program counts as its reply, as text without the final line break."""
    target, observe = as_target(target), scope.chosen("observe", observe)
    view = View(observe, target.traits, IGNORABLE)
    budget = choose_budget(len(secrets.values), runs, None, max_seconds)
    target.require_secret()
    target.set_up()
    trial = Trial(target, secrets, view, Criteria(None), budget, seed, scope.chosen("workers", workers))
    sample, limits = trial.attempted(LeakageAttempt, show)
    if sample.broken:
        raise LeakageError(secrets.redactor.hide_text(sample.broken))
    reply = sample.observed.observations.names == PROCESS and not view.masks
    counts: list[Counter[Frozen]] = [Counter() for _ in secrets.values]
    cells, values = limits.observed.counts, sample.observed.observations.values
    for index, code, count in zip(cells.secret.tolist(), cells.output.tolist(), cells.count.tolist(), strict=True):
        counts[index][_as_one(values[code], reply=reply)] += count
    return Tally(counts, all_guards(sample))


def _as_one(values: tuple[Frozen, ...], *, reply: bool) -> Frozen:
    if reply and isinstance(values[0], bytes) and values[1:] == (b"", 0):
        # A reply without its line break stays bytes, so that the two are not merged.
        return values[0][:-1].decode(errors="surrogateescape") if values[0].endswith(b"\n") else values[0]
    return values[0] if len(values) == 1 else ("list", "tuple", *values)
