"""Median runs to a verdict at 0.1 bit and 99%, through `measure_leakage` with its defaults."""

import channels
import numpy as np
from tables import median_runs, table, verdicts

from pytest_leakage import measure_leakage

SHOWN = (
    "2 secrets, one output",
    "2 secrets, fair coin",
    "8 secrets, uniform byte",
    "2 secrets, flipped with probability 0.4",
    "2 secrets, flipped with probability 0.25",
)


@table("program", "true bits", "verdict", "runs")
def to_a_verdict(_):
    for name in SHOWN:
        matrix = np.asarray(channels.EXAMPLES[name]())
        results = [
            measure_leakage(channels.as_target(matrix, seed), range(len(matrix)), bound=0.1, seed=seed)
            for seed in range(51)
        ]
        yield name, f"{abs(channels.leakage_of(matrix)):.2f}", verdicts(results), median_runs(results)
