"""Exact channels against closed forms, published capacities and the protocols' own runs."""

from collections import Counter
from itertools import product
from math import exp, log2
from random import Random

import numpy as np
import pytest
from scipy.stats import chisquare

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.stats.capacity import channel_capacity
from pytest_leakage.protocols import (
    Channel,
    Crowds,
    Dining,
    Geometric,
    RandomizedResponse,
    SecretSharing,
    ThresholdMix,
    UnaryEncoding,
)


def bits(protocol):
    return channel_capacity(protocol.channel()).bits


def entropy(*chances):
    return -sum(chance * log2(chance) for chance in chances if chance)


@pytest.mark.parametrize(
    ("protocol", "known"),
    [
        (Dining(3, 0.7), 0.0444),
        (Dining(3, 0.8), 0.2061),
        (Dining(3, 0.9), 0.6094),
        (Crowds(10, 2, 0.8), 0.4490),
        (Crowds(100, 10, 0.8), 1.0153),
        (RandomizedResponse(0.75, fault="coin-lie"), 0.4731),
        (UnaryEncoding(0.5, 4), 0.0335),
        (UnaryEncoding(0.5, 4, fault="uncleared"), 0.2222),
        (Geometric(1, 2), 0.1601),
        (Geometric(1, 4), 0.5965),
        (Geometric(1, 4, margin=5), 0.5965),
        (Geometric(1, 2, margin=20, fault="reused-noise"), 1),
        (ThresholdMix(4, fault="naive-shuffle"), 0.0079),
    ],
    ids=repr,
)
def test_known_capacities(protocol, known):
    assert bits(protocol) == pytest.approx(known, abs=5e-5)


@pytest.mark.parametrize(
    ("protocol", "closed_form"),
    [
        (Dining(5), 0),
        (Dining(4, heads=1), 2),
        (Dining(3, 0.7), entropy(0.21, *[0.79 / 3] * 3) - entropy(0.37, 0.21, 0.21, 0.21)),
        # A ring needs only a spanning tree of fair, hidden coins.
        (Dining(4, heads=(0.5, 0.5, 0.5, 1)), 0),
        (Dining(4, colluders=[0]), 0),
        # Two colluders cut the ring into two groups, and learn which of them paid.
        (Dining(6, colluders=[0, 3]), 1),
        (Crowds(10, 2, 0), log2(10)),
        (Crowds(10, 2, 0.8), log2(10) - entropy(0.4, *[0.8 / 12] * 9)),
        (RandomizedResponse(0.75), 1 - entropy(0.75, 0.25)),
        (RandomizedResponse(0.75, fault="uniform-lie"), 1 - entropy(0.875, 0.125)),
        (Geometric(2, 2), 1 - entropy(1 / (1 + exp(2)), 1 / (1 + exp(-2)))),
        (ThresholdMix(7), 0),
        (ThresholdMix(4, fault="never-stays"), log2(4 / 3)),
        (ThresholdMix(8, fault="no-shuffle"), 3),
        (SecretSharing(7, threshold=3, seen=2), 0),
        (SecretSharing(7, threshold=3, seen=3), log2(7)),
        (SecretSharing(7, threshold=3, seen=2, fault="low-degree"), log2(7)),
        (SecretSharing(5, fault="share-at-zero"), log2(5)),
        (SecretSharing(5, fault="nonzero-coefficients"), log2(5 / 4)),
        (SecretSharing(251, fault="modulo-bias"), log2(251) - entropy(*[2 / 256] * 5, *[1 / 256] * 246)),
    ],
    ids=repr,
)
def test_closed_forms(protocol, closed_form):
    assert bits(protocol) == pytest.approx(closed_form, abs=1e-9)


def test_naive_shuffle_against_every_sequence_of_swaps():
    matrix = np.zeros((4, 4))
    for partners in product(range(4), repeat=4):
        batch = list(range(4))
        for slot, partner in enumerate(partners):
            batch[slot], batch[partner] = batch[partner], batch[slot]
        matrix[batch, range(4)] += 1 / 4**4
    assert ThresholdMix(4, fault="naive-shuffle").channel().matrix == pytest.approx(matrix, abs=1e-12)


