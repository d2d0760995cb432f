"""Analysing runs that were taken earlier: all of them, with no stopping."""

import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.conclusion import Circumstances, conclude, conclude_runs
from pytest_leakage.harness.analysis.criteria import Criteria, check_secret_count
from pytest_leakage.harness.analysis.guards import shuffle_guard
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.log import Log
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.observers.view import Observe, View
from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.traces.reader import TraceReader
from pytest_leakage.reports.results.leakage import LeakageResult

SMALL_RUNS = 20_000
GROWTH_WHILE_SMALL = 1.2
GROWTH = 2.0
MAX_BATCH_RUNS = 2_500_000


def analyze_saved(
    path: str | os.PathLike[str], criteria: Callable[[list[str]], Criteria], observe: Observe, seed: int
) -> LeakageResult:
    with Path(path).open("rb") as file:
        reader = TraceReader(file)
        header = reader.header
        known = Circumstances(header.subject, header.secrets, parts=header.parts, redactor=reader.redactor, seed=seed)
        known.assumptions += header.assumptions
        if observe is None and header.observe is None:
            raise LeakageError(
                f"the check that saved {path} had an observer of its own, which the file cannot hold. Give it again "
                "with observe= or --leakage-observe; any other observer may miss what that one saw."
            )
        view = View(header.observe or None if observe is None else observe, program=header.subject.kind != "callable")
        if view.time and not header.timed:
            raise LeakageError(
                f"{path} holds no times, as its check did not observe time. Save the runs again with it."
            )
        log, secrets, outputs = None, [], []
        with known.redactor.in_errors():
            for stretch in reader.stretches():
                if log is None:
                    log = Log(view, len(header.secrets), header.ok_exits, public=stretch.public is not None)
                secrets.append(stretch.secret)
                outputs.append(log.add(stretch.outcomes, stretch.public, stretch.nanoseconds))
    if reader.end and reader.end.error:
        raise LeakageError(f"the check that saved {path} ended in an error: {reader.end.error}")
    if log is None:
        raise LeakageError(f"{path} was cut short before its first complete round. Save the runs again.")
    secret, output = np.concatenate(secrets), np.concatenate(outputs)
    if reader.end:
        known.guards += reader.end.guards
    else:
        rounds = len(secret) // len(header.secrets)
        known.notes.append(f"The file was cut short; its {rounds:,} complete rounds were used.")
        steady = view.program and log.is_deterministic(len(header.secrets), secret, output)
        if steady or header.subject.kind == "persistent":
            known.obstacle = (
                "The file ends before the checks for stray lines and for a seed that is fixed or from the clock, "
                "which this program must clear to pass. Save the runs again."
            )
    limits = Limits(len(header.secrets), log.observations, criteria(header.secrets))
    for batch in _batches(len(secret), limits.secrets):
        limits.add(secret[batch], output[batch])
    limits.finish()
    with known.redactor.in_errors():
        return conclude_runs(limits, log, known)


def analyze_rows(
    secret: Ints, output: Ints, observations: Observations, criteria: Criteria, known: Circumstances
) -> LeakageResult:
    """For rows in any order and with any number for each secret."""
    check_secret_count(len(known.labels))
    secret = secret.astype(np.int16)
    per_secret = np.bincount(secret)
    limits = Limits(len(per_secret), observations, criteria)
    for rows in _dealt(secret, per_secret, np.random.default_rng(known.seed)):
        limits.add(secret[rows], output[rows])
    limits.finish()
    changes = 1 + np.count_nonzero((secret[1:] != secret[:-1]) | (output[1:] != output[:-1]))
    if changes == len(limits.counts.keys) and changes < len(secret):
        known.notes.append("Equal rows stand together, as in a sorted file, so their independence could not be tested.")
    else:
        known.guards.append(shuffle_guard(secret, output))
    if per_secret.min() < per_secret.max() / 2:
        known.notes.append(
            f"Secrets have {per_secret.min():,} to {per_secret.max():,} rows each. All are used, but the upper limit "
            f"is only as tight as the fewest allow (secret {known.labels[int(per_secret.argmin())]})."
        )
    known.assumptions.append("No row was left out, and how many each secret has did not depend on its outputs.")
    return conclude(limits, known, secret, output)


def _batches(runs: int, secrets: int) -> Iterator[slice]:
    """Of whole rounds, and growing, so that decoders learn early and the work stays in step with the input."""
    start = 0
    while start < runs:
        more = min(start * ((GROWTH_WHILE_SMALL if start < SMALL_RUNS else GROWTH) - 1), MAX_BATCH_RUNS)
        end = start + max(math.ceil(more / secrets), 1 if start else 2) * secrets
        yield slice(start, end)
        start = end


def _dealt(secret: Ints, per_secret: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    """Row numbers in batches that each take the same share of every secret's rows, at random."""
    piles = np.split(np.argsort(secret, kind="stable").astype(np.int32), np.cumsum(per_secret)[:-1])
    for pile in piles:
        rng.shuffle(pile)
    for batch in _batches(len(secret), len(piles)):
        starts, ends = (-(-per_secret * at // len(secret)) for at in (batch.start, batch.stop))
        rows = np.concatenate([pile[start:end] for pile, start, end in zip(piles, starts, ends, strict=True)])
        if len(rows):
            yield rows
