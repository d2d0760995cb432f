import math

import numpy as np
import pytest
from channels import binary_entropy, flip, one_leaky_secret
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array
from scipy.special import rel_entr

from pytest_leakage import LeakageError, channel_capacity, min_entropy_leakage
from pytest_leakage.harness.stats.capacity import BIT, certify
from pytest_leakage.harness.stats.counts import Counts

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
sizes = st.integers(1, 7)
chances = st.floats(0, 1)
SLACK = 1e-8


@st.composite
def matrices(draw, rows=None):
    weights = draw(arrays(float, (rows or draw(sizes), draw(sizes)), elements=chances))
    weights[weights.sum(axis=1) < 1e-6, 0] = 1
    return weights / weights.sum(axis=1, keepdims=True)


def bits(matrix):
    return channel_capacity(matrix).bits


@seeded
@given(matrices())
def test_capacity_lies_between_zero_and_both_alphabets_and_min_entropy(matrix):
    assert 0 <= bits(matrix) <= math.log2(min(matrix.shape)) + SLACK
    assert bits(matrix) <= min_entropy_leakage(matrix) + SLACK


@seeded
@given(matrices(), st.randoms(use_true_random=False))
def test_order_of_secrets_and_outputs_does_not_matter(matrix, random):
    rows, columns = (random.sample(range(size), size) for size in matrix.shape)
    assert bits(matrix[rows][:, columns]) == pytest.approx(bits(matrix), abs=SLACK)


@seeded
@given(st.data())
def test_processing_before_or_after_never_adds(data):
    first = data.draw(matrices())
    second = data.draw(matrices(rows=first.shape[1]))
    assert bits(first @ second) <= min(bits(first), bits(second)) + SLACK


@seeded
@given(matrices(), matrices())
def test_independent_channels_add(first, second):
    assert bits(np.kron(first, second)) == pytest.approx(bits(first) + bits(second), abs=SLACK)


@seeded
@given(chances)
def test_closed_forms(p):
    assert bits(flip(p)) == pytest.approx(1 - binary_entropy(p), abs=SLACK)
    assert bits([[1 - p, p, 0], [0, p, 1 - p]]) == pytest.approx(1 - p, abs=SLACK)
    z_channel = math.log2(1 + (1 - p) * p ** (p / (1 - p))) if p < 1 else 0
    assert bits([[1, 0], [p, 1 - p]]) == pytest.approx(z_channel, abs=SLACK)


@pytest.mark.parametrize("shape", [(5, 5), (30, 200), (700, 40), (450, 450)])
def test_the_certificate_checks_out(shape):
    matrix = np.random.default_rng(0).dirichlet(np.full(shape[1], 0.3), shape[0])
    found = channel_capacity(matrix, tolerance=1e-9)
    divergences = rel_entr(matrix, found.prior @ matrix).sum(axis=1) / BIT
    assert found.prior.sum() == pytest.approx(1)
    assert found.prior @ divergences == pytest.approx(found.bits, abs=1e-11)
    assert divergences.max() - found.bits <= 1.01e-9


def test_the_symmetric_shortcut_is_not_taken_where_it_is_wrong():
    matrix = one_leaky_secret(0.2)
    uniform = rel_entr(matrix, matrix.mean(axis=0)).sum(axis=1).mean() / BIT
    assert bits(matrix) == pytest.approx(math.log2(1 + 0.2 * 0.8**4), abs=SLACK)
    assert bits(matrix) > 2 * uniform


def test_a_sparse_solve_brackets_the_capacity():
    matrix = np.random.default_rng(1).dirichlet(np.full(50, 0.1), 20)
    found = certify(csr_array(matrix), 1e-9)
    assert found.low - SLACK <= bits(matrix) * BIT <= found.high + SLACK


@seeded
@given(st.lists(st.integers(0, 30), min_size=6, max_size=60))
def test_merging_private_outputs_keeps_the_capacity(outputs):
    secret, output = np.arange(len(outputs)) % 3, np.array(outputs)
    table = np.zeros((3, 31))
    np.add.at(table, (secret, output), 1)
    counts = Counts.of(3, secret[:4], output[:4]) + Counts.of(3, secret[4:], output[4:])
    assert bits(counts.channel()) == pytest.approx(bits(table / table.sum(axis=1, keepdims=True)), abs=SLACK)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0.5, 0.4], [0.5, 0.5]], "row 0 .* sums to 0.9"),
        ([[1.5, -0.5]], "not a probability"),
        ([[math.nan, 1]], "not a probability"),
        ([[math.inf, 1]], "sums to inf"),
        ([[1], [0.5, 0.5]], "equal length"),
        ([], "a row per secret"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(LeakageError, match=message):
        channel_capacity(matrix)
