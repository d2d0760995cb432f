"""From the options that describe a graph check, typed or in a spec file, to an audit or a sweep."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import assert_reidentification, needing_a_limit
from pytest_leakage.harness.checks.lifecycle import asserting
from pytest_leakage.harness.options import OPTIONS, Use


def graph_check(options: dict[str, Any], spelled: Callable[[str], str]) -> Callable[[], object]:
    """The call that the options stand for. `spelled` gives an option's name as the user writes it."""
    options = dict(options)
    graph = options.pop("graph")
    sweeps = options.pop("sweep", False) or "write_release" in options
    for name in options.keys() & OPTIONS.keys():
        if sweeps and not OPTIONS[name].use & Use.SWEEP:
            raise LeakageError(
                f"{spelled(name)} belongs to the audit of a release, and a sweep makes releases of its own. "
                f"Remove it, and give the original as {spelled('graph')}."
            )
        if not sweeps and not OPTIONS[name].use & Use.GRAPH:
            raise LeakageError(f"{spelled(name)} needs {spelled('sweep')}.")
    if not sweeps:
        return partial(assert_reidentification, graph, **options)
    from pytest_leakage.harness.checks.sweep import sweep_defences

    return partial(asserting(needing_a_limit(sweep_defences), "sweep_defences"), graph, **options)
