"""Everyday programs whose capacity follows from what they are documented to do."""

import math
import os
import shutil
import subprocess

import pytest

from pytest_leakage import Command, measure_leakage

KEY = ["-K", "00112233445566778899aabbccddeeff"]
BLOCKS = {"equal": b"A" * 32, "different": b"A" * 16 + b"B" * 16}


def holds(capacity, command, secrets, runs=300, **options):
    """The programs' own coins cannot be seeded, so the interval is given a very high confidence."""
    if not shutil.which(command.argv[0]):
        pytest.skip(f"needs {command.argv[0]}")
    result = measure_leakage(command, secrets, runs=runs, confidence=0.99999, workers=2, seed=0, **options)
    assert result.lower <= capacity <= result.upper + 1e-12
    assert result.upper - result.lower < 0.75 * math.log2(len(secrets))
    return result


def piped(*argv):
    return Command(argv, stdin=lambda secret: secret)


def blocks_repeat(run):
    return run.stdout[:16] == run.stdout[16:32]


def test_shuf_hides_a_position():
    secrets = [".\n" * slot + "x\n" + ".\n" * (3 - slot) for slot in range(4)]
    holds(0, piped("shuf"), secrets)


def test_sort_r_keeps_equal_keys_together():
    secrets = ["".join(f"{key} {line}\n" for line, key in enumerate(keys)) for keys in ("aabb", "abab", "abba")]
    holds(math.log2(3), piped("sort", "-R", "-k1,1"), secrets, observe=lambda run: run.stdout.split()[1::2])


def test_gzip_length_tells_how_much_of_a_guess_is_right():
    guess = "q7Zk2LmXw9RbT4vNc8HdY1sGf5JpE3uA"
    tokens = [guess[:right] + "!#$%&()*+,-./:;<=>?@[]^_{|}~oOiI"[right:] for right in (0, 10, 20, 32)]
    holds(2, piped("gzip", "-nc"), [f"{token} {guess}" for token in tokens], observe="length")


def test_ecb_shows_equal_blocks():
    holds(1, piped("openssl", "enc", "-aes-128-ecb", *KEY), BLOCKS, runs=150, observe=blocks_repeat)


def test_cbc_with_a_fresh_iv_does_not():
    command = piped("openssl", "enc", "-aes-128-cbc", *KEY, "-iv", lambda secret: os.urandom(16).hex())
    holds(0, command, BLOCKS, runs=150, observe=blocks_repeat)
    raw = measure_leakage(command, BLOCKS, bound=0.1, max_runs=100, seed=0)
    assert (raw.verdict, raw.distinct_outputs) == ("inconclusive", 100)


def test_grep_tells_by_its_exit_status():
    holds(1, Command(["grep", "-qx", "{secret}"], stdin="alice\nbob\n"), ["alice", "carol"])


def test_a_padding_oracle_speaks_through_stderr_and_exit_status():
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    cipher = ["openssl", "enc", "-aes-128-ecb", *KEY]
    secrets = {
        label: subprocess.run([*cipher, "-nopad"], input=block, capture_output=True, check=True).stdout
        for label, block in {"good": b"\x10" * 16, "bad": b"\x00" * 16}.items()
    }
    holds(1, piped(*cipher, "-d"), secrets, runs=200)
    holds(0, piped(*cipher, "-d"), secrets, runs=150, observe="stdout")