def test_uneven_crowds_against_following_the_path_hop_by_hop():
    shares, forward = np.array([1, 2, 5]) / 10, 0.7
    holding, caught = np.eye(3), np.zeros((3, 3))
    for _ in range(200):
        caught += holding * (1 - shares.sum())
        holding = np.outer(holding.sum(axis=1), shares) * forward
    once = caught / caught.sum(axis=1, keepdims=True)
    assert Crowds(3, 1, forward, weights=(1, 2, 5, 2)).channel().matrix == pytest.approx(once, abs=1e-12)
    twice = Crowds(3, 1, forward, paths=2, weights=(1, 2, 5, 2)).channel().row(1)
    assert twice["0 2"] == pytest.approx(2 * once[1, 0] * once[1, 2])


@pytest.mark.parametrize(
    "protocol",
    [
        Dining(4, heads=(0.2, 0.5, 0.7, 0.6), colluders=[2]),
        Crowds(4, 2, 1.0),
        Crowds(3, 1, 0.7, paths=2, weights=(1, 2, 5, 2)),
        *(RandomizedResponse(0.6, 3, fault) for fault in (None, "uniform-lie", "coin-lie")),
        UnaryEncoding(1, 3),
        UnaryEncoding(1, 3, "optimized", "uncleared"),
        *(Geometric(0.6, 3, 1, fault) for fault in (None, "double-zero", "redraw", "reused-noise")),
        *(ThresholdMix(3, fault) for fault in (None, "naive-shuffle", "never-stays")),
        *(SecretSharing(5, 3, 2, fault) for fault in (None, "nonzero-coefficients", "modulo-bias")),
    ],
    ids=repr,
)
def test_runs_follow_the_exact_channel(protocol):
    coins, channel, runs = Random(0), protocol.channel(), 4000
    for secret in protocol.secrets:
        row, seen = channel.row(secret), Counter(protocol.run(secret, coins) for _ in range(runs))
        assert seen.keys() <= row.keys()
        assert chisquare([seen[output] for output in row], [runs * p for p in row.values()]).pvalue > 1e-4


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Dining(heads=1.2), "heads must be a number from 0 to 1, not 1.2"),
        (lambda: Dining(heads=float("nan")), "heads must be a number"),
        (lambda: Dining(heads=(0.5, 0.5)), "one for each of the 3 coins"),
        (lambda: Dining(diners=3.5), "diners must be a whole number"),
        (lambda: Dining(colluders=1), "list of numbers"),
        (lambda: Dining(colluders=[3]), "diners from 0 to 2"),
        (lambda: Dining(colluders=[0, 1]), "at least two diners"),
        (lambda: Dining(4, colluders=[0])(0), r"whole numbers \[1, 2, 3\]"),
        (lambda: Dining(200).channel(), "black box"),
        (lambda: Crowds(corrupt=0), "corrupt must be a whole number from 1"),
        (lambda: Crowds(2, 1, weights=(1, 1)), "each of the 3 nodes"),
        (lambda: Crowds(2, 1, weights=(1, 1, 0)), "corrupt nodes"),
        (lambda: SecretSharing(prime=9), "prime number"),
        (lambda: SecretSharing(seen=5), "below the prime"),
        (lambda: UnaryEncoding(fault="unclear"), "'uncleared'"),
        (lambda: Channel("ab", "xy", [[0.5, 0.4], [0, 1]]), "sums to 0.9"),
        (lambda: Channel("aa", "xy", np.eye(2)), "2 different secrets"),
        (lambda: Dining().channel().row(7), "not among"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(LeakageError, match=cause):
        make()


def test_an_observer_who_sees_less():
    first_diner = Dining(3, 0.9).channel().seen_through(lambda said: said[0])
    assert first_diner.row(0) == pytest.approx({"1": 0.82, "0": 0.18})


@pytest.mark.parametrize(
    ("secrets", "rows"),
    [
        ([2, 0], (2, 0)),
        (["1", "2"], (1, 2)),
        ({"carol": 2, "alice": 0}, (2, 0)),
        ({1: 0, 0: 2}, (1, 0)),
        (["x", "y", "z"], (0, 1, 2)),
    ],
)
def test_secrets_find_their_rows(secrets, rows):
    assert Dining().channel().lined_up_with(secrets).secrets == rows
