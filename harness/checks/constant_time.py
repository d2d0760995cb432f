"""The constant-time check: by the clock, and by instruction traces where the target allows it."""

import math
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.checks import sized_secrets
from pytest_leakage.harness.checks.argument_types import Expectation, FilePath, PublicValues, Runnable, Setup
from pytest_leakage.harness.checks.lifecycle import asserting, check, choose_seed, progress
from pytest_leakage.harness.checks.native.instruction_trace import check_traces
from pytest_leakage.harness.checks.native.secrets import timing_classes
from pytest_leakage.harness.checks.recorded import Matrix, TableOptions, Traces, read_runs
from pytest_leakage.harness.checks.subject import choose_expectation, choose_subject, choose_trace_path
from pytest_leakage.harness.explain.constant_time import conclude_times
from pytest_leakage.harness.observers.channels import Time
from pytest_leakage.harness.observers.clock import Clock
from pytest_leakage.harness.observers.naming import Observe, listed, resolved
from pytest_leakage.harness.observers.view import TIME
from pytest_leakage.harness.options import OPTIONS
from pytest_leakage.harness.sampling.budget import choose_budget
from pytest_leakage.harness.sampling.secrets import Secrets
from pytest_leakage.harness.sampling.timing import TimingAttempt
from pytest_leakage.harness.sampling.trial import Show, Trial
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.harness.targets.native import Native
from pytest_leakage.harness.traces.reader import is_saved
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.constant_time import ConstantTimeResult
from pytest_leakage.reports.results.instruction_trace import TraceFindings
from pytest_leakage.reports.results.leakage import Stop


