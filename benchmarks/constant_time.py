"""How soon the clock finds a leak, beside dudect's statistic on the same samples, and how often it errs.

The folder given as --data holds RTLF's two example recordings as rtlf-1.csv (it leaks) and rtlf-2.csv (it does not).
Noise is drawn from the second. The last part needs python-rsa 4.9.1.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from pytest_leakage import AnyOf, analyze_traces, measure_constant_time
from pytest_leakage.harness.analysis.stopwatch import Ticker
from pytest_leakage.harness.analysis.time_limits import TimeLimits

RISK = 0.005
EFFECTS = {
    "shift 400": (lambda rng, runs: 400, 30_000),
    "shift 100": (lambda rng, runs: 100, 30_000),
    "shift 30": (lambda rng, runs: 30, 200_000),
    "5% of runs +3000": (lambda rng, runs: 3000 * (rng.random(runs) < 0.05), 30_000),
    "1% of runs +3000": (lambda rng, runs: 3000 * (rng.random(runs) < 0.01), 300_000),
    "added spread, sd 300": (lambda rng, runs: rng.normal(0, 300, runs), 60_000),
}
"""What is added to the second class, and how many rounds are drawn."""
OTHER_EFFECTS = {
    "3% of runs +1200": (lambda rng, runs: 1200 * (rng.random(runs) < 0.03), 300_000),
    "1% of runs +10,000": (lambda rng, runs: 10_000 * (rng.random(runs) < 0.01), 300_000),
    "2% of runs -2000": (lambda rng, runs: -2000 * (rng.random(runs) < 0.02), 300_000),
    "exponential delay, mean 80": (lambda rng, runs: rng.exponential(80, runs), 100_000),
}
"""These played no part in choosing the scores."""
WARM_UP_ROUNDS = 250
DUDECT_FLOOR = 10_000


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


def power(noise, effects, trials, rng):
    print("\n| effect | ours | dudect, t > 10 | share | t > 4.5, no floor | share |\n" + "| --- " * 6 + "|")
    shares = []
    for name, (effect, rounds) in effects.items():
        found = []
        for _ in range(trials):
            secret = in_rounds(rng, rounds)
            found.append(alarms(secret, rng.choice(noise, 2 * rounds) + secret * effect(rng, 2 * rounds)))
        ours, stock, eager = np.median(found, axis=0)
        shares.append(ours / eager)
        print(f"| {name} | {ours:,.0f} | {stock:,.0f} | {ours / stock:.2f} | {eager:,.0f} | {ours / eager:.2f} |")
    print(f"Geometric mean of the last column: {np.exp(np.log(shares).mean()):.2f}", flush=True)


def drift(rng, runs):
    """A random walk, and a slow mode that comes and goes."""
    return np.cumsum(rng.normal(0, 10, runs)) + 5000 * (np.cumsum(rng.random(runs) < 0.001) % 2)


def false_alarms(noise, trials, rng):
    rounds = 30_000
    cases = {
        "steady": lambda: (in_rounds(rng, rounds), rng.choice(noise, 2 * rounds)),
        "drift": lambda: (in_rounds(rng, rounds), rng.choice(noise, 2 * rounds) + drift(rng, 2 * rounds)),
        "the recording as it ran, dealt into rounds": lambda: (in_rounds(rng, rounds), noise),
        "the same, a coin for each row": lambda: (rng.integers(0, 2, 2 * rounds, np.int16), noise),
        "the same, five classes": lambda: (in_rounds(rng, 2 * rounds // 5, 5), noise),
    }
    print(f"\n| no leak, {trials:,} trials of 60,000 runs | ours | t > 10 | t > 4.5 |\n" + "| --- " * 4 + "|")
    for name, make in cases.items():
        counts, compared = np.zeros(3, int), name in ("steady", "drift")
        for _ in range(trials):
            if compared:
                counts += np.isfinite(alarms(*make()))
            else:
                (limits := limits_on(*(runs := make()))).bet.finish(*runs)
                counts[0] += bool(limits.bet.proven_at)
        print(f"| {name} | {counts[0]} | {f'{counts[1]} | {counts[2]}' if compared else '|'} |", flush=True)


def wrong_passes(noise, trials, rng):
    """With a true shift of 100, how often the limit is ever below that, whatever the bet says."""
    print(f"\n| shift 100, {trials:,} trials of 20,000 runs | limit ever below 100 |\n| --- | --- |")
    for name, wander in {"steady": 0, "drift": 1}.items():
        wrong = 0
        for _ in range(trials):
            secret = in_rounds(rng, 10_000)
            times = rng.choice(noise, 20_000) + wander * drift(rng, 20_000) + 100 * secret
            limits, lowest = limits_on(secret[:2], times[:2]), np.inf
            while (end := limits.next_look) <= len(secret):
                start = len(limits.ticker.secret)
                limits.ticker.ticks(secret[start:end], times[start:end])
                limits.follow()
                lowest = min(lowest, limits.limit)
            wrong += lowest < 100
        print(f"| {name} | {wrong} |", flush=True)


def recordings(folder):
    print("\n| file | bound=0 | CPU seconds | proven after | within=200 |\n" + "| --- " * 5 + "|")
    for name in ("rtlf-1.csv", "rtlf-2.csv"):
        started = time.process_time()
        result = analyze_traces(folder / name, bound=0)
        seconds, proven = time.process_time() - started, f"{result.gap.proven_at:,}" if result.gap else "never"
        verdict = measure_constant_time(folder / name, within=200).verdict
        print(f"| {name} | {result.verdict} | {seconds:.1f} | {proven} | {verdict} |", flush=True)


def python_rsa(trials, seed):
    """Decrypting with a 512-bit key, where the padding is right or wrong."""
    import rsa

    public, private = rsa.newkeys(512)

    def ciphertexts(start):
        def draw(rng):
            block = start + bytes(rng.integers(1, 256, 45).tolist()) + b"\0" + rng.bytes(16)
            return pow(int.from_bytes(block), public.e, public.n).to_bytes(64)

        return AnyOf(draw)

    def decrypt(ciphertext):
        try:
            rsa.decrypt(ciphertext, private)
        except rsa.DecryptionError:
            return

    secrets = {"valid": ciphertexts(b"\0\2"), "bad padding": ciphertexts(b"\0\3")}
    results = [measure_constant_time(decrypt, secrets, max_runs=40_000, seed=seed + at) for at in range(trials)]
    print("\npython-rsa, runs to a fail:", sorted(result.runs if result.gap else np.inf for result in results))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--trials", type=int, default=101, help="for each effect; ten times as many with no leak")
    parser.add_argument("--seed", type=int, default=20_270_104)
    parser.add_argument("parts", nargs="*", default=["files", "power", "errors", "limits", "rsa"])
    given = parser.parse_args()
    noise = np.loadtxt(given.data / "rtlf-2.csv", delimiter=",", skiprows=1, usecols=1)
    rng = np.random.default_rng(given.seed)
    if "files" in given.parts:
        recordings(given.data)
    if "power" in given.parts:
        power(noise, EFFECTS, given.trials, rng)
        power(noise, OTHER_EFFECTS, given.trials, rng)
    if "errors" in given.parts:
        false_alarms(noise, 10 * given.trials - 10, rng)
    if "limits" in given.parts:
        wrong_passes(noise, 2 * given.trials - 2, rng)
    if "rsa" in given.parts:
        python_rsa(11, given.seed)


if __name__ == "__main__":
    main()
