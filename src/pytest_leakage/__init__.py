"""Turn privacy claims into tests.

Names are imported on first use, so that loading the pytest plugin costs a suite nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_leakage.attacks.defences import anonymize as anonymize
    from pytest_leakage.attacks.matching.api import match_graphs as match_graphs
    from pytest_leakage.attacks.matching.base import Matching as Matching
    from pytest_leakage.attacks.matching.base import Problem as Problem
    from pytest_leakage.attacks.mobility import contact_graph as contact_graph
    from pytest_leakage.attacks.reading import load_graph as load_graph
    from pytest_leakage.attacks.utility import measure_utility as measure_utility
    from pytest_leakage.errors import CheckFailed as CheckFailed
    from pytest_leakage.errors import LeakageError as LeakageError
    from pytest_leakage.harness.checks.conformance import assert_conformance as assert_conformance
    from pytest_leakage.harness.checks.conformance import measure_conformance as measure_conformance
    from pytest_leakage.harness.checks.constant_time import assert_constant_time as assert_constant_time
    from pytest_leakage.harness.checks.constant_time import measure_constant_time as measure_constant_time
    from pytest_leakage.harness.checks.crossing import find_crossing as find_crossing
    from pytest_leakage.harness.checks.crossing import measure_crossing as measure_crossing
    from pytest_leakage.harness.checks.design import Design as Design
    from pytest_leakage.harness.checks.dp import analyze_dp as analyze_dp
    from pytest_leakage.harness.checks.dp import assert_dp as assert_dp
    from pytest_leakage.harness.checks.dp import assert_dp_traces as assert_dp_traces
    from pytest_leakage.harness.checks.dp import measure_dp as measure_dp
    from pytest_leakage.harness.checks.graph import assert_reidentification as assert_reidentification
    from pytest_leakage.harness.checks.graph import measure_reidentification as measure_reidentification
    from pytest_leakage.harness.checks.leakage import assert_leakage as assert_leakage
    from pytest_leakage.harness.checks.leakage import measure_leakage as measure_leakage
    from pytest_leakage.harness.checks.sweep import sweep_defences as sweep_defences
    from pytest_leakage.harness.checks.traces import analyze_traces as analyze_traces
    from pytest_leakage.harness.checks.traces import assert_traces as assert_traces
    from pytest_leakage.harness.metrics import Gain as Gain
    from pytest_leakage.harness.observers import Clock as Clock
    from pytest_leakage.harness.observers import FilesWritten as FilesWritten
    from pytest_leakage.harness.observers import JsonField as JsonField
    from pytest_leakage.harness.observers import Length as Length
    from pytest_leakage.harness.observers import Mask as Mask
    from pytest_leakage.harness.observers import Number as Number
    from pytest_leakage.harness.observers import Time as Time
    from pytest_leakage.harness.sampling.dp.neighbours import Neighbours as Neighbours
    from pytest_leakage.harness.sampling.secrets import AnyOf as AnyOf
    from pytest_leakage.harness.stats.capacity import channel_capacity as channel_capacity
    from pytest_leakage.harness.stats.capacity import min_entropy_leakage as min_entropy_leakage
    from pytest_leakage.harness.targets import Command as Command
    from pytest_leakage.harness.targets import Persistent as Persistent
    from pytest_leakage.harness.targets import Run as Run
    from pytest_leakage.harness.targets.function import Batched as Batched
    from pytest_leakage.harness.targets.native import Call as Call
    from pytest_leakage.harness.targets.native import Native as Native
    from pytest_leakage.harness.targets.process.live import watch as watch
    from pytest_leakage.harness.targets.service import Http as Http
    from pytest_leakage.harness.targets.service import Service as Service
    from pytest_leakage.harness.targets.service import Wire as Wire
    from pytest_leakage.reports.json_file import read_audit as read_audit
    from pytest_leakage.reports.results.base import Verdict as Verdict
    from pytest_leakage.reports.results.constant_time import ConstantTimeResult as ConstantTimeResult
    from pytest_leakage.reports.results.dp import DpResult as DpResult
    from pytest_leakage.reports.results.graph import GraphResult as GraphResult
    from pytest_leakage.reports.results.leakage import LeakageResult as LeakageResult

_EXPORTS = {
    "attacks.defences": ["anonymize"],
    "attacks.matching.api": ["match_graphs"],
    "attacks.matching.base": ["Matching", "Problem"],
    "attacks.mobility": ["contact_graph"],
    "attacks.reading": ["load_graph"],
    "attacks.utility": ["measure_utility"],
    "errors": ["CheckFailed", "LeakageError"],
    "harness.checks.conformance": ["assert_conformance", "measure_conformance"],
    "harness.checks.constant_time": ["assert_constant_time", "measure_constant_time"],
    "harness.checks.crossing": ["find_crossing", "measure_crossing"],
    "harness.checks.design": ["Design"],
    "harness.checks.dp": ["analyze_dp", "assert_dp", "assert_dp_traces", "measure_dp"],
    "harness.checks.graph": ["assert_reidentification", "measure_reidentification"],
    "harness.checks.leakage": ["assert_leakage", "measure_leakage"],
    "harness.checks.sweep": ["sweep_defences"],
    "harness.checks.traces": ["analyze_traces", "assert_traces"],
    "harness.metrics": ["Gain"],
    "harness.observers": ["Clock", "FilesWritten", "JsonField", "Length", "Mask", "Number", "Time"],
    "harness.sampling.dp.neighbours": ["Neighbours"],
    "harness.sampling.secrets": ["AnyOf"],
    "harness.stats.capacity": ["channel_capacity", "min_entropy_leakage"],
    "harness.targets": ["Command", "Persistent", "Run"],
    "harness.targets.function": ["Batched"],
    "harness.targets.native": ["Call", "Native"],
    "harness.targets.process.live": ["watch"],
    "harness.targets.service": ["Http", "Service", "Wire"],
    "reports.json_file": ["read_audit"],
    "reports.results.base": ["Verdict"],
    "reports.results.constant_time": ["ConstantTimeResult"],
    "reports.results.dp": ["DpResult"],
    "reports.results.graph": ["GraphResult"],
    "reports.results.leakage": ["LeakageResult"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
