"""Reference protocols as targets whose coins repeat from one test run to the next."""

from random import Random


def seeded(protocol, seed=0):
    coins = Random(f"{protocol} {seed}")
    return lambda secret: protocol.run(secret, coins)
