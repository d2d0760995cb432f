"""What a check is held to."""

from dataclasses import dataclass

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.metrics import CAPACITY, Metric
from pytest_leakage.harness.stats.capacity import BIT

MAX_SECRETS = 20_000
WATCH_SHARE = 0.004
"""Of the chance of a wrong fail, what each watch may spend."""
MOST_WATCHES = 7
PAIRED_SHARE, TIMED_PAIRED_SHARE = 0.5, 0.85
"""Where no leak at all is allowed, what the paired bets may spend of it: in general, and if time is observed."""


@dataclass(frozen=True)
class Criteria:
    """The bound, and how sure a verdict on it must be."""

    bits: float | None
    """The bound. Without one there are figures but no verdict."""
    metric: Metric = CAPACITY
    confidence: float = 0.99
    bound_source: str = ""
    max_degree: int = 3
    strict: bool = False
    """Whether any proven leak fails the check, however small."""
    repeats: int = 1
    """How many runs with one secret the observer sees. The bound is on all of them together."""
    share: float = 1.0
    """The part of the allowed error that this attempt may spend."""

    @property
    def nats(self) -> float:
        """The most that one run may be shown to leak for a pass, in nats."""
        return 0.0 if self.bits is None else self.bits * BIT / self.repeats

    @property
    def fails_above(self) -> float:
        """The lower limit on all the runs that the observer sees, in nats, past which the check fails."""
        return 0.0 if self.strict else self.nats * self.repeats

    @property
    def risk(self) -> float:
        """The chance allowed to a wrong pass, and also to a wrong fail."""
        return self.share * (1 - self.confidence) / 2

    def paired_risk(self, *, timed: bool) -> float:
        """The part of `risk` for the paired bets. They bound no bits, so they matter only where none are allowed."""
        if self.bits is None or self.fails_above:
            return 0.0
        return self.risk * (TIMED_PAIRED_SHARE if timed else PAIRED_SHARE)

    def lower_risk(self, *, watch: bool, timed: bool = False) -> float:
        """The part of `risk` for the lower limit of one watch, or for that of the observation."""
        rest = self.risk * (1 - MOST_WATCHES * WATCH_SHARE) - self.paired_risk(timed=timed)
        risk = self.risk * WATCH_SHARE if watch else rest
        return risk / (1 if self.repeats == 1 else 2)  # Single runs and groups each have a limit.


def check_secret_count(count: int) -> None:
    """Raise unless so many secrets can be measured."""
    if count < 2:
        raise LeakageError(f"a check needs at least two different secrets to tell apart, and has {count}.")
    if count > MAX_SECRETS:
        raise LeakageError(
            f"more than {MAX_SECRETS:,} secrets are too many to measure one by one. Take a sample, group them "
            "with AnyOf, or give a Hypothesis strategy to search."
        )