@check("constant_time")
def measure_constant_time(
    target: Runnable | Traces,
    secrets: Iterable[object] | int | None = None,
    *,
    within: float | None = None,
    observe: Observe = None,
    trace: bool | None = None,
    bound: float | None = None,
    expect: Expectation = None,
    setup: Setup = None,
    public: PublicValues = None,
    claim: str | None = None,
    confidence: float | None = None,
    runs: int | None = None,
    max_runs: int | None = None,
    max_seconds: float | None = None,
    seed: int | None = None,
    save_traces: FilePath | None = None,
    secret: str | int | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
) -> ConstantTimeResult:
    """Test whether the time that a target takes depends on the secret. What it returns or prints is not judged.

    By the clock, the check fails on any proven dependence, however small. It passes when none is proven and the
    secrets' times are shown to differ by at most `within` at each decile. A `Native` has its instructions traced, and
    is timed as well if `within` is given.

    Timed runs are made one at a time on this machine, whatever workers or cluster are configured. After 16 runs that
    warm up, each round runs every secret once, in a fresh random order. Each run gets a new copy of its secret, so
    that a fixed one is no warmer in the cache than a drawn one. That covers bytes, text, numbers, arrays, and tuples,
    lists and dicts of them, up to 64 kB. Other objects and small integers are passed as they are, and where one lies
    in memory may show as a gap of about a nanosecond. To avoid that, give each class several objects with `AnyOf`.

    Args:
        target: A function of the secret, a `Persistent`, a `Command`, an `Http`, a `Wire` or a `Native`. It may also
            be times that were taken earlier, as a table, saved runs or (secret, time) pairs. If raising an exception
            is normal for a function, catch it inside: there is no pass if more than 1 run in 100 fails.
        secrets: A sequence, a mapping from label to value or `AnyOf`, or a size of up to 65,536 bytes. Labelled
            secrets appear in reports only by label. By the clock, a size compares zeros with random bytes. If runs
            are quick and `runs` is not given, each value of the first byte is then tried too. For a trace, a size
            stands for random values and for edge values: all zeros, all ones, each single bit, each value of a byte
            (first, last and everywhere), and each other argument, whole and with each of its bytes changed. Of a
            long secret, 1,024 bits and 1,024 bytes are taken, evenly spread.
        within: The largest shift in time that is harmless, in seconds or in the units of a `Clock` or a table.
            Without it, the clock looks for a leak until the budget ends, and can give a fail but no pass.
        observe: A `Clock`, for a target that reports its own time. By default the elapsed time is taken. A clock in
            the configuration counts only for checks from flags and spec files.
        trace: False to only time a `Native`. The library then runs as it does in production, with AVX-512 if it has
            it, and the clock is read by machine code just before and after the call.
        bound: The bits that the traces of a `Native` may leak, if it draws random numbers or keeps state.
        expect: A function of the run, or a regular expression for its output. A run that it rejects is an error.
        setup: A function of the secret, which is called just before each run and is not timed. It should do the same
            work for all secrets. A traced `Native` takes its own `setup` instead.
        public: Other inputs, drawn for each timed run: a sequence, a mapping from label to value, or an `AnyOf`. The
            secrets are compared for each of them apart, so a pass needs them to be few.
        claim: What the check is meant to show, as a sentence for the reports.
        confidence: A wrong pass and a wrong fail each have at most half of the remaining chance.
        runs: Time exactly so many runs, and do not stop early. If nothing is timed, trace so many random secrets in
            place of 2,000.
        max_runs: The budget in runs. Traces take a few hundred calls beyond it, for the searches before a pass.
        max_seconds: The budget in time.
        seed: The seed of the harness's own randomness.
        save_traces: A file for the timed runs. What a function returns is not saved.
        secret: For a table, the column of the secret, as in `analyze_traces`.
        columns: For a table, the column of the times.
        header: For a table, whether its first row is a header.

    Returns:
        The result, whatever the verdict. It is true only for a pass.

    Raises:
        LeakageError: If the set-up is broken. That is so if nearly every run fails, a run reports no time, a function
            returns work that it has yet to do, or a `Native` never reads the secret or cannot be traced.

    Examples:
        >>> measure_constant_time(lambda size: sum(range(size)), [10, 10_000], within=1e-6).verdict.value
        'fail'
    """
    within = None if within is None else float(OPTIONS["within"].checked(within))
    clock = _choose_clock(observe)
    criteria = Criteria(0.0, confidence=float(scope.chosen("confidence", confidence)))
    layout = TableOptions(secret, columns, header)
    if not isinstance(target, Target) and not callable(target):
        live = secrets, trace, bound, expect, setup, public, runs, max_runs, max_seconds, save_traces
        if any(argument is not None for argument in live):
            raise LeakageError(
                f"cannot run a {type(target).__name__}. Give a function or a program, with its secrets; or give "
                "recorded times, with no secrets and no argument that says how to make runs."
            )
        return _of_recorded_times(target, clock, layout, criteria, within)
    if secrets is None:
        raise LeakageError("give the secrets to compare, or their size in bytes, as in secrets=32.")
    if layout != TableOptions():
        raise LeakageError("secret, columns and header are for tables. The secrets of a live check are secrets=.")
    seed = choose_seed(seed)

    def timed(show: Show) -> ConstantTimeResult:
        subject, view = choose_subject(target, clock or Time(), (TIME, "printed"), setup)
        chosen, save_to = Secrets(_classes(target, secrets)), choose_trace_path(save_traces)
        budget = choose_budget(len(chosen.values), runs, max_runs, max_seconds)
        subject.set_up()
        trial = Trial(
            subject, chosen, view, criteria, budget, seed, 1, public, None, save_to, choose_expectation(expect)
        )
        if isinstance(secrets, Integral) and not isinstance(target, Native):
            return _of_a_size(trial, int(secrets), within, show)
        return _of_timed_runs(trial, within, show)

    with progress("constant time") as show:
        if not isinstance(target, Native) or trace is False:
            if trace or bound is not None:
                raise LeakageError("trace= and bound= are for tracing a Native. By the clock, give within=.")
            return timed(show)
        if setup or public is not None:
            raise LeakageError(
                "a trace takes no public= or setup=. Give each public value as a fixed argument, in a check of its "
                "own; use the Native's own setup=; or pass trace=False."
            )
        if within is None and (observe is not None or save_traces):
            raise LeakageError("observe= and save_traces= are for timed runs. Give within= to time a Native as well.")
        budgets: dict[str, Any] = {"runs": None if within else runs, "max_runs": max_runs, "max_seconds": max_seconds}
        found = check_traces(
            target, secrets, seed=seed, bound=bound, confidence=confidence, expect=expect, show=show, **budgets
        )
        if within is None or found.verdict is Verdict.FAIL:
            return _of_traces(target, found, within, seed)
        return _with_traces(timed(show), found)


assert_constant_time = asserting(measure_constant_time, "assert_constant_time")


