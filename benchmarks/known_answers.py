"""Intervals beside known answers: libraries that are run as black boxes, and leakiEst's example files."""

import math
import sys

import channels
import numpy as np
from tables import table

from pytest_leakage import Persistent, analyze_traces, measure_leakage
from pytest_leakage.protocols import UnaryEncoding

SERVE = "\nimport sys\nfor line in sys.stdin: print(answer(int(line)), flush=True)"


def two_sided_geometric(secrets):
    weights = math.e ** -np.abs(np.arange(-40, 45) - np.arange(secrets)[:, None])
    return weights / weights.sum(axis=1, keepdims=True)


LIBRARIES = {
    "OpenDP's Laplace": (
        "import opendp.prelude as dp; dp.enable_features('contrib'); "
        "answer = dp.m.make_laplace(dp.atom_domain(T=int), dp.absolute_distance(T=int), 1.0)",
        two_sided_geometric(2),
    ),
    "pure-ldp's unary encoding": (
        "from pure_ldp.frequency_oracles.unary_encoding import UEClient; "
        "answer = UEClient(0.5, 4, index_mapper=lambda s: s).privatise",
        np.array(UnaryEncoding(values=4, epsilon=0.5).channel().matrix),
    ),
}
"""Each with the code that defines its `answer`, and its exact channel."""
FILES = {
    "Java's `Random`": ("java-random-lowentropy.txt", "0.617"),
    "Java's `SecureRandom`": ("java-securerandom-lowentropy.txt", "0"),
    "padded passport times": ("timesBritish1000FixMedian.txt", "about 0.05"),
}
"""Each with the bits that were published for it."""


def interval(result):
    return f"{result.lower:.3f} to {result.upper:.3f}"


@table("subject", "known bits", "our interval")
def intervals(inputs):
    for name, (code, matrix) in LIBRARIES.items():
        program = Persistent([sys.executable, "-c", code + SERVE], timeout=60)
        result = measure_leakage(program, range(len(matrix)), runs=50_000)
        yield name, f"{channels.leakage_of(matrix):.3f}", interval(result)
    for name, (file, published) in FILES.items():
        yield name, published, interval(analyze_traces(inputs.data / "traces" / file, bound=0.1))
