"""The settings that a sweep tries, and one try of one: release, attack, compare."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from pytest_leakage.attacks.defences.anonymizing import anonymize
from pytest_leakage.attacks.defences.methods import METHODS, checked_strength
from pytest_leakage.attacks.risk.assessment import assess
from pytest_leakage.attacks.risk.trials import Plan
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.attacks.utility import Baseline, measure_utility
from pytest_leakage.errors import LeakageError

Methods = str | Iterable[str] | Mapping[str, float | Iterable[float] | None] | None


class Setting(NamedTuple):
    method: str
    options: dict[str, Any]

    @property
    def label(self) -> str:
        return ", ".join([self.method, *(f"{name}={value}" for name, value in self.options.items())])


def list_settings(methods: Methods, nodes: int, edges: int) -> list[Setting]:
    """Every method by default, and a method's own five strengths unless a mapping gives others."""
    if not isinstance(methods, Mapping):
        methods = dict.fromkeys(METHODS if methods is None else _listed(methods))
    settings = []
    for method, strengths in methods.items():
        parameter = METHODS[method].parameter if method in METHODS else None
        if parameter is None:
            checked_strength(method, {"the strengths": strengths} if strengths else {})
            settings.append(Setting(method, {}))
            continue
        for strength in parameter.strengths(nodes, edges) if strengths is None else _listed(strengths):
            checked_strength(method, {parameter.name: strength})
            plain = int(strength) if isinstance(strength, Integral) else float(strength)
            settings.append(Setting(method, {parameter.name: plain}))
    if not settings:
        raise LeakageError(f"there is nothing to sweep. Name some of {', '.join(METHODS)}, with strengths.")
    return settings


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | Real) else list(values)


@dataclass(frozen=True)
class Draw:
    """A job for a worker. Its outcome depends on nothing else."""

    original: Baseline
    """Its graph has each node's place as its id."""
    setting: Setting
    plan: Plan
    limit: float | None
    seed: int
    with_utility: bool


def try_setting(draw: Draw) -> tuple[float, dict[str, float]]:
    """The share that is named, and how much of each property survives: nothing, if no edge is left."""
    release = anonymize(draw.original.graph, draw.setting.method, seed=draw.seed, **draw.setting.options)
    truth = np.array([release.truth[node] for node in release.arrays.ids], np.int64)
    outcome = assess(Pairing(release.arrays, draw.original.graph, truth), draw.plan, draw.seed, draw.limit)
    if not draw.with_utility or not len(release.arrays.edges):
        return outcome.reidentified, {}
    measures = measure_utility(release.arrays, draw.original, truth=release.truth).measures
    return outcome.reidentified, {name: measure.similarity for name, measure in measures.items()}
