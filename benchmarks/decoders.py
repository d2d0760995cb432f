"""Leaks in output that never repeats: runs to a fail, the reach that giving up claims, and the cost of noise."""

import argparse
import base64
import json
import math
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import channels
import numpy as np

from pytest_leakage import analyze_traces, measure_leakage
from pytest_leakage.harness.analysis import outlook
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
    **{name: (program, {}) for name, program in CONSTANTS.items()},
    "a key in 4 kB, 1 run in 4": (lambda k, c: somewhere(k if c.random() < 0.25 else c.randbytes(32), c, 4000), {}),
    "the same, 1 run in 7": (lambda k, c: somewhere(k if c.random() < 1 / 7 else c.randbytes(32), c, 4000), {}),
    "a bias of 3% in each of 128 bytes": (
        lambda k, c: bytes(c.getrandbits(7) + 128 * (c.random() < 0.47 + 0.06 * (k[0] & 1)) for _ in range(128)),
        {},
    ),
    "a shift of 0.25 in each of 30 normal numbers": (lambda k, c: [c.gauss(k[0] % 2 / 4) for _ in range(30)], {}),
    "a wider spread": (lambda k, c: c.gauss(0, 1 + 2 * (k[0] & 1)), {}),
    **{f"a flipped bit in {name}": (flipped(disguise), {}) for name, disguise in channels.DISGUISES.items()},
    **{
        f"Shamir, 32 bytes as {name}, bound 0.05": (lambda k, c, spell=spell: spell(share(k, c)), {"bound": 0.05})
        for name, spell in SPELLINGS.items()
    },
    "Shamir, 16 bytes, bound 0.03": (share, {"size": 16, "bound": 0.03}),
    "Shamir, 32 bytes, bound 0.1": (share, {}),
    "Shamir, 64 bytes": (share, {"size": 64}),
    "Shamir, 256 bytes": (share, {"size": 256}),
    "Shamir, 32 bytes, 4 secrets, bound 0.02": (share, {"secrets": 4, "bound": 0.02}),
    "Shamir, 32 bytes after 1 kB of noise": (lambda k, c: c.randbytes(1000) + share(k, c), {"bound": 0.05}),
    "an honest share": (lambda k, c: share(k, c, faulty=False), {"bound": 0.05}),
}


def runs_to_fail(trials, only):
    print("| leak | verdicts | median runs | most runs |\n" + "| --- " * 4 + "|")
    for name, (program, options) in LEAKS.items():
        if only in name:
            results = [check(program, seed=seed, **options) for seed in range(trials)]
            verdicts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(r.verdict for r in results).items())
            runs = [result.runs for result in results]
            print(f"| {name} | {verdicts} | {np.median(runs):,.0f} | {max(runs):,} |", flush=True)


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
        return outlook.smallest_leak_found(limits_of(secret, outputs))

    quiet = [reach([rng.bytes(size) for _ in secret]) for _ in range(trials)]
    nats = quiet[0].spread if spread else quiet[0].in_one_place
    leaking = size if spread else 1
    loud = [reach(tilted_bytes(rng, secret, size, leaking, nats, kind)) for _ in range(trials)]
    return nats / BIT, np.mean([found.signs for found in loud]), np.mean([found.signs for found in quiet])


def reach_table(trials):
    print("\n| bytes | runs | leak | claimed bits | signs with it | signs on noise |\n" + "| --- " * 6 + "|")
    for size, runs in (4, 2400), (16, 4200), (32, 11_000), (500, 5800):
        for spread in False, True:
            for kind in "tilted", "missing values":
                bits, loud, quiet = noticed(size, runs, spread, kind, trials)
                leak = f"{kind}, {'spread' if spread else 'in one byte'}"
                print(f"| {size} | {runs:,} | {leak} | {bits:.3f} | {loud:.0%} | {quiet:.0%} |", flush=True)


def cost():
    def timed(name, work):
        start = time.process_time()
        result = work()
        print(f"| {name} | {result.runs:,} | {time.process_time() - start:.2f} |", flush=True)

    print("\n| input | runs | CPU seconds |\n" + "| --- " * 3 + "|")
    check(lambda key, coins: coins.randbytes(16))
    for size in 16, 1000, 10_000:
        timed(f"{size:,} bytes of noise", lambda size=size: check(lambda key, coins: coins.randbytes(size)))
    with tempfile.TemporaryDirectory() as folder:
        path, rng = Path(folder, "wide.csv"), np.random.default_rng(0)
        rows = np.column_stack([np.arange(1000) % 2, rng.integers(256, size=(1000, 3000))])
        np.savetxt(path, rows, "%d", ",", header=",".join(["secret", *(f"c{n}" for n in range(3000))]), comments="")
        timed("a file of 3,000 columns", lambda: analyze_traces(path, bound=0.1))


def main():
    parts = ["runs", "reach", "cost"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--trials", type=int, default=11)
    parser.add_argument("--only", default="", help="the leaks whose name holds this text")
    options = parser.parse_args()
    if "runs" in options.parts:
        runs_to_fail(options.trials, options.only)
    if "reach" in options.parts:
        reach_table(4 * options.trials)
    if "cost" in options.parts:
        cost()


if __name__ == "__main__":
    main()
