"""The shuffle guard: does an output depend on anything but its own secret?

If runs are independent given the secret, shuffling the outputs of each secret among its runs changes nothing. So a
statistic of the true order beats all of N shuffles with probability at most 1 / (N + 1). Shuffling stops once each
statistic has been matched.

The statistics measure how the output depends on the previous secret, on those 2, 3, 4 and 8 runs back, on the previous
run, on the quarter of the test and on being among the first 256 runs, and whether a secret repeats its last output too
often or too seldom. If those find nothing, the one in `echoes` is tried.
"""

from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.echoes import loudest_echo

ALARM_SHUFFLES = 7999
"""With the eight statistics, an honest program raises the alarm in at most 8 of 8,000 checks."""
SUSPICION_SHUFFLES = 79
OPENING_RUNS = 256
"""The first runs, which a persistent process answers in lock step."""
LAGS = (2, 3, 4, 8)
SAMPLE_RUNS = 32_768
SAMPLE_STRETCHES = 16


class Dependence(Enum):
    PREVIOUS_SECRET = auto()
    EARLIER_SECRET = auto()
    PREVIOUS_RUN = auto()
    REPEATS_TOO_OFTEN = auto()
    REPEATS_TOO_SELDOM = auto()
    DRIFT = auto()
    OPENING = auto()
    DISTANT_RUN = auto()


Statistics = dict[Dependence, Callable[[Ints], float]]


def dependences(secret: Ints, output: Ints, shuffles: int) -> list[Dependence]:
    """The statistics that beat every one of so many shuffles. An honest program is cleared in about 30."""
    secret, output = _sample(secret).astype(np.int64), np.unique(_sample(output), return_inverse=True)[1]
    found = _unmatched(_statistics(secret, int(output.max()) + 1), secret, output, shuffles)
    # This one costs as much as the others together, and says less of the cause.
    return found or _unmatched({Dependence.DISTANT_RUN: loudest_echo(secret, output)}, secret, output, shuffles)


def _unmatched(statistics: Statistics, secret: Ints, output: Ints, shuffles: int) -> list[Dependence]:
    unmatched = {name: statistic(output) - 1e-7 for name, statistic in statistics.items()}
    by_secret = np.argsort(secret, kind="stable")
    # Sorting on (secret, random bits, output) shuffles every secret's outputs at once.
    blocks = secret[by_secret] << 48 | output[by_secret]
    # A fixed stream, so that a longer test of the same runs begins with the shuffles of a shorter one.
    rng = np.random.default_rng(len(secret))
    shuffled = np.empty_like(output)
    for _ in range(shuffles):
        keys = blocks | rng.integers(0, 2**32, len(secret)) << 16
        keys.sort()
        shuffled[by_secret] = keys & 0xFFFF
        unmatched = {name: value for name, value in unmatched.items() if statistics[name](shuffled) < value}
        if not unmatched:
            break
    return list(unmatched)


def _sample(values: Ints) -> Ints:
    """Of a long test, unbroken stretches spread evenly from its first run to its last."""
    if len(values) <= SAMPLE_RUNS:
        return values
    length = SAMPLE_RUNS // SAMPLE_STRETCHES
    starts = np.linspace(0, len(values) - length, SAMPLE_STRETCHES).astype(int)
    return np.concatenate([values[start : start + length] for start in starts])


def _statistics(secret: Ints, outputs: int) -> Statistics:
    runs = len(secret)
    secrets = int(secret.max()) + 1
    sizes = np.arange(runs + 1)
    n_log_n = sizes * np.log(np.maximum(sizes, 1))

    def concentration(keys: Ints) -> float:
        """Σ n ln n over the cells of a table: the part of a G statistic that a shuffle changes."""
        dense = keys.max() < 8 * runs
        return float(n_log_n[np.bincount(keys) if dense else np.unique(keys, return_counts=True)[1]].sum())

    def given(*contexts: Ints) -> Callable[[Ints], float]:
        cells = [np.unique(context * secrets + secret, return_inverse=True)[1] * outputs for context in contexts]
        return lambda output: sum(concentration(cell + output) for cell in cells)

    def given_previous_run(output: Ints) -> float:
        run = secret * outputs + output
        context = run[:-1] * secrets + secret[1:]
        return concentration(context * outputs + output[1:]) - concentration(context)

    by_secret = np.argsort(secret, kind="stable")
    same = secret[by_secret[1:]] == secret[by_secret[:-1]]
    earlier, later = by_secret[:-1][same], by_secret[1:][same]

    def repeats(output: Ints) -> float:
        return float(np.count_nonzero(output[earlier] == output[later]))

    return {
        Dependence.PREVIOUS_SECRET: given(np.roll(secret, 1)),
        Dependence.EARLIER_SECRET: given(*(np.roll(secret, lag) for lag in LAGS)),
        Dependence.PREVIOUS_RUN: given_previous_run,
        Dependence.REPEATS_TOO_OFTEN: repeats,
        Dependence.REPEATS_TOO_SELDOM: lambda output: -repeats(output),
        Dependence.DRIFT: given(sizes[:-1] * 4 // runs),
        Dependence.OPENING: given((sizes[:-1] < OPENING_RUNS).astype(np.int64)),
    }
