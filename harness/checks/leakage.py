"""The leakage check on a live target."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import cluster, scope
from pytest_leakage.harness.checks.argument_types import (
    Bound,
    Expectation,
    FilePath,
    PublicValues,
    Runnable,
    SecretValues,
    Setup,
    Where,
)
from pytest_leakage.harness.checks.criteria import choose_criteria, failable
from pytest_leakage.harness.checks.lifecycle import NO_BOUND, asserting, check, choose_seed, progress
from pytest_leakage.harness.checks.subject import choose_expectation, choose_subject, choose_trace_path
from pytest_leakage.harness.metrics import Metric
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import Ignore
from pytest_leakage.harness.sampling.budget import choose_budget
from pytest_leakage.harness.sampling.leakage import leakage_result
from pytest_leakage.harness.sampling.pairs import is_strategy
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.trial import Trial, choose_baseline, choose_mode
from pytest_leakage.harness.targets.folders import FileBaseline
from pytest_leakage.reports.results.leakage import LeakageResult

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


@check("leakage")
def measure_leakage(
    target: Runnable,
    secrets: SecretValues,
    *,
    bound: Bound = None,
    observe: Observe = None,
    ignore: Ignore = None,
    strict: bool | None = None,
    repeats: int | None = None,
    expect: Expectation = None,
    setup: Setup = None,
    claim: str | None = None,
    metric: Metric | str | None = None,
    confidence: float | None = None,
    runs: int | None = None,
    max_runs: int | None = None,
    max_seconds: float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    public: PublicValues = None,
    examples: int | None = None,
    max_degree: int | None = None,
    show_outputs: bool | None = None,
    save_traces: FilePath | None = None,
    executor: Where = None,
) -> LeakageResult:
    """Run a target on each secret until its leakage, in bits, is shown to be above or below `bound`.

    A pass speaks of these secrets, of what was observed and of `repeats` runs. An argument that is left out takes
    its value from the test's marker, the command line or pytest's configuration, in that order.

    Args:
        target: A `Command`, `Persistent`, `Http`, `Wire`, `Native` or `Batched`, or a function of the secret, which
            may be async or a generator.
        secrets: A sequence, a mapping from label to value, or a Hypothesis strategy to search. A labelled secret
            appears by its label in results and in what pytest shows of the test. That covers its parts and its
            common spellings (escaped, hex, base64, base32, JSON, URL), but no value of under three bytes.
        bound: The most that may leak, in bits, or a design to take that from. A number that the secrets cannot
            exceed is an error. Only `measure_leakage` with `runs` needs no bound, and is then inconclusive.
        observe: What is seen of a run: a name, an observer, a function, or a list or dict of those. The default is
            a program's stdout, stderr and exit status, or what a function returns or raises. With one worker and no
            executor, an observer function is called before the next run starts, so it may read what a run left.
        ignore: The watched things that may not fail the check, such as "time", "printed", "logs", "files" and
            "masked". "echo" takes each run's own secret out of its reply, also in saved runs.
        strict: Whether to fail as soon as any leak is proven. A pass still needs the upper limit within `bound`.
        repeats: How many runs with one secret the observer sees; 1 by default. The bound is on them together.
            With `AnyOf`, each of them draws afresh.
        expect: A regular expression that every output must contain, or a function that gets what an observer
            function gets and must return true. The first run that it rejects is an error.
        setup: A function of the secret that is called before each run, and may be the only way in which the secret
            reaches the program. Its time, output and files are not credited to the run. Runs are then made one at
            a time, so it takes no executor.
        claim: What the check is meant to show, as a sentence for the reports.
        metric: "capacity", "min-entropy" or a `Gain`.
        confidence: The chance that the interval holds the true leakage; 0.99 by default.
        runs: Take exactly so many runs in all, and do not stop early. The configured budget does not apply.
        max_runs: The budget in runs.
        max_seconds: The budget in time. A search may take half as long again to choose its secrets.
        workers: How many runs are made side by side. The default is 1, because runs that share a file or a port
            can hide a leak.
        seed: The seed for the order of the runs and for what is drawn. The target's own randomness is not seeded.
        public: Inputs that the observer knows: a sequence, a mapping from label to value, or an `AnyOf`. Each run
            draws one. Labelled ones are hidden as secrets are.
        examples: How many secrets a search may try.
        max_degree: The most parents that a field has in the learned network.
        show_outputs: Whether to show the words that only one labelled secret gave. They could be that secret in
            disguise, so by default only plain words and small numbers are shown, and none as long as a secret.
        save_traces: A file to save the runs in.
        executor: A `concurrent.futures` executor, a Dask client or a scheduler's address to run on.

    Returns:
        The result, whatever the verdict. It is true only for a pass.

    Raises:
        LeakageError: An argument makes no sense, or the target does not work. A target that fails in more than 19
            runs of 20 does not work, unless the way in which it fails is shown to leak.

    Examples:
        >>> measure_leakage(lambda secret: secret % 2, [0, 1], bound=0.1).verdict.value
        'fail'
    """
    target, view = choose_subject(target, observe, ignore, setup)
    seed, workers, executor = choose_seed(seed), scope.chosen("workers", workers), cluster.configured(executor)
    save_to = choose_trace_path(save_traces)
    rest = public, executor, save_to, choose_expectation(expect), scope.chosen("show_outputs", show_outputs)

    def trial(chosen: Secrets, baseline: FileBaseline | None = None) -> Trial:
        count = len(chosen.values)
        criteria = failable(
            choose_criteria(bound, metric, confidence, max_degree, strict, repeats, chosen.given), count
        )
        if criteria.bits is None and runs is None:
            raise LeakageError(NO_BOUND)
        budget = choose_budget(count, runs, max_runs, max_seconds)
        target.set_up()
        return Trial(target, chosen, view, criteria, budget, seed, workers, *rest, baseline)

    with progress("leakage") as show:
        if not is_strategy(secrets):
            result = leakage_result(trial(Secrets(secrets)), show)
        else:
            from pytest_leakage.harness.sampling.search import search

            criteria = choose_criteria(bound, metric, confidence, max_degree, strict, repeats)
            if not criteria.metric.fits_any_secrets:
                raise LeakageError("a Gain has a column for each secret, so it takes no strategy. List the secrets.")
            if public is not None:
                raise LeakageError("a search over a strategy takes no public input. List the secrets instead.")
            if criteria.bits is None:
                raise LeakageError(NO_BOUND)
            target.set_up()
            baseline = choose_baseline(view)
            found = search(
                target,
                cast("SearchStrategy[object]", secrets),
                view,
                choose_mode(view, workers, None),
                bound=criteria.fails_above / criteria.repeats,
                examples=scope.chosen("examples", examples),
                seconds=choose_budget(2, None, None, max_seconds).seconds / 2,
                seed=seed,
                key=f"pytest-leakage {scope.current().test_id} {target.subject().name} {secrets!r}",
                show=show,
                baseline=baseline,
            )
            result = _decide(found.witness, found.shortlist, found.tried, partial(trial, baseline=baseline), show)
    return msgspec.structs.replace(result, traces=str(save_to or ""))


assert_leakage = asserting(measure_leakage, "assert_leakage")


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
        criteria = replace(attempt.criteria, share=1 / len(attempts))
        result = leakage_result(replace(attempt, criteria=criteria), show)
        if not result.passed:
            claim = f"A search tried {tried:,} secrets; these were measured afresh: {', '.join(result.secrets)}."
            break
    else:
        claim = (
            f"A search tried {tried:,} secrets on a few runs each. The limits cover the {len(shortlist)} that "
            "differed most, measured afresh, and no others."
        )
    return msgspec.structs.replace(result, searched=tried, notes=(claim, *result.notes))
