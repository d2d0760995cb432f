"""Differentially private mechanisms, sound and broken, as known answers for a check.

`MECHANISMS[name](epsilon=0.1)` makes a `Mechanism` that is said to keep that ε. The names and the mechanisms are those
of the benchmark in *DP-Sniper* (Bichsel, Steffen, Bogunovic and Vechev, 2021).

| name | what it releases | true ε |
| --- | --- | --- |
| `Laplace`, `IntegerLaplace` | a noisy count | ε |
| `FloatLaplace` | the same with every bit of the float | infinite |
| `Geometric` | a noisy count from 0 to 5, whose noise is rounded to a power of two | 0.118 for 0.1 |
| `NoisyHist1`, `NoisyHist2` | five noisy counts; the second has its scale upside down | ε and 1/ε |
| `ReportNoisyMax1`, `ReportNoisyMax2` | which of five counts is largest with Laplace or exponential noise | at most ε |
| `ReportNoisyMax3`, `ReportNoisyMax4` | that noisy count itself | 2.5·ε and infinite |
| `SVT1`, `SVT2`, `NumericalSVT` | which of ten counts reach a threshold, by the sparse vector technique | at most ε |
| `SVT3`, `SVT4`, `SVT6` | the same, with mistakes that have been published | above ε |
| `SVT5` | the same, with no noise on the counts | infinite |
| `PrefixSum` | the running sums of ten noisy counts, all of which may change | 10·ε |
| `RAPPOR`, `OneTimeRAPPOR` | twenty noisy bits | 3·ε and 6·ε |

Examples:
    A sparse vector that adds no noise to its counts is refuted.

    >>> from pytest_leakage.protocols.mechanisms import MECHANISMS
    >>> mechanism = MECHANISMS["SVT5"](epsilon=1)
    >>> measure_dp(Batched(mechanism), mechanism.pairs, epsilon=1).verdict.value
    'fail'
"""

from collections.abc import Callable
from functools import partial

from pytest_leakage.protocols.mechanisms.additive import (
    IntegerLaplace,
    Laplace,
    NoisyHistogram,
    PrefixSum,
    TruncatedGeometric,
)
from pytest_leakage.protocols.mechanisms.base import Mechanism
from pytest_leakage.protocols.mechanisms.rappor import Rappor
from pytest_leakage.protocols.mechanisms.selection import NoisyMax, NumericSparseVector, SparseVector

__all__ = [
    "MECHANISMS",
    "IntegerLaplace",
    "Laplace",
    "Mechanism",
    "NoisyHistogram",
    "NoisyMax",
    "NumericSparseVector",
    "PrefixSum",
    "Rappor",
    "SparseVector",
    "TruncatedGeometric",
]

MECHANISMS: dict[str, Callable[..., Mechanism]] = {
    "Laplace": Laplace,
    "FloatLaplace": partial(Laplace, step=0),
    "IntegerLaplace": IntegerLaplace,
    "Geometric": TruncatedGeometric,
    "NoisyHist1": NoisyHistogram,
    "NoisyHist2": partial(NoisyHistogram, fault="inverted-scale"),
    "ReportNoisyMax1": NoisyMax,
    "ReportNoisyMax2": partial(NoisyMax, noise="exponential"),
    "ReportNoisyMax3": partial(NoisyMax, fault="gives-value"),
    "ReportNoisyMax4": partial(NoisyMax, noise="exponential", fault="gives-value"),
    **{f"SVT{variant}": partial(SparseVector, variant=variant) for variant in range(1, 7)},
    "NumericalSVT": NumericSparseVector,
    "PrefixSum": PrefixSum,
    "RAPPOR": Rappor,
    "OneTimeRAPPOR": partial(Rappor, variant="one-time"),
}
"""Each mechanism by its name in the literature on auditing. A value takes `epsilon`, `step` and `seed`."""
