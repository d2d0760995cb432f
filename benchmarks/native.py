"""Instruction traces of real libraries and of known leaks: verdict, line and time, beside valgrind's lackey.

    python benchmarks/native.py

It needs cc, valgrind, and Debian's libsodium23 and libssl3. Times are the CPU time of the check and its children.
"""

import argparse
import hashlib
import os
import random
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from pytest_leakage import Native, measure_constant_time

SUBJECTS = Path(__file__).parents[1] / "tests" / "native" / "subjects.c"
KEY = hashlib.sha256(b"key").digest()
AGAINST_KEY = f"secret,hex:{KEY.hex()},32"
BLOCK = f"hex:{KEY[:16].hex()}"
SODIUM, OPENSSL, GLIBC, OWN = "libsodium.so.23", "libcrypto.so.3", "libc.so.6", "./subjects.so"
DRIVER = """
#include <unistd.h>
long sodium_init(), sodium_memcmp(), crypto_scalarmult(), EVP_CIPHER_CTX_new(), EVP_aes_128_ecb(), EVP_EncryptInit_ex(),
    EVP_EncryptUpdate(), AES_set_encrypt_key(), AES_encrypt(), memcmp(), early_exit(), compare(), square_and_multiply(),
    dividend(), one_in_256();
unsigned char secret[32], key[32] = {%s}, point[32] = {9}, out[64], state[244];
volatile char mark;
int main(void) {
    sodium_init();
    long context = EVP_CIPHER_CTX_new();
    while (read(0, secret, 32) == 32) { %s; mark = 1; %s; mark = 2; }
}
"""


class Row(NamedTuple):
    """A function, its right verdict, and the same call in C for lackey."""

    name: str
    native: Native
    size: int
    leaks_by: str
    call: str
    before: str = ""


ROWS = [
    Row(
        "libsodium's compare",
        Native(SODIUM, "sodium_memcmp", AGAINST_KEY, init="sodium_init"),
        32,
        "",
        "sodium_memcmp(secret, key, 32L)",
    ),
    Row(
        "OpenSSL's EVP AES",
        Native(
            OPENSSL,
            "EVP_EncryptUpdate",
            f"context,out:32,out:4,{BLOCK},16",
            setup="EVP_EncryptInit_ex(context=EVP_CIPHER_CTX_new(),EVP_aes_128_ecb(),null,secret,null)",
        ),
        16,
        "",
        "EVP_EncryptUpdate(context, out, state, key, 16)",
        "EVP_EncryptInit_ex(context, EVP_aes_128_ecb(), 0L, secret, 0L)",
    ),
    Row(
        "libsodium's X25519",
        Native(SODIUM, "crypto_scalarmult", "out:32,secret,hex:09" + "00" * 31, init="sodium_init"),
        32,
        "",
        "crypto_scalarmult(out, secret, point)",
    ),
    Row("even compare", Native(OWN, "compare", AGAINST_KEY), 32, "", "compare(secret, key, 32L)"),
    Row("early-exit compare", Native(OWN, "early_exit", AGAINST_KEY), 32, "branch", "early_exit(secret, key, 32L)"),
    Row("glibc's memcmp", Native(GLIBC, "memcmp", AGAINST_KEY), 32, "branch address", "memcmp(secret, key, 32L)"),
    Row("square and multiply", Native(OWN, "square_and_multiply"), 32, "branch", "square_and_multiply(secret)"),
    Row(
        "OpenSSL's table AES",
        Native(
            OPENSSL,
            "AES_encrypt",
            f"{BLOCK},out:16,schedule",
            setup="AES_set_encrypt_key(secret,128,schedule=out:244)",
            returns="void",
        ),
        16,
        "address",
        "AES_encrypt(key, out, state)",
        "AES_set_encrypt_key(secret, 128, state)",
    ),
    Row("a secret divided by 3329", Native(OWN, "dividend"), 32, "division", "dividend(secret)"),
    Row("a branch on one key in 256", Native(OWN, "one_in_256"), 32, "branch", "one_in_256(secret)"),
]


def cpu_seconds() -> float:
    """Of this process and of its children that have ended."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def marked_line(function: str) -> str:
    """Where the subjects' source says that a function leaks; or nothing."""
    lines = enumerate(SUBJECTS.read_text().splitlines(), 1)
    return next((f"subjects.c:{number}" for number, line in lines if f"/* @{function} */" in line), "")


def lackey(row: Row, count: int) -> tuple[int, float]:
    """How many distinct traces so many secrets give under lackey, and the CPU seconds that each run adds there."""
    Path("driver.c").write_text(DRIVER % (",".join(map(str, KEY)), row.before, row.call))
    libraries = [OWN, f"-l:{SODIUM}", f"-l:{OPENSSL}"]
    subprocess.run(["cc", "-w", "-fno-builtin", "-no-pie", "driver.c", *libraries, "-o", "driver"], check=True)
    symbols = subprocess.run(["nm", "driver"], check=True, capture_output=True).stdout.splitlines()
    mark = b" S %08x,1\n" % next(int(line.split()[0], 16) for line in symbols if line.endswith(b" mark"))
    rng = random.Random(0)
    secrets = [KEY[: 2 * n % 32] + rng.randbytes(32 - 2 * n % 32) for n in range(count)]
    seconds = []
    for fed in ([KEY], [KEY, *secrets]):  # The first call is discarded, and its process gives the cost of starting.
        started = cpu_seconds()
        command = ["valgrind", "--tool=lackey", "--trace-mem=yes", "--log-file=log", "./driver"]
        subprocess.run(command, input=b"".join(fed), check=False)
        seconds.append(cpu_seconds() - started)
    return len(set(Path("log").read_bytes().split(mark)[3::2])), (seconds[1] - seconds[0]) / count


def measure(row: Row, seed: int) -> list[str]:
    """The cells of one row. It raises if the verdict, the kind or the line is wrong."""
    started = cpu_seconds()
    result = measure_constant_time(row.native, secrets=row.size, seed=seed)
    seconds, found = cpu_seconds() - started, result.instructions
    kind = found.difference.kind if found.difference else ""
    right = kind in row.leaks_by.split() if row.leaks_by else result.passed
    if not right or marked_line(row.native.function) not in ("", result.location):
        raise SystemExit(f"{row.name}: {result.verdict}, {result.reason}")
    each = f"{1000 * seconds / found.runs:.2f}" if result.passed else ""
    return [f"{result.verdict} {kind}".strip(), result.location, f"{found.runs:,}", f"{seconds:.2f}", each]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lackey-runs", type=int, default=16, help="secrets to trace under lackey; 0 for none")
    options = parser.parse_args()
    beside = options.lackey_runs and shutil.which("valgrind")
    header = ["function", "verdict", "location", "calls", "seconds", "ms a call"]
    header += [f"lackey: traces of {options.lackey_runs} secrets", "ms a call"] * bool(beside)
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run(["cc", "-O2", "-g", "-shared", "-fPIC", "-pthread", SUBJECTS, "-o", OWN], check=True)
        measure_constant_time(ROWS[4].native, secrets=32)  # So that no row pays for the imports.
        for row in ROWS:
            cells = [row.name, *measure(row, options.seed)]
            if beside:
                distinct, seconds = lackey(row, options.lackey_runs)
                cells += [str(distinct), f"{1000 * seconds:.0f}" if seconds > 0.05 else "not resolved"]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
