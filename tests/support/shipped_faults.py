"""Faults of kinds that have shipped in real software, each with its correct twin. All take (secret, coins)."""

import hashlib
import math

KEEP = math.exp(0.25) / (1 + math.exp(0.25))
"""Unary encoding at ε = 0.5."""


def unary(secret, coins, faulty):
    bits = [coins.random() >= KEEP for _ in range(4)]
    bits[secret] = coins.random() < KEEP or (faulty and bits[secret])
    return "".join("01"[bit] for bit in bits)


def response(secret, coins, faulty):
    if coins.random() < 0.75:
        return secret
    return int(coins.random() < 0.75) if faulty else 1 - secret


def shuffle(secret, coins, faulty):
    items = list(range(4))
    for index in range(4):
        partner = coins.randrange(0 if faulty else index, 4)
        items[index], items[partner] = items[partner], items[index]
    return items.index(secret)


def laplace(coins):
    return coins.choice((-1, 1)) * math.log(1 - coins.random())


def float_noise(secret, coins, faulty):
    noisy = secret + laplace(coins)
    return noisy if faulty else round(noisy * 2**20) / 2**20


def two_coordinates(secret, coins, faulty):
    first, second = (math.floor(coins.expovariate(1)) - math.floor(coins.expovariate(1)) for _ in range(2))
    return f"{secret + first} {first if faulty else second}"


def change_position(secret, coins, faulty):
    """Two outputs of a payment; the secret is which of two amounts was paid, and the other is the change."""
    outputs = [("small", "large")[secret]]
    outputs.insert(coins.randrange(1 if faulty else 2), ("large", "small")[secret])
    return " ".join(outputs)


def login_time(secret, coins, faulty):
    if secret or not faulty:
        hashlib.pbkdf2_hmac("sha256", b"guess", b"salt", 2000)
    return "denied"


def login_words(secret, coins, faulty):
    return ("unknown user", "wrong password")[secret] if faulty else "wrong user or password"
