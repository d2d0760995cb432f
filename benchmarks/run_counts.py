"""Median runs to a verdict at 0.1 bit and 99%, through `measure_leakage` with its defaults."""

import argparse
from collections import Counter

import channels
import numpy as np

from pytest_leakage import measure_leakage

ONE_OUTPUT = [
    (10_000, 0, "capacity"),
    (2, 0, "min-entropy"),
    (2, 4, "capacity"),
    (16, 4, "capacity"),
    (16, 16, "capacity"),
    (2, 4, "min-entropy"),
]
"""Secrets, public inputs and metric, for a program that gives one output for each public input."""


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
    print(
        "\n| one output for each input: secrets | public inputs | metric | median runs to a pass |\n"
        + "| --- " * 4
        + "|"
    )
    for secrets, inputs, metric in ONE_OUTPUT:
        print(
            f"| {secrets:,} | {inputs} | {metric} | {one_output_runs(secrets, inputs, metric, trials):,.0f} |",
            flush=True,
        )


def one_output_runs(secrets, inputs, metric, trials):
    options = {"public": range(inputs)} if inputs else {}
    results = [
        measure_leakage(lambda _, public=0: public, range(secrets), bound=0.1, metric=metric, seed=seed, **options)
        for seed in range(trials // 5 + 1 if inputs else 1)
    ]
    assert all(result.passed for result in results)
    return np.median([result.runs for result in results])


if __name__ == "__main__":
    main()
