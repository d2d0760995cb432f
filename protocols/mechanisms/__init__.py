"""Differentially private mechanisms, sound and broken, as known answers for an audit."""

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
