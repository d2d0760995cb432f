"""The check of differential privacy, on a live mechanism or on runs that such a check saved."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import cluster, scope
from pytest_leakage.harness.analysis.dp_limits import DpClaim
from pytest_leakage.harness.checks.argument_types import Expectation, FilePath, Runnable, SecretValues, Setup, Where
from pytest_leakage.harness.checks.lifecycle import asserting, check, choose_seed, progress
from pytest_leakage.harness.checks.subject import choose_expectation, choose_subject, choose_trace_path
from pytest_leakage.harness.explain.dp import conclude_dp
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import ECHO, Ignore
from pytest_leakage.harness.options import OPTIONS
from pytest_leakage.harness.sampling.budget import choose_pair_budget
from pytest_leakage.harness.sampling.dp.attempt import DpAttempt
from pytest_leakage.harness.sampling.dp.neighbours import Neighbours
from pytest_leakage.harness.sampling.pairs import Pairs, is_strategy
from pytest_leakage.harness.sampling.trial import Trial, choose_mode
from pytest_leakage.harness.stats.dp.auditor import LARGEST_EPSILON
from pytest_leakage.harness.targets.process.program import sha256
from pytest_leakage.harness.traces.reader import is_saved
from pytest_leakage.harness.traces.saved import saved_header, saved_sample
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.dp import DpResult
from pytest_leakage.reports.text import dp as text

if TYPE_CHECKING:
    from pytest_leakage.harness.sampling.dp.search import FoundPairs

SEARCH_SHARE = 0.1
"""Of the budget in time, for a search over a strategy."""
WITNESS_RUNS = 200_000
"""Far more than it takes to prove what a search has seen."""
NO_EPSILON = "no ε to hold the mechanism to. Pass epsilon=, or set --leakage-epsilon or the leakage_epsilon ini key."
NO_ECHO = 'ignore="echo" would take the data out of the output, which is the very leak to look for. Leave it out.'


@check("dp")
def measure_dp(
    mechanism: Runnable,
    neighbours: SecretValues | Neighbours | Pairs,
    *,
    epsilon: float | None = None,
    delta: float | None = None,
    tolerance: float | None = None,
    observe: Observe = None,
    ignore: Ignore = None,
    low_bits: bool = True,
    forks: bool = True,
    setup: Setup = None,
    expect: Expectation = None,
    claim: str | None = None,
    confidence: float | None = None,
    runs: int | None = None,
    max_runs: int | None = None,
    max_seconds: float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    examples: int | None = None,
    show_outputs: bool | None = None,
    save_traces: FilePath | None = None,
    executor: Where = None,
) -> DpResult:
    """Run a mechanism on neighbouring inputs until its claim of (ε, δ) is refuted, or proved within a tolerance.

    Both directions of each pair are tested. A pass speaks of these pairs, of what was observed, and of one release. An
    argument that is left out takes its value from the test's marker, the command line or pytest's configuration.

    Args:
        mechanism: A function of the data, a `Batched` function, or any other target. A crash is an output, but a
            mechanism that nearly always crashes is an error. Each run gets its own copy of a list, dict, array or data
            frame. If the mechanism changes an input of any other type, that is an error.
        neighbours: The inputs to compare, in one of four forms:

            - a list of up to 1,000 pairs;
            - a mapping from labels to pairs, which keeps the inputs out of reports;
            - `Neighbours`, which makes pairs from a data set or searches for them;
            - a Hypothesis strategy of pairs, which is searched.
        epsilon: The claimed ε, from 0 to 100.
        delta: The claimed δ. It is 0 by default.
        tolerance: What a pass may add to δ. Without it, the verdict is fail or inconclusive. It does not cut the search
            for a witness short: before a pass, that gets 400,000 runs, all of `max_runs` or a thirtieth of
            `max_seconds`, whichever comes first, and it goes on while there are signs of a witness.
        observe: What is seen of a run. By default, that is a return value, or a program's stdout, stderr and exit
            status. The value must be plain data, so return a pandas result as `result.to_dict()`.
        ignore: What may not fail the check: any of "time", "printed", "logs", "files" and "masked".
        low_bits: Whether to look for a witness in the lowest bits of floats. A pass needs them to be harmless either
            way.
        forks: Whether the mechanism may run in forked workers, which must then draw different noise.
        setup: A function of the input that is called before each run. It is neither timed nor observed.
        expect: A function of the run, or a regular expression for its output. A run that it rejects is an error.
        claim: What the check is meant to show, as a sentence for the reports.
        confidence: The chance that both limits hold.
        runs: Take exactly so many runs, and do not stop at the first verdict.
        max_runs: The budget in runs, for all pairs together.
        max_seconds: The budget in seconds. A search for pairs takes at most about a tenth of it.
        workers: How many runs are made side by side.
        seed: The seed of the check's own randomness. The mechanism's noise does not depend on it.
        examples: How many pairs a search may draw from Hypothesis.
        show_outputs: Whether reports show the words that only one labelled input gave.
        save_traces: A file for the runs, which `analyze_dp` reads.
        executor: A `concurrent.futures` executor, a Dask client or a scheduler's address to run on.

    Returns:
        The result, whatever the verdict. It is true only for a pass.

    Raises:
        LeakageError: An argument is wrong, or the mechanism does not work.

    Examples:
        >>> measure_dp(lambda count: count, [(0, 1)], epsilon=1).verdict.value
        'fail'
    """
    held_to = _choose_claim(epsilon, delta, tolerance, confidence, OPTIONS["low_bits"].checked(low_bits))
    OPTIONS["forks"].checked(forks)
    target, view = choose_subject(mechanism, observe, ignore, setup)
    if ECHO in view.ignored:
        raise LeakageError(NO_ECHO)
    seed, workers, save_to = choose_seed(seed), scope.chosen("workers", workers), choose_trace_path(save_traces)
    show_outputs = scope.chosen("show_outputs", show_outputs)
    expect, executor = choose_expectation(expect), cluster.configured(executor)

    def measure(pairs: Pairs, held_to: DpClaim, most_runs: float = math.inf) -> DpResult:
        budget = choose_pair_budget(len(pairs.numbers), runs, max_runs, max_seconds)
        if budget.stop_early:
            budget = replace(budget, runs=int(min(budget.runs, most_runs)))
        pairs.inputs.redactor.withholds = not show_outputs and pairs.inputs.redactor.has_secrets
        rest = seed, workers, None, executor, save_to, expect, show_outputs
        target.set_up()
        trial = Trial(target, pairs.inputs, view, held_to.criteria, budget, *rest)
        sample, limits = trial.attempted(partial(DpAttempt, pairs, held_to, forks), show)
        return conclude_dp(sample, pairs.numbers, held_to, limits, pairs.inputs.values)

    with progress("differential privacy") as show:
        if pairs := _listed(neighbours):
            result = measure(pairs, held_to)
        else:
            from pytest_leakage.harness.sampling.dp.search import search_pairs

            target.set_up()
            found = search_pairs(
                target,
                neighbours,
                view,
                choose_mode(view, workers, None),
                held_to,
                examples=scope.chosen("examples", examples),
                seconds=SEARCH_SHARE * scope.chosen("max_seconds", max_seconds),
                seed=seed,
                key=f"pytest-leakage {scope.current().test_id} {target.subject().name} {neighbours!r}",
                show=show,
            )
            result = _after_search(found, held_to, measure)
    return msgspec.structs.replace(result, traces=str(save_to or ""))


def _listed(neighbours: Any) -> Pairs | None:
    """The pairs, unless they are to be searched for."""
    if isinstance(neighbours, Neighbours):
        return None if neighbours.needs_a_search else neighbours.pairs()
    if isinstance(neighbours, Pairs):
        return neighbours
    return None if is_strategy(neighbours) else Pairs.given(neighbours)


def _after_search(found: "FoundPairs", claim: DpClaim, measure: Callable[..., DpResult]) -> DpResult:
    """On fresh runs: the witness if there is one, and if that is cleared, the pairs that differed most."""
    claim = replace(claim, share=0.5) if found.witness else claim
    result = measure(found.witness, replace(claim, tolerance=None), WITNESS_RUNS) if found.witness else None
    if result is None or result.verdict is not Verdict.FAIL:
        result = measure(found.shortlist, claim)
    note = (
        f"A search tried {text.pairs(found.tried)} in {found.runs:,} runs of its own. The verdict covers the "
        f"{text.pairs(len(result.pairs))} that it chose, measured afresh, and no others."
    )
    return msgspec.structs.replace(result, tolerance=claim.tolerance, searched=found.tried, notes=(note, *result.notes))


assert_dp = asserting(measure_dp, "assert_dp")


@check("dp")
def analyze_dp(
    traces: FilePath,
    *,
    epsilon: float | None = None,
    delta: float | None = None,
    tolerance: float | None = None,
    observe: Observe = None,
    ignore: Ignore = None,
    claim: str | None = None,
    confidence: float | None = None,
    show_outputs: bool | None = None,
) -> DpResult:
    """Judge the runs that `measure_dp` saved, using all of them.

    A part of the claim that is left out, and that is not configured otherwise, is that of the check that saved the
    runs. The confidence is for one claim, chosen before looking. Files are watched on runs that are not saved, so if
    the files varied, the saved runs cannot pass a stricter claim than their check did.

    Args:
        traces: The file that `save_traces=` wrote.
        epsilon: The claimed ε.
        delta: The claimed δ.
        tolerance: What a pass may add to δ.
        observe: What is seen of a run. By default, it is what the check that saved the runs observed.
        ignore: What may not fail the check. By default, it is what that check ignored.
        claim: What the check is meant to show, as a sentence for the reports.
        confidence: The chance that both limits hold.
        show_outputs: Whether reports show the words that only one labelled input gave.

    Returns:
        The result, whatever the verdict. It is true only for a pass.

    Raises:
        LeakageError: The file was not saved by a check of differential privacy, or an argument is wrong.

    Examples:
        >>> _ = measure_dp(lambda count: count, [(0, 1)], epsilon=1, runs=200, save_traces="count.traces")
        >>> analyze_dp("count.traces", epsilon=0.5).verdict.value
        'fail'
    """
    path = os.fspath(traces)
    if not is_saved(path) or (saved := (header := saved_header(path)).dp) is None:
        raise LeakageError(f"{path} was not saved by a check of differential privacy. Analyse it with analyze_traces.")
    given = {"epsilon": epsilon, "delta": delta, "tolerance": tolerance, "confidence": confidence}
    earlier = (saved.epsilon, saved.delta, saved.tolerance, header.confidence)
    for name, value in zip(given, earlier, strict=True):
        if given[name] is None and scope.chosen(name) == OPTIONS[name].default:
            given[name] = value
    held_to = replace(_choose_claim(**given, low_bits=saved.low_bits), share=saved.share)
    sample = saved_sample(
        path,
        scope.chosen("observe", observe),
        scope.chosen("ignore", ignore),
        header.seed or 0,
        held_to.criteria,
        show_outputs=scope.chosen("show_outputs", show_outputs),
        in_pairs=True,
    )
    if held_to.is_stricter_than(DpClaim(saved.epsilon, saved.delta, saved.tolerance)):
        # The runs on which files were watched are not saved, and were judged under the earlier claim alone.
        apart = (msgspec.structs.replace(one, too_short=one.too_short or one.varies) for one in sample.watched_apart)
        sample = replace(sample, watched_apart=tuple(apart))
    result = conclude_dp(sample, saved.pairs, held_to)
    subject = msgspec.structs.replace(result.subject, sha256=result.subject.sha256 | {path: sha256(path)})
    return msgspec.structs.replace(result, subject=subject, traces=path)


assert_dp_traces = asserting(analyze_dp, "assert_dp_traces")


def _choose_claim(
    epsilon: float | None, delta: float | None, tolerance: float | None, confidence: float | None, low_bits: bool
) -> DpClaim:
    if (epsilon := scope.chosen("epsilon", epsilon)) is None:
        raise LeakageError(NO_EPSILON)
    if epsilon > LARGEST_EPSILON:
        raise LeakageError(f"epsilon must be at most {LARGEST_EPSILON}, not {epsilon!r}: no runs could refute more.")
    chosen = DpClaim(
        float(epsilon),
        float(scope.chosen("delta", delta)),
        scope.chosen("tolerance", tolerance),
        scope.chosen("confidence", confidence),
        low_bits,
    )
    if chosen.allowed_delta >= 1:
        raise LeakageError("delta and tolerance add up to 1 or more, which every mechanism would pass. Lower them.")
    return chosen
