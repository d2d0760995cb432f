"""The guards that need only the runs themselves, in the order in which they were taken.

The shuffle guard asks whether an output depends on anything but its own secret; `stats.shuffle` has its statistics. It
does not apply to rows that have been sorted.

The first-run guard is for a sign-up or a cache, which leaks only the first time that it meets a secret. It raises the
alarm if a secret's first output is the only one of its outputs that never came again. Among so many secrets that chance
alone would give more than one such run, only a clear excess counts.
"""

import math
from collections.abc import Set
from graphlib import CycleError, TopologicalSorter

import numpy as np

from pytest_leakage.harness.analysis.observations import Numbering
from pytest_leakage.harness.analysis.sample import Sample, Series
from pytest_leakage.harness.guards.base import FIRST_RUN, ONE_OUTPUT_EACH, SHUFFLE, does_not_apply
from pytest_leakage.harness.guards.steps import steps_guards
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.stats.shuffle import ALARM_SHUFFLES, SUSPICION_SHUFFLES, Dependence, dependences
from pytest_leakage.reports.results.leakage import Guard

LEAST_ROUNDS = 8
LOOK_AHEAD_SHUFFLES = 799
HINT_SHUFFLES = 1599
MANY_RUNS = 10_000
COMMON = 1.0
"""Where chance alone would give more odd first runs than this, as among very many secrets, only an excess counts."""
STATE = "the program keeps state, such as a counter or a cache"
LATE = "its replies or stderr come a request late (see settle=)"
CLOCK = "its coins are seeded by the clock"
FINDINGS: dict[Dependence, tuple[str, ...]] = {
    Dependence.PREVIOUS_SECRET: ("an output depends on the previous secret", STATE, LATE),
    Dependence.EARLIER_SECRET: ("an output depends on an earlier secret", STATE, LATE),
    Dependence.REPEATS_TOO_OFTEN: ("outputs repeat in streaks", STATE, CLOCK),
    Dependence.DRIFT: ("outputs drift during the test", STATE, CLOCK),
    Dependence.PREVIOUS_RUN: ("an output depends on the previous run", STATE),
    Dependence.REPEATS_TOO_SELDOM: ("outputs take turns", STATE),
    Dependence.OPENING: (
        "the first runs differ from the rest",
        "the program warms up, or reorders requests that arrive together (see pipeline=)",
    ),
    Dependence.DISTANT_RUN: (
        "an output depends on a run some way back",
        "the program answers from a queue or a buffer, or its coins come round again in a short cycle",
    ),
}
"""For each kind of dependence, its symptom and then its likely causes."""


def all_guards(sample: Sample, *, may_pass: bool = True, bound_nats: float = 0) -> tuple[Guard, ...]:
    """The findings of these guards, and of those that had runs of their own.

    An alarm on many runs takes seconds to confirm. Unless the check `may_pass`, it is a mere hint, and gets less care.
    """
    _, secret, output, _ = sample.untimed
    warm = slice(len(secret) - len(sample.observed.secret), None)
    probes = list(sample.probes)
    if ONE_OUTPUT_EACH in probes and not sample.untimed.is_deterministic(len(sample.origin.labels)):
        probes.remove(ONE_OUTPUT_EACH)  # Saved runs are seen by another observer, who sees coins that were not tested.
    shuffles = ALARM_SHUFFLES if may_pass or len(secret) < MANY_RUNS else HINT_SHUFFLES
    probes += steps_guards(sample, bound_nats) if may_pass else []
    return shuffle_guard(secret[warm], output[warm], shuffles), first_run_guard(sample), *probes