def _of_timed_runs(trial: Trial, within: float | None, show: Show) -> ConstantTimeResult:
    sample, limits = trial.attempted(partial(TimingAttempt, within=within), show)
    # A budget in seconds may end the runs too, and a single look with all of the risk would then be a second chance.
    fixed = sample.stop is Stop.ALL_RUNS and trial.budget.seconds == math.inf
    result = conclude_times(sample, trial.criteria, within, limits, fixed=fixed)
    return msgspec.structs.replace(result, traces=str(trial.save_to or ""))


def _of_a_size(trial: Trial, size: int, within: float | None, show: Show) -> ConstantTimeResult:
    """Zeros against random bytes and then, if runs are quick, a search over the first byte, which can only fail."""
    whole, started = trial.budget, time.monotonic()
    if budget := sized_secrets.budget_for_first_bytes(whole, size):
        rest = replace(whole, runs=whole.runs - budget.runs, seconds=whole.seconds - budget.seconds)
        trial = replace(trial, budget=rest, criteria=replace(trial.criteria, share=1 - sized_secrets.FIRST_BYTE_SHARE))
    result, note = _of_timed_runs(trial, within, show), sized_secrets.NOT_TRIED
    if result.gap:
        return result
    if budget and (time.monotonic() - started) / result.runs * sized_secrets.LEAST_RUNS <= budget.seconds:
        criteria = replace(trial.criteria, share=sized_secrets.FIRST_BYTE_SHARE)
        secrets = Secrets(sized_secrets.first_bytes(size))
        search = replace(trial, secrets=secrets, criteria=criteria, budget=budget, save_to=None)
        if (found := _of_timed_runs(search, None, show)).gap:
            return msgspec.structs.replace(found, bound=within)
        note = sized_secrets.TRIED
    return msgspec.structs.replace(result, notes=(note, *result.notes))


def _of_traces(native: Native, found: TraceFindings, within: float | None, seed: int) -> ConstantTimeResult:
    return ConstantTimeResult(
        verdict=found.verdict,
        reason=found.reason,
        bound=within,
        seed=seed,
        subject=native.subject(),
        runs=found.runs,
        confidence=found.confidence,
        instructions=found,
        location=found.location,
    )


def _with_traces(timed: ConstantTimeResult, found: TraceFindings) -> ConstantTimeResult:
    """The worse verdict counts. The traces have not failed."""
    if timed.verdict is Verdict.FAIL or (found.verdict is Verdict.PASS and not timed.passed):
        return msgspec.structs.replace(timed, instructions=found)
    reason = f"{found.reason} {timed.reason}"
    return msgspec.structs.replace(timed, verdict=found.verdict, reason=reason, instructions=found)


def configured_clock() -> Clock | None:
    """The `Clock` among the configured observers, which checks from flags and spec files take."""
    chosen = scope.chosen("observe")
    observers = [] if chosen is None else [resolved(one) for _, one in listed(chosen)]
    return next((one for one in observers if isinstance(one, Clock)), None)


def _choose_clock(observe: Observe) -> Time | Clock | None:
    """A configured clock is meant for other targets too, and would take any number that this one gives for its time."""
    if observe is None:
        return None
    observers = [resolved(one) for _, one in listed(scope.chosen("observe", observe))]
    if len(observers) != 1 or not isinstance(observers[0], Time | Clock):
        raise LeakageError(
            "a constant-time check observes one time and nothing else. Give observe= a Clock, or leave it out."
        )
    return observers[0]


def _classes(target: object, secrets: Any) -> Any:
    """A size in bytes stands for a fixed secret against random ones."""
    if not isinstance(secrets, Integral):
        return secrets
    if isinstance(target, Native):
        return timing_classes(target, int(secrets))
    return sized_secrets.zeros_and_random(secrets if isinstance(secrets, bool) else int(secrets))


def _of_recorded_times(
    traces: Any, clock: Time | Clock | None, layout: TableOptions, criteria: Criteria, within: float | None
) -> ConstantTimeResult:
    saved = isinstance(traces, str | os.PathLike) and is_saved(os.fspath(traces))
    found = read_runs(traces, clock if clock or saved else Clock(), None, layout, 0, criteria)
    if isinstance(found, Matrix) or not found.sample.observed.observations.timed:
        raise LeakageError(f"{traces} holds no times. Save the runs of a check that observes time.")
    return msgspec.structs.replace(
        conclude_times(found.sample, criteria, within, fixed=not saved), traces=found.saved_in
    )
