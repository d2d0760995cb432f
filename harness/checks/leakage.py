"""The leakage check on a live target."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import cluster, scope
from pytest_leakage.harness.analysis.criteria import choose_criteria, whole_number
from pytest_leakage.harness.checks.lifecycle import NO_BOUND, check, choose_seed, progress, require_pass
from pytest_leakage.harness.observers.view import Observe, View
from pytest_leakage.harness.sampling.budget import choose_budget, choose_workers
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.trial import Trial, choose_mode
from pytest_leakage.harness.targets.function import as_target
from pytest_leakage.harness.traces.format import SUFFIX
from pytest_leakage.reports.results.leakage import LeakageResult


@check("leakage")
def measure_leakage(
    target: Any,
    secrets: Any,
    *,
    bound: Any = None,
    observe: Observe = None,
    metric: str | None = None,
    confidence: float | None = None,
    runs: int | None = None,
    max_runs: int | None = None,
    max_seconds: float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    public: Any = None,
    examples: int = 2000,
    max_degree: int = 3,
    save_traces: str | os.PathLike[str] | None = None,
    executor: Any = None,
) -> LeakageResult:
    """Run a target on each secret until its leakage, in bits, is shown to be above or below `bound`.

    `target` is a `Command`, a `Persistent` or a function of the secret. `secrets` is a sequence, a mapping
    from label to value, or a Hypothesis strategy. docs/reference.md has the other arguments.

    A pass speaks of these secrets, of what was observed and of one run, and of nothing else.

    >>> measure_leakage(lambda secret: secret % 2, [0, 1], bound=0.1).verdict.value
    'fail'
    """
    settings = scope.current().settings
    target = as_target(target)
    view = View(settings.observe if observe is None else observe, program=target.kind != "callable")
    seed, workers, executor = choose_seed(seed), choose_workers(workers), cluster.configured(executor)
    save_to = _trace_path(save_traces)

    def trial(chosen: Secrets) -> Trial:
        criteria = choose_criteria(bound, metric, confidence, max_degree, chosen.given)
        if criteria.bits is None and runs is None:
            raise LeakageError(NO_BOUND)
        budget = choose_budget(len(chosen.values), runs, max_runs, max_seconds)
        target.set_up()
        return Trial(target, chosen, view, criteria, budget, seed, workers, public, executor, save_to)

    with progress("leakage") as show:
        if not _is_strategy(secrets):
            result = trial(Secrets(secrets)).result(show)
        else:
            from pytest_leakage.harness.sampling.search import search

            nats = choose_criteria(bound, metric, confidence, max_degree).nats
            if public is not None:
                raise LeakageError("a search over a strategy takes no public input. List the secrets instead.")
            if bound is None and settings.bound is None:
                raise LeakageError(NO_BOUND)
            target.set_up()
            found = search(
                target,
                secrets,
                view,
                choose_mode(view, workers, None, saving=False),
                bound=nats,
                examples=whole_number("examples", examples, 2),
                seconds=choose_budget(2, None, None, max_seconds).seconds / 2,
                seed=seed,
                key=f"pytest-leakage {scope.current().test_id} {target.subject().name} {secrets!r}",
                show=show,
            )
            result = _decide(found.witness, found.shortlist, found.tried, trial, show)
    return msgspec.structs.replace(result, traces=str(save_to or ""))


def assert_leakage(target: Any, secrets: Any, **options: Any) -> LeakageResult:
    """`measure_leakage`, failing the test unless the verdict is a pass."""
    __tracebackhide__ = True
    return require_pass(measure_leakage(target, secrets, **options))


def _is_strategy(secrets: object) -> bool:
    strategies = sys.modules.get("hypothesis.strategies")
    return strategies is not None and isinstance(secrets, strategies.SearchStrategy)


def _decide(
    witness: list[Any] | None,
    shortlist: list[Any],
    tried: int,
    trial: Callable[[Secrets], Trial],
    show: Callable[[float, str], None],
) -> LeakageResult:
    """On fresh runs: the witness if there is one, and if that is cleared, the secrets that differed most."""
    attempts = [witness, shortlist] if witness else [shortlist]
    for secrets in attempts:
        attempt = trial(Secrets(secrets))
        result = replace(attempt, criteria=replace(attempt.criteria, share=1 / len(attempts))).result(show)
        if not result.passed:
            claim = f"A search tried {tried:,} secrets; these were measured afresh: {', '.join(result.secrets)}."
            break
    else:
        claim = (
            f"A search tried {tried:,} secrets on a few runs each. The limits cover the {len(shortlist)} that "
            "differed most, measured afresh, and no others."
        )
    return msgspec.structs.replace(result, searched=tried, notes=(claim, *result.notes))


def _trace_path(given: str | os.PathLike[str] | None) -> Path | None:
    here = scope.current()
    if given is not None or here.settings.save_traces is None:
        return None if given is None else Path(given)
    name = f"{here.test_id} {here.checks + 1}"
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", here.test_id.rpartition("/")[2]).strip("-")[:100]
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return here.settings.save_traces / f"{readable}-{digest}{SUFFIX}"
