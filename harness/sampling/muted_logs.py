"""The guard on logs that are made only if their level is switched on, as behind `logger.isEnabledFor`.

The runs that count must go as they would unwatched, so code that asks is told the truth. Further runs then tell it that
every level is on, and watch what it logs and prints. Those runs are of other code, so they bar a pass but fail nothing.

An installed package's own loggers stay off, as a database driver's would show every query. The result lists them.
"""

from collections.abc import Iterable, Set
from contextlib import closing
from itertools import product

from pytest_leakage.harness.guards.kept_secrets import WATCHED_TEXTS
from pytest_leakage.harness.sampling.apart import Comparison, WatchApart
from pytest_leakage.harness.sampling.trial import Trial
from pytest_leakage.harness.targets.base import Mode
from pytest_leakage.harness.targets.function.call_tracer import is_installed
from pytest_leakage.harness.targets.function.logs import switched_on
from pytest_leakage.harness.targets.run import LOGS
from pytest_leakage.reports.results.leakage import Guard

MUTED_LOGS = "muted logs"
ALARM = (
    "the secret shows in {} once every level of the logger {} is switched on: switch it on in the test to "
    'measure that or, if no observer can read it, pass ignore="{}"'
)
CUT_SHORT = (
    "the time ran out while watching {} with every level of the logger {} switched on: raise max_seconds "
    'or, if no observer can read it, pass ignore="{}"'
)
ENOUGH_RUNS = 1024
STANDARD_LOGGERS = frozenset({"asyncio", "concurrent", "multiprocessing"})
"""The standard library has no others, so a logger named `email` or `queue` is the user's."""
UNSEEN = "logs that {} would make at a level that is switched off"


def guard_muted_logs(
    loggers: Set[str], trial: Trial, mode: Mode, comparisons: Iterable[Comparison], deadline: float
) -> tuple[list[Guard], list[str]]:
    """The alarm if there is one, and in words what stays unseen. `loggers` were asked for a level that is off."""
    if not loggers or LOGS not in trial.view.watched:
        return [], []
    own = {name for name in loggers if not _is_installed(name)}
    others = sorted({name.partition(".")[0] for name in loggers - own})
    unseen = [UNSEEN.format(" and ".join(others))] if others else []
    names = [name for name in WATCHED_TEXTS if name in trial.view.watched]
    for name, comparison in product(names, comparisons if own else ()):
        with switched_on(own), closing(trial.target.open(mode.alone())) as session:
            watch = WatchApart(name, trial.view, comparison, deadline)
            # The question may come in only some of the check's runs, so it takes as many to see what follows.
            found, _ = watch.run(lambda plan: session.run(plan.requests), min(comparison.runs, ENOUGH_RUNS))
        leaks = max(found.lower, found.high_estimate) > (comparison.criteria.bits or 0)
        if leaks or found.too_short:
            detail = (ALARM if leaks else CUT_SHORT).format(WATCHED_TEXTS[name], " and ".join(sorted(own)), name)
            return [Guard(MUTED_LOGS, True, detail)], unseen
    return [], unseen


def _is_installed(logger: str) -> bool:
    package = logger.partition(".")[0]
    return package in STANDARD_LOGGERS or is_installed(package)
