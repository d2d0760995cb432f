"""The protocols as real programs."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_leakage.protocols import (
    Crowds,
    Dining,
    Geometric,
    RandomizedResponse,
    SecretSharing,
    ThresholdMix,
    UnaryEncoding,
)


def run(argv, requests=""):
    return subprocess.run(argv, input=requests, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(
    "protocol",
    [
        Dining(4, heads=(1, 0, 0.5, 1), colluders=[2]),
        Crowds(3, 1, 0.5, paths=2, weights=(1, 0, 0, 1)),
        RandomizedResponse(truth=0),
        UnaryEncoding(values=2, variant="optimized"),
        Geometric(0.3, 2, fault="reused-noise"),
        ThresholdMix(fault="never-stays"),
        SecretSharing(fault="nonzero-coefficients"),
    ],
    ids=repr,
)
def test_the_program_gives_exactly_the_outputs_of_its_channel(protocol):
    requests = list(protocol.secrets) * 1000
    # Padded, so that requests straddle reads; and the last has no newline.
    replies = run(protocol.argv, "\r\n".join(f"{secret:35}" for secret in requests)).stdout.splitlines()
    channel = protocol.channel()
    possible = {(secret, output) for secret in protocol.secrets for output in channel.row(secret)}
    assert set(zip(requests, replies, strict=True)) == possible


def test_lock_step():
    with subprocess.Popen(Dining(heads=1).argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as table:
        for request, reply in [(b"0\n", b"100\n"), (b"2\n", b"001\n")]:
            table.stdin.write(request)
            assert table.stdout.readline() == reply
    assert table.returncode == 0


def test_one_answer_with_fresh_coins_and_no_numpy():
    argv = [sys.executable, "-X", "importtime", *Dining(80).argv[1:], "--secret", "1"]
    first, second = run(argv), run(argv)
    assert len(first.stdout) == 81
    assert first.stdout != second.stdout
    assert "numpy" not in first.stderr


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_callable_shares_its_coins_with_neither_the_suite_nor_a_fork():
    table, (reader, writer) = Dining(80), os.pipe()
    state = random.getstate()
    if not (child := os.fork()):
        os.write(writer, table(0).encode())
        os._exit(0)
    os.waitpid(child, 0)
    assert os.read(reader, 80).decode() != table(0)
    assert random.getstate() == state
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize(
    ("options", "requests", "stdout", "cause"),
    [
        ([], "0\n3\n1\n", "100\n", "whole numbers 0 to 2"),
        (["--secret", "-1"], "", "", "whole numbers 0 to 2"),
        (["--heads", "2"], "0\n", "", "heads must be a number from 0 to 1"),
        (["--heads", "fair"], "0\n", "", "heads must be a number from 0 to 1"),
    ],
)
def test_bad_input_ends_the_program_with_a_short_error(options, requests, stdout, cause):
    ended = run([*Dining(heads=1).argv, *options], requests)
    assert (ended.returncode, ended.stdout) == (2, stdout)
    assert cause in ended.stderr
    assert "Traceback" not in ended.stderr


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("cc")), reason="needs make and a C compiler")
def test_the_c_example(tmp_path):
    for name in ("Makefile", "dining.c"):
        shutil.copy(Path(__file__).parents[2] / "examples" / "dining" / name, tmp_path)
    subprocess.run(["make", "-s"], cwd=tmp_path, check=True)
    # The payer alone says 1 when all coins agree: 1 time in 4 when fair, 0.85³ + 0.15³ when biased.
    for build, chance in [("fair", 0.25), ("biased", 0.6175)]:
        said = [run([tmp_path / f"dining-{build}", "--payer", "1"]).stdout for _ in range(300)]
        assert set(said) == {"100\n", "010\n", "001\n", "111\n"}
        assert said.count("010\n") / 300 == pytest.approx(chance, abs=0.17)
    assert run([tmp_path / "dining-fair", "--payer", "3"]).returncode == 2
