"""How soon the clock finds a leak, beside dudect's statistic on the same samples, and how often it errs.

The noise is that of RTLF's example recording that does not leak, whose interquartile range is about 820 units.
"""

import numpy as np
from scipy.stats import gmean
from tables import detail, table

from pytest_leakage.harness.analysis.stopwatch import Ticker
from pytest_leakage.harness.analysis.time_limits import TimeLimits

RISK = 0.005
SEED = 20_270_104
EFFECTS = {
    "every run +400": (lambda rng, runs: 400, 30_000),
    "every run +100": (lambda rng, runs: 100, 30_000),
    "every run +30": (lambda rng, runs: 30, 200_000),
    "5% of runs +3,000": (lambda rng, runs: 3000 * (rng.random(runs) < 0.05), 30_000),
    "1% of runs +3,000": (lambda rng, runs: 3000 * (rng.random(runs) < 0.01), 300_000),
    "added spread of 300": (lambda rng, runs: rng.normal(0, 300, runs), 60_000),
}
"""What is added to the second class, and how many rounds are drawn."""
OTHER_EFFECTS = {
    "3% of runs +1,200": (lambda rng, runs: 1200 * (rng.random(runs) < 0.03), 300_000),
    "1% of runs +10,000": (lambda rng, runs: 10_000 * (rng.random(runs) < 0.01), 300_000),
    "2% of runs −2,000": (lambda rng, runs: -2000 * (rng.random(runs) < 0.02), 300_000),
    "exponential delay, mean 80": (lambda rng, runs: rng.exponential(80, runs), 100_000),
}
"""These played no part in choosing the scores."""
SHOWN = ("every run +400", "every run +30", "added spread of 300")
WARM_UP_ROUNDS = 250
DUDECT_FLOOR = 10_000


def recorded_noise(data):
    return np.loadtxt(data / "traces" / "rtlf-2.csv", delimiter=",", skiprows=1, usecols=1)


def dudect(first, second, threshold, floor):
    """The runs after which the largest of dudect's 102 Welch tests first exceeds the threshold.

    As in dudect, 100 tests are on times cropped at percentiles of a discarded first batch, one is on all times, and
    one is on squared deviations; a test counts once it has `floor` measurements. It is looked at every 4% more runs.
    """
    opening = np.concatenate([first[:WARM_UP_ROUNDS], second[:WARM_UP_ROUNDS]])
    crops = np.append(np.quantile(opening, 1 - 0.5 ** (np.arange(1, 101) / 10), method="lower"), np.inf)
    moments, done = np.zeros((3, 2, 102)), WARM_UP_ROUNDS
    while done < len(first):
        end = min(done + max(done // 25, 50), len(first))
        for side, times in enumerate((first[done:end], second[done:end])):
            kept_from, centred = np.searchsorted(crops, times, "right"), times - np.median(opening)
            for power in range(3):
                moments[power, side, :101] += np.bincount(kept_from, centred**power, 101).cumsum()
            if moments[0, 0, 100] > DUDECT_FLOOR:
                squares = (centred - moments[1, side, 100] / moments[0, side, 100]) ** 2
                moments[:, side, 101] += [(squares**power).sum() for power in range(3)]
        done, (counts, sums, squares) = end, moments
        with np.errstate(all="ignore"):
            means = sums / counts
            errors = (squares - sums * means) / (counts - 1) / counts
            t = np.abs(means[0] - means[1]) / np.sqrt(errors.sum(axis=0))
        ready = counts[0] > max(floor, 1)
        ready[100] = counts[:, 100].sum() >= floor
        if (t[ready] > threshold).any():
            return 2 * done
    return np.inf


def in_rounds(rng, rounds, secrets=2):
    return rng.random((rounds, secrets)).argsort(axis=1).ravel().astype(np.int16)


def limits_on(secret, times):
    """What a live check would have kept of these runs."""
    ticker = Ticker(None, "units")
    ticker.ticks(secret, times)
    return TimeLimits(int(secret.max()) + 1, ticker, RISK)


def alarms(secret, times):
    """The runs at the first alarm: ours, stock dudect's, and that of t > 4.5 with no floor."""
    limits = limits_on(secret, times)
    limits.finish(fixed=True)
    first, second = times[secret == 0], times[secret == 1]
    return limits.bet.proven_at or np.inf, dudect(first, second, 10, DUDECT_FLOOR), dudect(first, second, 4.5, 0)


def drift(rng, runs):
    """A random walk, and a slow mode that comes and goes."""
    return np.cumsum(rng.normal(0, 10, runs)) + 5000 * (np.cumsum(rng.random(runs) < 0.001) % 2)


def resampled(noise, rng, runs, drifting):
    return rng.choice(noise, runs) + (drift(rng, runs) if drifting else 0)


def median_alarms(noise, effect, rounds, rng, trials=101):
    found = []
    for _ in range(trials):
        secret = in_rounds(rng, rounds)
        found.append(alarms(secret, rng.choice(noise, 2 * rounds) + secret * effect(rng, 2 * rounds)))
    return np.median(found, axis=0)


@table("leak", "ours", "dudect", "eager dudect")
def against_dudect(inputs):
    noise, rng = recorded_noise(inputs.data), np.random.default_rng(SEED)
    for label, effects in {"six tuned leaks": EFFECTS, "four untuned leaks": OTHER_EFFECTS}.items():
        medians = {name: median_alarms(noise, *effect, rng) for name, effect in effects.items()}
        for name, runs in medians.items():
            detail(name, runs=runs)
            if name in SHOWN:
                yield name, *(f"{count:,.0f}" for count in runs)
        yield f"{label}, geometric mean", *(f"{count:,.0f}" for count in gmean(list(medians.values())))
    found = [alarms(in_rounds(rng, 30_000), resampled(noise, rng, 60_000, trial % 2)) for trial in range(1000)]
    yield "none: false alarms in 1,000 trials", *np.isfinite(found).sum(axis=0).tolist()


def wrong_fails(noise, trials):
    """Whether a leak is claimed in the recording as it ran, once its rows are dealt out to secrets at random."""
    rng, runs = np.random.default_rng(SEED), len(noise)
    for _ in range(trials):
        for secret in in_rounds(rng, runs // 2), in_rounds(rng, runs // 5, 5), rng.integers(0, 2, runs, np.int16):
            limits = limits_on(secret, noise)
            limits.bet.finish(secret, noise)
            yield bool(limits.bet.proven_at)


def wrong_passes(noise, trials):
    """With a true shift of 100, whether the upper limit is ever below that, whatever the test for a leak says."""
    rng = np.random.default_rng(SEED)
    for drifting in [False, True] * trials:
        secret = in_rounds(rng, 10_000)
        times = resampled(noise, rng, 20_000, drifting) + 100 * secret
        limits, lowest = limits_on(secret[:2], times[:2]), np.inf
        while (end := limits.next_look) <= len(secret):
            start = len(limits.ticker.secret)
            limits.ticker.ticks(secret[start:end], times[start:end])
            limits.follow()
            lowest = min(lowest, limits.limit)
        yield lowest < 100