def shuffle_guard(secret: Ints, output: Ints, shuffles: int = ALARM_SHUFFLES) -> Guard:
    """Whether an output depends on anything but its own secret."""
    if _is_sorted(secret, output):
        return does_not_apply(SHUFFLE, "equal rows stand together, as in a sorted file, so their order says nothing")
    found = dependences(secret, output, shuffles)
    if not found:
        return Guard(SHUFFLE, False, "no output was seen to depend on earlier runs or to drift")
    findings = [words for kind, words in FINDINGS.items() if kind in found]
    symptoms = [words[0] for words in findings]
    likely = "; or ".join(list(dict.fromkeys(cause for words in findings for cause in words[1:]))[:3])
    return Guard(SHUFFLE, True, f"runs are not independent ({', '.join(symptoms[:3])}): {likely}")


def _is_sorted(secret: Ints, output: Ints) -> bool:
    """Whether equal rows stand together, with every secret's outputs in one and the same order."""
    starts = np.flatnonzero(np.append(True, (secret[1:] != secret[:-1]) | (output[1:] != output[:-1])))
    if len(starts) == len(secret) or len(starts) != len(Counts.of(int(secret.max()) + 1, secret, output).keys):
        return False
    starts = starts[np.argsort(secret[starts], kind="stable")]
    same = secret[starts[1:]] == secret[starts[:-1]]
    order: TopologicalSorter[int] = TopologicalSorter()
    for earlier, later in zip(output[starts[:-1][same]].tolist(), output[starts[1:][same]].tolist(), strict=True):
        order.add(later, earlier)
    try:
        order.prepare()
    except CycleError:
        return False
    return True


def looks_suspicious(secret: Ints, output: Ints) -> bool:
    """The guard is weakest on few runs, so a near miss calls for more before a pass."""
    return bool(dependences(secret, output, SUSPICION_SHUFFLES))


def changes_with(runs: Series, secret: Ints, output: Ints) -> bool:
    """Whether the runs would clearly not be alike, were these added."""
    return bool(dependences(np.append(runs.secret, secret), np.append(runs.output, output), LOOK_AHEAD_SHUFFLES))


def odd_first_runs(secrets: int, runs: Series, excused: Set[int]) -> list[int]:
    """The secrets whose first output is the only one of theirs that never came again.

    That is how a sign-up or a cache leaks, and one odd run is too few for the shuffle guard. By chance it
    happens to a secret with n runs at most once in n.
    """
    observations, secret, output, _ = runs
    counts = Counts.of(secrets, secret, output)
    if not (counts.count == 1).any():
        return []
    first = output[np.unique(secret, return_index=True)[1]]
    if len(first) < secrets or len(set(first.tolist())) == 1:
        return []
    alone = counts.count == 1
    if observations.public:
        # An output that is alone because its public input was seldom drawn is not odd, and must hide none that is.
        numbers = Numbering()
        public = np.array([numbers[observations.values[code][-1:]] for code in counts.output.tolist()])
        request = np.unique(public * secrets + counts.secret, return_inverse=True)[1]
        alone &= np.bincount(request, counts.count)[request] > 2
    lone = counts.by_secret(alone.astype(np.float64))
    odd = alone & (counts.output == first[counts.secret]) & (lone[counts.secret] == 1)
    odd &= counts.per_secret[counts.secret] >= LEAST_ROUNDS
    by_chance = float((1 / counts.per_secret[lone == 1]).sum())
    if by_chance > COMMON and odd.sum() <= by_chance + 4 * math.sqrt(by_chance):
        return []
    return [int(s) for s, o in zip(counts.secret[odd], counts.output[odd], strict=True) if o not in excused]


def first_run_guard(sample: Sample) -> Guard:
    """Whether a secret's first run was unlike all its others."""
    labels = sample.origin.labels
    for odd in odd_first_runs(len(labels), sample.untimed, sample.excused):
        detail = (
            f"the first run of secret {labels[odd]} gave an output that never came again: the program remembers what "
            "it has seen, so reset its state between runs (see fresh_dir=) or draw new secrets with AnyOf"
        )
        return Guard(FIRST_RUN, True, detail)
    return Guard(FIRST_RUN, False, "no secret's first output stood out from its others")
