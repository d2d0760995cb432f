"""What the clock compares when the secrets are given as a size in bytes."""

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.native.secrets import MAX_SECRET_BYTES
from pytest_leakage.harness.sampling.budget import Budget
from pytest_leakage.harness.sampling.secrets import RandomBytes

FIRST_BYTES = 256
LEAST_RUNS, MOST_RUNS = 64 * FIRST_BYTES, 400 * FIRST_BYTES
MOST_SECONDS = 10
FIRST_BYTE_SHARE = 0.2
"""Of the chance of a wrong fail, what the search over the first byte may spend."""
NEAR_MATCHES = (
    "do not reach code that only a near match runs. For a compare, give one secret that is wrong early and one that "
    "is wrong late."
)
TRIED = f"Each value of the first byte was timed too, with no leak proven. But these secrets {NEAR_MATCHES}"
NOT_TRIED = f"Zeros and random bytes {NEAR_MATCHES}"


def zeros_and_random(size: int) -> dict[str, object]:
    """A fixed secret against random ones."""
    if isinstance(size, bool) or not 1 <= size <= MAX_SECRET_BYTES:
        raise LeakageError(f"as a size, secrets must be 1 to {MAX_SECRET_BYTES:,} bytes, not {size!r}.")
    return {"zeros": bytes(size), "random": RandomBytes(size)}


def first_bytes(size: int) -> dict[str, object]:
    """One of these gets a step further in a compare that exits early, whatever it is compared with."""
    return {f"first byte {first:02x}": bytes([first]).ljust(size, b"\0") for first in range(FIRST_BYTES)}


def budget_for_first_bytes(whole: Budget, size: int) -> Budget | None:
    """At most half of the budget; None if that is too little, or if an exact number of runs is asked for.

    Python has one object for each single byte, so those cannot be copied, and would differ by where they lie.
    """
    runs = min(whole.runs // 2 // FIRST_BYTES * FIRST_BYTES, MOST_RUNS)
    if not whole.stop_early or runs < LEAST_RUNS or size == 1:
        return None
    return Budget(runs, min(whole.seconds / 2, MOST_SECONDS), stop_early=True)
