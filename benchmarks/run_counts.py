"""Median runs to a verdict at 0.1 bit and 99%, through `measure_leakage` with its defaults."""

import argparse
from collections import Counter

import channels
import numpy as np

from pytest_leakage import measure_leakage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=301)
    trials = parser.parse_args().trials
    print("| channel | bits | verdicts | median runs | reference | ratio |\n" + "| --- " * 6 + "|")
    for name, (make, reference) in channels.REFERENCE.items():
        matrix = np.asarray(make())
        results = [
            measure_leakage(channels.as_target(matrix, seed), range(len(matrix)), bound=0.1, seed=seed)
            for seed in range(trials if reference < 10_000 else trials // 5 + 1)
        ]
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(r.verdict for r in results).items())
        median = np.median([result.runs for result in results])
        bits = channels.leakage_of(matrix)
        print(
            f"| {name} | {bits:.4f} | {verdicts} | {median:,.0f} | {reference:,} | {median / reference:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
