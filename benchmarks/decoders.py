"""Leaks in output that never repeats: runs to a fail, and the size of leak that a check claims it would notice."""

import base64
import itertools
import json
import math
import random

import channels
import numpy as np
from tables import detail, median_runs, table, verdicts

from pytest_leakage import measure_leakage
from pytest_leakage.harness.analysis import forecasts
from pytest_leakage.harness.analysis.criteria import Criteria
from pytest_leakage.harness.analysis.limits import Limits
from pytest_leakage.harness.analysis.observations import Observations
from pytest_leakage.harness.stats.capacity import BIT

SPELLINGS = {
    "bytes": bytes,
    "hex": bytes.hex,
    "hex after an index": lambda share: "801" + share.hex(),
    "base32": base64.b32encode,
    "base64": base64.b64encode,
    "base64 in JSON": lambda share: json.dumps({"x": 1, "y": base64.urlsafe_b64encode(share).decode().rstrip("=")}),
    "a JSON list": lambda share: json.dumps(list(share)),
    "decimal words": lambda share: " ".join(map(str, share)),
    "one integer": int.from_bytes,
}


def share(key, coins, faulty=True):
    """A share of a 2-of-n Shamir scheme. The faulty dealer's coefficient is never 0."""
    return bytes(byte ^ coins.randrange(faulty, 256) for byte in key)


def somewhere(piece, coins, length):
    noise, at = coins.randbytes(length), coins.randrange(length)
    return noise[:at] + piece + noise[at:]


def many_fields(key, coins):
    return json.dumps({"id": coins.getrandbits(64), **{f"k{i}": 0 for i in range(256)}, "last": key[0]})


def nested(key, coins):
    value = key[0]
    for _ in range(20):
        value = {"in": value}
    return coins.random(), value


def keys(size, secrets=2, seed=0):
    """No two agree in any byte."""
    first = random.Random(f"key {seed}").randbytes(size)
    return {f"key {n}": bytes(byte ^ 37 * n % 256 for byte in first) for n in range(secrets)}


def check(program, size=32, bound=0.1, secrets=2, seed=0, **options):
    coins = random.Random(seed)
    return measure_leakage(
        lambda key: program(key, coins), keys(size, secrets, seed), bound=bound, seed=seed, **options
    )


def flipped(disguise):
    return lambda key, coins: disguise(
        (key[0] ^ (coins.random() < 0.2)) & 1, np.random.default_rng(coins.getrandbits(60))
    )


CONSTANTS = {
    "a key after byte 2,000": lambda key, coins: coins.randbytes(2000) + key,
    "a key at a random offset in 4 kB": lambda key, coins: somewhere(key, coins, 4000),
    "the same in base64": lambda key, coins: base64.b64encode(somewhere(key, coins, 4000)),
    "two bytes at a random offset in 200": lambda key, coins: somewhere(key[:2], coins, 200),
    "field 258": many_fields,
    "word 400": lambda key, coins: " ".join([*(str(coins.getrandbits(9)) for _ in range(399)), str(key[0])]),
    "depth 21": nested,
    "beside a nonce": lambda key, coins: f"request {coins.randbytes(8).hex()} user {key[0]}",
    "inside a token": lambda key, coins: somewhere(key[:3], coins, 16).hex(),
}
LEAKS = {
    "a key in 4 kB": (CONSTANTS["a key at a random offset in 4 kB"], {}),
    "a key in 4 kB, 1 run in 4": (lambda k, c: somewhere(k if c.random() < 0.25 else c.randbytes(32), c, 4000), {}),
    "a noisy bit in two XOR shares": (flipped(channels.in_two_shares), {}),
    "a faulty Shamir share": (share, {}),
    "an honest share": (lambda k, c: share(k, c, faulty=False), {}),
}
"""Each with the options of its check. The last one leaks nothing."""


@table("output", "verdict", "runs")
def runs_to_fail(_):
    for name, (program, options) in LEAKS.items():
        results = [check(program, seed=seed, **options) for seed in range(5)]
        yield name, verdicts(results), median_runs(results)


def limits_of(secret, outputs, bound=0.1):
    limits = Limits(int(secret.max()) + 1, Observations(("output",), [(o,) for o in outputs]), Criteria(bound))
    limits.add(secret, np.arange(len(secret)))
    return limits


def tilted_bytes(rng, secret, size, leaking, nats, kind):
    """Noise whose last bytes share a leak of about so many nats: a slight tilt, or values that never occur."""
    noise = rng.integers(256, size=(len(secret), size), dtype=np.uint8)
    each = nats / leaking
    holes = np.diff(np.ceil(np.arange(leaking + 1) * each / BIT * 256)).astype(int)
    for column, missing in zip(range(size - leaking, size), holes, strict=True):
        order = rng.permutation(256)
        if kind == "tilted":
            matrix = channels.tilted(np.ones(256))(min(1, math.sqrt(2 * each)))[:, order]
        else:
            matrix = np.ones((2, 256))
            matrix[0, order[:missing]] = matrix[1, order[256 - missing :]] = 0
            matrix /= matrix.sum(axis=1, keepdims=True)
        noise[:, column] = channels.draw(matrix, secret, rng)
    return list(map(bytes, noise))


def noticed(size, runs, spread, kind, trials):
    """The claimed reach in bits, and how often signs show with a leak of that size and with none."""
    rng, secret = np.random.default_rng(size), np.arange(runs) % 2

    def reach(outputs):
        return forecasts.smallest_leak_found(limits_of(secret, outputs))

    quiet = [reach([rng.bytes(size) for _ in secret]) for _ in range(trials)]
    nats = quiet[0].spread if spread else quiet[0].in_one_place
    leaking = size if spread else 1
    loud = [reach(tilted_bytes(rng, secret, size, leaking, nats, kind)) for _ in range(trials)]
    return nats / BIT, np.mean([found.signs for found in loud]), np.mean([found.signs for found in quiet])


def claimed_size(_):
    """How often a leak of the size that a check names when it gives up does show signs."""
    shares = []
    sizes = (4, 2400), (32, 11_000), (500, 5800)
    for (size, runs), spread, kind in itertools.product(sizes, (False, True), ("tilted", "missing values")):
        bits, loud, quiet = noticed(size, runs, spread, kind, trials=6)
        detail(f"{size} bytes, {kind}", spread=spread, bits=f"{bits:.3f}", signs=f"{loud:.0%}", on_noise=f"{quiet:.0%}")
        shares.append(loud)
    return f"A leak of that size showed signs in {np.mean(shares):.0%} of our trials."
