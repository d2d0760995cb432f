"""Channels whose leakage is known exactly, and simulated runs of them."""

import math
import struct

import numpy as np
from scipy.optimize import brentq

from pytest_leakage import channel_capacity, min_entropy_leakage
from pytest_leakage.protocols import Crowds, Dining


def flip(chance):
    return np.array([[1 - chance, chance], [chance, 1 - chance]])


def rare_reveal(chance, secrets=16):
    """Now and then the secret itself comes out."""
    return np.column_stack([np.full(secrets, 1 - chance), chance * np.eye(secrets)])


def z_channel(chance, secrets=2, leaky=1):
    """All secrets give one output, but now and then the last `leaky` of them give another."""
    matrix = np.tile([1.0, 0.0], (secrets, 1))
    matrix[secrets - leaky :] = [1 - chance, chance]
    return matrix


def noisy_z_channel(chance):
    """One secret never gives an output that the other does, behind a fair coin that rules out the one-output limit."""
    return np.kron(z_channel(chance), [0.5, 0.5])


def one_leaky_secret(chance, secrets=16):
    matrix = np.tile([0.5, 0.5, 0], (secrets, 1))
    matrix[0] = [(1 - chance) / 2, (1 - chance) / 2, chance]
    return matrix


def padded(gap, most=100):
    """Two lengths that are `gap` apart, each with 0 to `most` − 1 bytes added at random."""
    return np.array([np.pad(np.full(most, 1 / most), room) for room in ((0, gap), (gap, 0))])


def tilted(base):
    """Two secrets that favour alternate outputs of one distribution."""
    signs = np.resize([1, -1], len(base))

    def family(tilt):
        rows = np.array([base * (1 + tilt * signs), base * (1 - tilt * signs)])
        return rows / rows.sum(axis=1, keepdims=True)

    return family


FAMILIES = {
    "flipped bit": lambda strength: flip((1 - strength) / 2),
    "Z-channel": z_channel,
    "Z-channel, the other way round": lambda strength: z_channel(strength)[::-1, ::-1],
    "Z-channel, 1 of 8 secrets strays": lambda strength: z_channel(strength, 8),
    "Z-channel, 7 of 8 secrets stray": lambda strength: z_channel(strength, 8, 7),
    "Z-channel and a fair coin": noisy_z_channel,
    "dining, 3 diners": lambda strength: np.array(Dining(diners=3, heads=0.5 + strength / 2).channel().matrix),
    "rare reveal of 2": lambda strength: rare_reveal(strength, 2),
    "rare reveal of 3": lambda strength: rare_reveal(strength, 3),
    "rare reveal of 16": rare_reveal,
    "one leaky secret in 16": one_leaky_secret,
    "wide: 256 outputs": tilted(np.ones(256)),
    "heavy tail: Zipf over 2,000": tilted(1 / np.arange(1, 2001)),
}
"""Each takes a strength from 0 (no leak) to 1."""

EXAMPLES = {
    "2 secrets, one output": lambda: np.ones((2, 1)),
    "2 secrets, fair coin": lambda: flip(0.5),
    "2 secrets, flipped with probability 0.4": lambda: flip(0.4),
    "dining, 3 diners, fair": lambda: Dining(diners=3).channel().matrix,
    "dining, 5 diners, fair": lambda: Dining(diners=5).channel().matrix,
    "dining, 3 diners, heads 0.7": lambda: Dining(diners=3, heads=0.7).channel().matrix,
    "8 secrets, uniform byte": lambda: np.full((8, 256), 1 / 256),
    "2 secrets, flipped with probability 0.25": lambda: flip(0.25),
    "dining, 3 diners, heads 0.8": lambda: Dining(diners=3, heads=0.8).channel().matrix,
    "dining, 3 diners, heads 0.9": lambda: Dining(diners=3, heads=0.9).channel().matrix,
    "Crowds, 10 honest, 2 corrupt": lambda: Crowds(honest=10, corrupt=2, forward=0.8).channel().matrix,
    "Crowds, 100 honest, 10 corrupt": lambda: Crowds(honest=100, corrupt=10, forward=0.8).channel().matrix,
}
"""Each makes a channel that is well within a bound of 0.1 bit, or well beyond it."""


def leakage_of(matrix, metric="capacity"):
    return channel_capacity(matrix).bits if metric == "capacity" else min_entropy_leakage(matrix)


def with_leakage(family, bits, metric="capacity"):
    return family(brentq(lambda strength: leakage_of(family(strength), metric) - bits, 1e-6, 0.999, xtol=1e-12))


def draw(matrix, secret, rng):
    """An output for each of these secrets."""
    cumulative = (np.cumsum(matrix, axis=1) + np.arange(len(matrix))[:, None]).ravel()
    cells = np.searchsorted(cumulative, secret + rng.random(len(secret)), side="right")
    return np.clip(cells - secret * matrix.shape[1], 0, matrix.shape[1] - 1)


def as_target(matrix, seed):
    """The channel as a function of the secret."""
    matrix, rng = np.asarray(matrix), np.random.default_rng(seed)
    waiting = [[] for _ in matrix]

    def target(secret):
        if not waiting[secret]:
            waiting[secret] = draw(matrix, np.full(512, secret), rng).tolist()
        return waiting[secret].pop()

    return target


def in_a_token(bit, rng):
    token = bytearray(rng.bytes(12))
    token[5] = token[5] & 0xFE | bit
    return bytes(token)


def in_a_float(bit, rng):
    (bits,) = struct.unpack("Q", struct.pack("d", 1 + rng.random()))
    return struct.unpack("d", struct.pack("Q", bits & ~1 | bit))[0]


def in_two_shares(bit, rng):
    noise, share = rng.integers(2**20, size=2).tolist()
    return f"{share} {noise} {share ^ bit}"


DISGUISES = {"a byte of a token": in_a_token, "a float's last bit": in_a_float, "two XOR shares": in_two_shares}
"""Each wraps a bit in noise that never repeats and tells nothing, so the leakage stays the same."""


def binary_entropy(p):
    return -sum(x * math.log2(x) for x in (p, 1 - p) if x)
