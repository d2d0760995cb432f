"""The constant-time check of a native function, by the instructions that it runs."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from numbers import Real
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.health import why_unexpected
from pytest_leakage.harness.checks.native.further_searches import FurtherSearches
from pytest_leakage.harness.checks.native.secrets import FEWEST_CALLS, RANDOM_VALUES, REPEAT, NativeSecrets
from pytest_leakage.harness.checks.subject import choose_expectation
from pytest_leakage.harness.decide import Findings, Standing, settle
from pytest_leakage.harness.guards.base import REQUIRED, does_not_apply
from pytest_leakage.harness.targets.native import Native, why_untraceable
from pytest_leakage.harness.targets.native.child.messages import Instrument, SiteKind
from pytest_leakage.harness.targets.native.reach import SecretReach, escapes
from pytest_leakage.harness.targets.native.search import TraceSearch, TriedSecret
from pytest_leakage.reports.results.instruction_trace import TraceDifference, TraceFindings
from pytest_leakage.reports.results.leakage import Guard
from pytest_leakage.reports.text.instruction_trace import named

ASSUMPTIONS = (
    "The verdict covers this build, and the code that it chooses on this processor with AVX-512 turned off in glibc "
    "and OpenSSL.",
    "Apart from branches, addresses, divisions and square roots, an instruction takes the same time on all data.",
    "The other arguments had only the values that were given. With others, the function may take another path.",
    "Set-up calls were not compared, and the first two calls of a process only for a few secrets.",
)
UNEXPLAINED = "Two traces differ, but the time ran out before that was shown to follow the secret. Raise max_seconds=."
FIRST_CALLS_ONLY = "That is so only in the first two calls of a process."
DEPENDS = {
    "branch": "A branch depends",
    "address": "A memory address depends",
    "division": "The operands of a division depend",
    "system call": "A system call depends",
}


def check_traces(
    native: Native,
    secrets: Any,
    *,
    seed: int,
    bound: float | None = None,
    confidence: float | None = None,
    expect: Callable[[Any], Any] | str | None = None,
    runs: int | None = None,
    max_runs: int | None = None,
    max_seconds: float | None = None,
    show: Callable[[float, str], None] = lambda fraction, note: None,
) -> TraceFindings:
    """Trace a function on each secret, until two give different traces or all have been tried.

    Args:
        native: the function.
        secrets: a length in bytes, for edge and random values; or a sequence, or a mapping from label to value.
        seed: for the random values.
        bound: the most that may leak, in bits, if the trace of one secret changes from call to call.
        confidence: of what a pass rules out.
        expect: a function of each call's result, or a regular expression for it. A result that it rejects is an error.
        runs: how many random values to try; 2,000 by default.
        max_runs: the budget in traced calls.
        max_seconds: the budget in time.
        show: takes the share of the work that is done, and a note.

    Returns:
        The verdict and what it rests on.
    """
    if problem := why_untraceable():
        raise LeakageError(problem)
    bound, expected = scope.chosen("bound", bound), choose_expectation(expect)
    criteria = Criteria(
        float(bound) if isinstance(bound, Real) else None, confidence=float(scope.chosen("confidence", confidence))
    )
    max_runs, seconds = scope.chosen("max_runs", max_runs), float(scope.chosen("max_seconds", max_seconds))
    random_values = scope.chosen("runs", runs) or RANDOM_VALUES
    native.require_secret()
    native.set_up()
    source = NativeSecrets(native, secrets, random_values, seed)
    with source.redactor.in_errors(), closing(native.start(Instrument.TRACER)) as child:
        deadline, candidates = time.monotonic() + seconds, iter(source)
        search = TraceSearch(child, next(candidates), random.Random(seed))
        reach, tried, sorts, repeats = SecretReach(native, search.first.request), [], Counter[str](), 0
        for candidate, answer in search.sweep(chain([search.first], candidates), deadline, max_runs):
            if expected:
                _require_expected(expected, native.outcome(answer), candidate)
            reach.note(candidate, answer)
            if candidate.sort == REPEAT:
                repeats += 1
            else:
                tried.append(candidate)
                sorts[candidate.sort] += 1
            show(max(sorts["random"] / random_values, 1 - (deadline - time.monotonic()) / seconds), "")

        difference, rare_share, leakage = search.difference, None, None
        guards: Sequence[Guard] = [does_not_apply(name, "the traces were compared exactly") for name in REQUIRED]
        complete = search.finished or (repeats > 0 and len(tried) + repeats >= FEWEST_CALLS)
        cut_short = _cut_short(search.runs, max_runs)
        if difference:
            standing = Standing(refuted=_failure(difference))
        elif search.unexplained:
            standing, complete, cut_short = Standing(), False, UNEXPLAINED
        elif search.noisy:
            from pytest_leakage.harness.checks.native.noisy_traces import NoisyTraces

            noisy = NoisyTraces(search, criteria, deadline, max_runs, random.Random(seed), show)
            standing, guards, leakage, difference = noisy.measure(tried)
        else:
            rare_share = _rare_share(sorts["random"], criteria.confidence)
            standing = Standing(shown=_success(sorts, rare_share, criteria.confidence))
        obstacles, further = [cut_short], FurtherSearches(native, search, tried, deadline, random.Random(seed))
        if complete and not standing.refuted:
            idle = "" if expected else reach.idle(generated=source.generated)
            obstacles = [*escapes(search), *filter(None, [reach.unread(search), idle])]
        if standing.shown and not obstacles:
            further.run()
            obstacles = further.obstacles
            if difference := further.difference:
                standing, rare_share = Standing(refuted=f"{_failure(difference)} {FIRST_CALLS_ONLY}"), None
        decision = settle(standing, Findings(Criteria(0), 0, 0, guards, obstacles=obstacles))
        steps = search.reference.counts()
        return TraceFindings(
            verdict=decision.verdict,
            reason=decision.reason,
            confidence=criteria.confidence,
            runs=search.runs + further.runs,
            edge_values=sorts["edge"],
            random_values=sorts["random"],
            listed_values=sorts["listed"],
            rare_share=rare_share,
            branches=steps[SiteKind.BRANCH] + steps[SiteKind.CALL] + steps[SiteKind.RETURN],
            addresses=steps[SiteKind.ADDRESS],
            divisions=steps[SiteKind.DIVISION],
            difference=difference,
            varying=search.locate(search.first_noisy[:1])[1][0] if search.noisy else None,
            leakage=leakage,
            notes=tuple(_failure_notes(difference, search) if standing.refuted else [*further.notes, *reach.notes()]),
            assumptions=ASSUMPTIONS,
        )


def _require_expected(expected: Callable[[Any], Any], outcome: Any, candidate: TriedSecret) -> None:
    if problem := why_unexpected(expected, lambda: outcome):
        raise LeakageError(
            f"expect= {problem} for the secret {candidate.label}. The set-up is broken, so the traces would say "
            "nothing of the real work. Correct it, or what is expected."
        )


def _cut_short(calls: int, max_runs: int) -> str:
    budget = "max_runs=" if calls >= max_runs else "max_seconds="
    return (
        f"The budget ended after {calls:,} calls, which are too few to rule a difference out. Raise {budget}, or list "
        f"fewer secrets. A size stands for about a thousand edge values, and for {RANDOM_VALUES:,} random ones unless "
        "runs= says otherwise."
    )


def _rare_share(random_values: int, confidence: float) -> float | None:
    """Were so large a share of all secrets to give another trace, n random ones would miss it with 1 − confidence."""
    return 1 - (1 - confidence) ** (1 / random_values) if random_values else None


def _success(sorts: Counter[str], rare_share: float | None, confidence: float) -> str:
    secrets = "Both" if sorts.total() == 2 else f"All {sorts.total():,}"
    same = f"{secrets} secrets gave the same branches, addresses and divisions."
    if rare_share is None:
        return f"{same} That says nothing of secrets that were not listed."
    return (
        f"{same} As {sorts['random']:,} were random, fewer than 1 random secret in {int(1 / rare_share):,} gives "
        f"another trace, with {100 * confidence:.10g}% confidence."
    )


def _failure(difference: TraceDifference) -> str:
    secret = "the secret of an earlier call" if difference.after else "the secret"
    return f"{DEPENDS[difference.kind]} on {secret}, at {named(difference.place)}."


def _failure_notes(difference: TraceDifference | None, search: TraceSearch) -> Iterator[str]:
    if difference and not difference.place.line:
        yield f"{difference.place.library} has no debug information there. Build it with -g to see the line."
    if search.lengths_differ:
        yield "The two secrets differ in length. If the length is public, check each length on its own."
