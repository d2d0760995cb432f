"""Whole checks of real libraries of differential privacy."""

import warnings

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from tables import detail, median_runs, table, verdicts

from pytest_leakage import Batched, Neighbours, measure_dp

COUNTS = [(0, 1)]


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


def opendp_laplace():
    import opendp.prelude as dp

    dp.enable_features("contrib")
    release = dp.m.make_laplace(dp.vector_domain(dp.atom_domain(T=int)), dp.l1_distance(T=int), 1.0)
    return Batched(lambda count, n: np.array(release([count] * n))), COUNTS, {"epsilon": 1.1, "tolerance": 1e-3}


LIBRARIES = {
    "diffprivlib's Laplace": diffprivlib_laplace,
    "diffprivlib's median": diffprivlib_median,
    "OpenDP's integer Laplace": opendp_laplace,
}


@table("library", "verdict", "runs", "seconds")
def whole_checks(_):
    warnings.simplefilter("ignore")
    settings.register_profile("fresh", database=None)
    settings.load_profile("fresh")  # Each search starts from nothing.
    for name, make in LIBRARIES.items():
        mechanism, neighbours, options = make()
        results = [measure_dp(mechanism, neighbours, **options) for _ in range(5)]
        detail(name, events=sorted({result.witness.event for result in results if result.witness}))
        yield name, verdicts(results), median_runs(results), f"{np.median([r.seconds for r in results]):.1f}"
