"""The shuffle guard's findings, in words."""

from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.harness.stats.shuffle import ALARM_SHUFFLES, SUSPICION_SHUFFLES, Dependence, dependences
from pytest_leakage.reports.results.leakage import Guard

STATE = "the program keeps state between runs, or its replies or stderr come a request late (see settle=)"
CLOCK = "its coins may be seeded by the clock, or it caches or keeps state"
FINDINGS = {
    Dependence.PREVIOUS_SECRET: ("an output depends on the previous secret", STATE),
    Dependence.EARLIER_SECRET: ("an output depends on an earlier secret", STATE),
    Dependence.REPEATS_TOO_OFTEN: ("outputs repeat in streaks", CLOCK),
    Dependence.DRIFT: ("outputs drift during the test", CLOCK),
    Dependence.PREVIOUS_RUN: (
        "an output depends on the previous run",
        "the program keeps state, such as a counter",
    ),
    Dependence.REPEATS_TOO_SELDOM: ("outputs take turns", "the program keeps state, such as a counter"),
    Dependence.OPENING: (
        "the first runs differ from the rest",
        "the program warms up, or reorders requests that arrive together (see pipeline=)",
    ),
}


def shuffle_guard(secret: Ints, output: Ints) -> Guard:
    found = dependences(secret, output, ALARM_SHUFFLES)
    if not found:
        return Guard("shuffle", False, "no output was seen to depend on earlier runs or to drift")
    symptoms, causes = zip(*(words for kind, words in FINDINGS.items() if kind in found), strict=True)
    likely = "; or ".join(list(dict.fromkeys(causes))[:2])
    return Guard("shuffle", True, f"runs are not independent ({', '.join(symptoms[:3])}): {likely}")


def looks_suspicious(secret: Ints, output: Ints) -> bool:
    """The guard is weakest on few runs, so a near miss calls for more before a pass."""
    return bool(dependences(secret, output, SUSPICION_SHUFFLES))
