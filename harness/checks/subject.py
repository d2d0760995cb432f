"""From a check's arguments, and the configured defaults, to what is run and what is seen of it."""

from collections.abc import Callable
from typing import Any

from pytest_leakage.harness import scope
from pytest_leakage.harness.observers.naming import Observe
from pytest_leakage.harness.observers.view import ECHO, Ignore, View
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.harness.targets.echo import WithoutEcho
from pytest_leakage.harness.targets.function import as_target
from pytest_leakage.harness.targets.wrapped import WithSetup


def choose_subject(
    target: object, observe: Observe, ignore: Ignore, setup: Callable[[Any], object] | None = None
) -> tuple[Target, View]:
    """The target, with its set-up if there is one, and the view of its runs."""
    chosen = as_target(target)
    if setup is None:
        chosen.require_secret()
    else:
        chosen = WithSetup(chosen, setup)
    view = View(scope.chosen("observe", observe), chosen.traits, scope.chosen("ignore", ignore))
    return WithoutEcho(chosen) if ECHO in view.ignored else chosen, view
