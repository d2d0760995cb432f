"""From a check's arguments, and the configured defaults, to what is run, what is seen of it and where that is saved."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.observers.channels import Length
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import ECHO, MASKED, Ignore, View
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.harness.targets.echo import WithoutEcho
from pytest_leakage.harness.targets.function import as_target
from pytest_leakage.harness.targets.run import Run
from pytest_leakage.harness.targets.wrapped import WithSetup
from pytest_leakage.harness.traces.format import SUFFIX
from pytest_leakage.harness.values.responses import read_response


def choose_subject(
    target: object, observe: Observe, ignore: Ignore, setup: Callable[[Any], object] | None = None
) -> tuple[Target, View]:
    """The target, with its set-up if there is one, and the view of its runs."""
    chosen = as_target(target)
    try:
        chosen.require_secret()
        is_sent = True
    except LeakageError:
        if setup is None:
            raise
        is_sent = False  # Only the set-up carries it, so a reply that holds it is no echo.
    chosen = chosen if setup is None else WithSetup(chosen, setup)
    view = View(scope.chosen("observe", observe), chosen.traits, scope.chosen("ignore", ignore))
    if ECHO not in view.ignored or not is_sent:
        return chosen, view
    # Only an observer who reads all of the body can work out its compressed length and its digest.
    whole = view.sees_all and not any(isinstance(one, Length) for one in view.observers.values())
    return WithoutEcho(chosen, whole=whole and MASKED not in view.ignored), view


def choose_expectation(expect: Callable[[Any], Any] | str | None) -> Callable[[Any], Any] | None:
    """`expect=` as a function. A pattern is sought in a program's two streams, or in how a return value prints."""
    if expect is None or callable(expect):
        return expect
    try:
        pattern = re.compile(expect)
    except (re.error, TypeError) as error:
        raise LeakageError(f"expect= takes a function of the run or a regular expression: {error}.") from None

    def matches(outcome: Any) -> bool:
        outcome = Run.returning(outcome) if read_response(outcome) else outcome
        texts = (outcome.stdout, outcome.stderr) if isinstance(outcome, Run) else (outcome,)
        return any(pattern.search(t.decode(errors="replace") if isinstance(t, bytes) else str(t)) for t in texts)

    return matches


def choose_trace_path(given: str | os.PathLike[str] | None) -> Path | None:
    """Where to save the runs: the argument, else a file in the configured folder, else nowhere."""
    here = scope.current()
    if given is not None or here.settings.save_traces is None:
        return None if given is None else Path(given)
    name = f"{here.test_id} {here.checks + 1}"
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", here.test_id.rpartition("/")[2]).strip("-")[:100]
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return Path(here.settings.save_traces, f"{readable}-{digest}{SUFFIX}")
