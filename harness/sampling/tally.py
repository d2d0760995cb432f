"""Counting what a target outputs for each secret, for checks that need the counts and not the limits."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.guards import guards_on
from pytest_leakage.harness.observers.frozen import Frozen, thaw
from pytest_leakage.harness.observers.view import Observe, View
from pytest_leakage.harness.sampling.budget import choose_budget, choose_workers
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.trial import Trial
from pytest_leakage.harness.targets.function import as_target


class Tally(NamedTuple):
    labels: list[str]
    counts: list[Counter[Hashable]]
    alarm: str | None
    """Why the runs cannot be taken as independent, if a guard says so."""


def tally(
    target: Any,
    secrets: Any,
    *,
    runs: int,
    observe: Observe = None,
    workers: int | None = None,
    seed: int,
    max_seconds: float | None = None,
    show: Callable[[float, str], None] = lambda fraction, note: None,
) -> Tally:
    """By default a clean run counts as its reply, as text without the final line break."""
    target, chosen = as_target(target), Secrets(secrets)
    view = View(observe, program=target.kind != "callable")
    budget = choose_budget(len(chosen.values), runs, None, max_seconds)
    target.set_up()
    trial = Trial(target, chosen, view, Criteria(None, "capacity", 0.99), budget, seed, choose_workers(workers))
    with chosen.redactor.in_errors():
        limits, log, known = trial.sample(show)
    secret, output = limits.runs()
    guards = [*guards_on(log, chosen.labels, secret, output), *known.guards]
    plain = [_plain(values, reply=view.program and observe is None) for values in log.observations.values]
    counts: list[Counter[Hashable]] = [Counter() for _ in chosen.values]
    cells = limits.counts
    for index, code, count in zip(cells.secret.tolist(), cells.output.tolist(), cells.count.tolist(), strict=True):
        counts[index][plain[code]] += count
    return Tally(chosen.labels, counts, next((guard.detail for guard in guards if guard.alarm), None))


def _plain(values: tuple[Frozen, ...], *, reply: bool) -> Hashable:
    if reply and isinstance(values[0], bytes) and values[1:] == (b"", 0):
        return values[0].removesuffix(b"\n").decode(errors="surrogateescape")
    thawed = tuple(map(thaw, values))
    try:
        hash(thawed)
    except TypeError:
        thawed = tuple(map(repr, thawed))
    return thawed[0] if len(thawed) == 1 else thawed
