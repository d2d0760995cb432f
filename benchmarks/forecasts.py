"""Forecasts against the truth: the runs that would settle a check, and the runs that identify a secret."""

import argparse
import itertools

import channels
import numpy as np

from pytest_leakage.harness.analysis import outlook
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits, best_estimate
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.metrics import METRICS
from pytest_leakage.harness.values import freeze

GROWTH = 1.08
TAKEN = (0.1, 0.4)
"""The shares of the runs that a check usually needs, after which it is asked for a forecast."""
REPEATED = {
    "flipped with probability 0.45": (channels.flip(0.45), 100),
    "flipped with probability 0.4": (channels.flip(0.4), 10),
    "a byte more under 0 to 99 of padding": (channels.padded(1), 100),
    "rare reveal of 4": (channels.rare_reveal(0.005, 4), 30),
}
"""Each is within the bound for one run, and above it for so many."""


class Check:
    """The limits of a check at 0.1 bit on a known channel, batch by batch."""

    def __init__(self, matrix, seed, disguise=None, metric="capacity", repeats=1):
        self.matrix, self.rng, self.disguise = np.asarray(matrix), np.random.default_rng(seed), disguise
        self.values = [] if disguise else [(None,)] * self.matrix.shape[1]
        criteria = Criteria(0.1, METRICS[metric], 0.99, repeats=repeats)
        self.limits = Limits(len(matrix), Observations(("output",), self.values), criteria)

    @property
    def settled(self):
        return not self.limits.total_lower <= self.limits.criteria.fails_above < self.limits.total_upper

    def run(self, until=np.inf):
        """To a verdict, or to so many runs."""
        limits, secrets = self.limits, len(self.matrix)
        while not self.settled and limits.counts.runs < until:
            secret = np.tile(np.arange(secrets), max(2, round(limits.rounds * (GROWTH - 1))))
            output = channels.draw(self.matrix, secret, self.rng)
            if self.disguise:
                self.values += [(freeze(self.disguise(bit, self.rng)),) for bit in output.tolist()]
                output = np.arange(len(self.values) - len(secret), len(self.values))
            limits.add(secret, output)
        return self

    def estimate(self):
        limits = self.limits
        return min(max(best_estimate(limits, *limits.runs())[0], limits.lower), max(limits.upper, limits.lower))

    def forecast(self):
        return outlook.forecast(self.limits, self.estimate())

    def runs_to_identify(self):
        return outlook.runs_to_identify(self.limits, self.estimate())


def true_runs_to_identify(matrix, trials=4000):
    """By simulating the best guess between each two of the first three and the last secret, which is enough here."""
    rng, logs = np.random.default_rng(0), np.log(np.maximum(matrix, 1e-300))

    def errs(true, other, runs):
        score = rng.multinomial(runs, matrix[true], trials) @ (logs[true] - logs[other])
        return np.mean(np.where(np.abs(score) < 1e-9, 0.5, score < 0))

    pairs = list(itertools.combinations(sorted({*range(len(matrix))[:3], len(matrix) - 1}), 2))
    runs = 1
    while min(errs(a, b, runs) + errs(b, a, runs) for a, b in pairs) / 2 > 0.01:
        runs = max(runs + 1, round(runs * 1.07))
    return runs


def cases():
    yield from ((name, np.asarray(make()), {}) for name, (make, _) in channels.REFERENCE.items())
    for name, family in channels.FAMILIES.items():
        yield from ((f"{name}, {bits} bits", channels.with_leakage(family, bits), {}) for bits in (0.03, 0.25))
    for name, disguise in channels.DISGUISES.items():
        yield (
            f"{name}, 0.25 bits",
            channels.with_leakage(channels.FAMILIES["flipped bit"], 0.25),
            {"disguise": disguise},
        )
    yield from ((f"{name}, repeats={n}", matrix, {"repeats": n}) for name, (matrix, n) in REPEATED.items())


def row(name, matrix, options, trials, firm):
    """It adds to `firm` whether each firm forecast had the right side, and was within a factor of 2."""
    finished = [Check(matrix, seed, **options).run() for seed in range(trials)]
    needed = np.median([check.limits.counts.runs for check in finished])
    leaks = "repeats" in options or channels.leakage_of(matrix) > 0.1
    cells = [name, f"{needed:,.0f}"]
    for share in TAKEN:
        early = [Check(matrix, seed, **options).run(share * needed) for seed in range(trials)]
        said = [(check.forecast(), needed - check.limits.counts.runs) for check in early if not check.settled]
        said = [(forecast, left) for forecast, left in said if forecast.fails or "disguise" not in options]
        if not said:
            cells.append("no forecast")  # With no leak found, output that never repeats is reported as such.
            continue
        ratios = np.array([(forecast.runs or np.inf) / left for forecast, left in said])
        near, right = np.mean((ratios >= 0.5) & (ratios <= 2)), np.mean([f.fails == leaks for f, _ in said])
        cells.append(f"{np.median(ratios):.2f} / {near:.0%} / {right:.0%}")
        firm += [(f.fails == leaks, 0.5 <= (f.runs or np.inf) / left <= 2) for f, left in said if f.firm]
    if leaks and "repeats" not in options:
        said = [check.runs_to_identify() for check in finished]
        cells.append(f"{true_runs_to_identify(matrix)}; {np.median(said):.0f} ({min(said)} to {max(said)})")
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=21)
    parser.add_argument("--only", default="", help="the channels whose name holds this text")
    options = parser.parse_args()
    print("Each forecast cell: median of forecast over truth / within a factor of 2 / the right side.\n")
    print("| channel | median runs | after 10% | after 40% | runs to identify: true; said |\n" + "| --- " * 5 + "|")
    firm = []
    for name, matrix, how in cases():
        if options.only in name:
            print(row(name, matrix, how, options.trials, firm), flush=True)
    if firm:
        right, near = np.mean(firm, axis=0)
        print(
            f"\nOf {len(firm)} firm forecasts, {right:.0%} had the right side and {near:.0%} were within a factor of 2."
        )
    name = "10,000 secrets, fair coin"
    if options.only in name:
        check = Check(np.full((10_000, 2), 0.5), 0)
        said = [(check.run(runs).limits.counts.runs, check.forecast()) for runs in (20_000, 100_000, 1_000_000)]
        print(f"\n{name}: passes at {check.run().limits.counts.runs:,} runs.")
        for runs, forecast in said:
            print(f"After {runs:,}: {forecast.runs:,} more, as a {'fail' if forecast.fails else 'pass'}.")


if __name__ == "__main__":
    main()
