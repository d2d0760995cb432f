"""Instruction traces of real libraries and of known leaks: verdict, line and time, beside valgrind's lackey.

It needs cc, valgrind, and Debian's libsodium23 and libssl3. Times are the CPU time of the check and its children.
"""

import hashlib
import random
import resource
import subprocess
from pathlib import Path
from typing import NamedTuple

from tables import detail, table

from pytest_leakage import Native, measure_constant_time

SUBJECTS = Path(__file__).parents[1] / "tests" / "native" / "subjects.c"
KEY = hashlib.sha256(b"key").digest()
AGAINST_KEY = f"secret,hex:{KEY.hex()},32"
BLOCK = f"hex:{KEY[:16].hex()}"
SODIUM, OPENSSL, GLIBC, OWN = "libsodium.so.23", "libcrypto.so.3", "libc.so.6", "./subjects.so"
LACKEY_SECRETS = 16
DRIVER = """
#include <unistd.h>
long sodium_init(), crypto_scalarmult(), AES_set_encrypt_key(), AES_encrypt(), memcmp(), dividend(),
    one_in_256();
unsigned char secret[32], key[32] = {%s}, point[32] = {9}, out[64], state[244];
volatile char mark;
int main(void) {
    sodium_init();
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
        "libsodium's X25519",
        Native(SODIUM, "crypto_scalarmult", "out:32,secret,hex:09" + "00" * 31, init="sodium_init"),
        32,
        "",
        "crypto_scalarmult(out, secret, point)",
    ),
    Row("glibc's `memcmp`", Native(GLIBC, "memcmp", AGAINST_KEY), 32, "branch address", "memcmp(secret, key, 32L)"),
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
    Row("a secret dividend", Native(OWN, "dividend"), 32, "division", "dividend(secret)"),
    Row("a rare branch", Native(OWN, "one_in_256"), 32, "branch", "one_in_256(secret)"),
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


def measure(row: Row) -> tuple[str, float, int]:
    """The finding, the CPU seconds and the calls. It raises if the verdict, the kind or the line is wrong."""
    started = cpu_seconds()
    result = measure_constant_time(row.native, secrets=row.size, seed=0)
    seconds, found = cpu_seconds() - started, result.instructions
    kind = found.difference.kind if found.difference else ""
    right = kind in row.leaks_by.split() if row.leaks_by else result.passed
    if not right or marked_line(row.native.function) not in ("", result.location):
        raise AssertionError(f"{row.name}: {result.verdict}, {result.reason}")
    detail(row.name, location=result.location, calls=found.runs)
    return f"fail: {kind}" if kind else result.verdict, seconds, found.runs


@table("function", "ours", "seconds", "lackey")
def against_lackey(_):
    subprocess.run(["cc", "-O2", "-g", "-shared", "-fPIC", "-pthread", SUBJECTS, "-o", OWN], check=True)
    measure(ROWS[-1])  # So that no row pays for the imports.
    for row in ROWS:
        finding, seconds, calls = measure(row)
        traces, seconds_a_call = lackey(row, LACKEY_SECRETS)
        theirs = "differs" if traces > 1 else "same"
        if not row.leaks_by:  # The other functions are too small to time beside the start of valgrind.
            finding += f", {1000 * seconds / calls:.1f} ms a call"
            theirs += f", {1000 * seconds_a_call:.0f} ms a call"
        yield row.name, finding, f"{seconds:.1f}", theirs
