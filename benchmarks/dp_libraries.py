"""`measure_dp` from end to end: on real libraries, its errors and its speed.

The libraries need an environment with requirements-mechanisms.txt.
"""

import argparse
import math
import tempfile
import time
import warnings
from collections import Counter

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from pytest_leakage import Batched, Neighbours, measure_dp
from pytest_leakage.protocols.mechanisms import MECHANISMS

COUNTS = [(0, 1)]


def floating_laplace():
    return Batched(lambda count, n: count + np.random.default_rng().laplace(0, 1, n)), COUNTS, {"epsilon": 1}


def diffprivlib_laplace():
    from diffprivlib.mechanisms import Laplace

    return Laplace(epsilon=1, sensitivity=1).randomise, COUNTS, {"epsilon": 1}


def diffprivlib_median():
    from diffprivlib import BudgetAccountant
    from diffprivlib.tools import median

    def mechanism(data):
        # The default accountant keeps every release, and adds them all up in each call.
        return median(data, epsilon=1, bounds=(0, 10), accountant=BudgetAccountant())

    return mechanism, Neighbours(records=st.integers(0, 10)), {"epsilon": 1}


def diffprivlib_geometric():
    from diffprivlib.mechanisms import Geometric

    return Geometric(epsilon=1).randomise, COUNTS, {"epsilon": 1.1, "tolerance": 1e-3}


def opendp_laplace():
    import opendp.prelude as dp

    dp.enable_features("contrib")
    release = dp.m.make_laplace(dp.vector_domain(dp.atom_domain(T=int)), dp.l1_distance(T=int), 1.0)
    return Batched(lambda count, n: np.array(release([count] * n))), COUNTS, {"epsilon": 1.1, "tolerance": 1e-3}


LIBRARIES = {
    "numpy's Laplace, ε = 1": floating_laplace,
    "diffprivlib's Laplace, ε = 1": diffprivlib_laplace,
    "diffprivlib's median, ε = 1, by a search": diffprivlib_median,
    "diffprivlib's Geometric, ε = 1, held to 1.1": diffprivlib_geometric,
    "opendp's integer Laplace, ε = 1, held to 1.1": opendp_laplace,
}
TIMED = ("IntegerLaplace", "Laplace", "ReportNoisyMax1", "NoisyHist1", "SVT1", "RAPPOR", "PrefixSum")


def timed(mechanism, neighbours, **options):
    started = time.process_time()
    return measure_dp(mechanism, neighbours, **options), time.process_time() - started


def libraries(trials):
    print(
        "\n| mechanism | verdicts | median runs | most runs | median CPU s | commonest witness |\n" + "| --- " * 6 + "|"
    )
    for name, make in LIBRARIES.items():
        mechanism, neighbours, options = make()
        results, seconds = zip(*(timed(mechanism, neighbours, **options) for _ in range(trials)), strict=True)
        verdicts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(r.verdict for r in results).items())
        witnesses = Counter(f"{w.event}: `{w.inputs[0]}` against `{w.inputs[1]}`" for r in results if (w := r.witness))
        witness = "".join(f"{words} ({count})" for words, count in witnesses.most_common(1))
        runs = [result.runs for result in results]
        figures = f"{np.median(runs):,.0f} | {max(runs):,} | {np.median(seconds):.1f}"
        print(f"| {name} | {verdicts} | {figures} | {witness} |", flush=True)


def errors(trials):
    """Each check has 20,000 runs. A bit that is flipped with chance f has δ(ε) = 1 - f - f·e^ε."""
    print("\n| truth | checks | pass | fail | a guard's alarm |\n" + "| --- " * 5 + "|")
    tolerance, odds = 0.03, 1 + math.e
    flips = {"exactly tight": 1 / odds, "just beyond the tolerance": (1 - 1.01 * tolerance) / odds}
    for name, flip in flips.items():
        mechanism = Batched(lambda bit, n, flip=flip: bit % 2 ^ (np.random.default_rng().random(n) < flip))
        options = {"epsilon": 1, "tolerance": tolerance, "max_runs": 20_000}
        results = [measure_dp(mechanism, [(0, 1), (1, 2)], **options) for _ in range(20 * trials)]
        verdicts = Counter(result.verdict for result in results)
        alarms = sum(any(guard.alarm for guard in result.guards) for result in results)
        print(f"| {name} | {len(results)} | {verdicts['pass']} | {verdicts['fail']} | {alarms} |", flush=True)


def speed(trials):
    print("\n| mechanism | pairs | CPU s for a million runs | of which the mechanism's own |\n" + "| --- " * 4 + "|")
    for name in TIMED:
        mechanism = MECHANISMS[name](epsilon=0.1)
        options = {"epsilon": 0.11, "runs": 10**6, "forks": False}
        seconds = [timed(Batched(mechanism), mechanism.pairs, **options)[1] for _ in range(math.ceil(trials / 4))]
        started = time.process_time()
        for _ in range(40):
            mechanism(mechanism.pairs[0][0], 25_000)
        own = time.process_time() - started
        print(f"| {name} | {len(mechanism.pairs)} | {np.median(seconds):.2f} | {own:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["libraries", "errors", "speed"], help="any of those three")
    parser.add_argument("--trials", type=int, default=11)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    settings.register_profile("fresh", database=None)
    settings.load_profile("fresh")  # Each search starts from nothing.
    with tempfile.TemporaryDirectory() as tempfile.tempdir:  # Checks watch it, and others write to the shared one.
        for table in arguments.tables:
            {"libraries": libraries, "errors": errors, "speed": speed}[table](arguments.trials)
