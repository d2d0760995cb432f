"""From the options that describe a graph check, typed or in a spec file, to an audit or a sweep."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.graph import assert_reidentification, require_limit
from pytest_leakage.harness.checks.lifecycle import require_pass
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
    return partial(_assert_sweep if sweeps else assert_reidentification, graph, **options)


def _assert_sweep(graph: str, **options: Any) -> object:
    __tracebackhide__ = True
    from pytest_leakage.harness.checks.sweep import sweep_defences

    require_limit(options.get("max_fraction"), options.get("max_exposed"))
    return require_pass(sweep_defences(graph, **options))
