"""The settings that a sweep tries."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

from pytest_leakage.attacks.defences.methods import METHODS, checked_strength
from pytest_leakage.errors import LeakageError

Methods = str | Iterable[str] | Mapping[str, float | Iterable[float] | None] | None


@dataclass(frozen=True)
class Setting:
    """The arguments of one call of `anonymize`."""

    method: str
    options: dict[str, Any]
    kept: tuple[str, ...] = ()
    coarsened: dict[str, int] = field(default_factory=dict)

    def with_column(self, name: str, bands: int | None) -> "Setting":
        """With this column kept if `bands` is None, dropped if it is 0, and otherwise coarsened to so many values."""
        kept = [other for other in self.kept if other != name] + [name] * (bands is None)
        coarsened = {other: count for other, count in self.coarsened.items() if other != name}
        return replace(self, kept=tuple(sorted(kept)), coarsened=coarsened | ({name: bands} if bands else {}))

    def dropped(self, columns: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in columns if name not in self.kept and name not in self.coarsened)

    def label(self, columns: Iterable[str]) -> str:
        """`columns` are those that the original has."""
        parts = [self.method, *(f"{name}={value}" for name, value in self.options.items())]
        dropped = self.dropped(columns)
        if dropped and not self.kept and not self.coarsened:
            return ", ".join([*parts, "no columns"])
        parts += [f"{name} in {bands} values" for name, bands in self.coarsened.items()]
        return ", ".join([*parts, *(f"no {name}" for name in dropped)])


LAST_RESORTS = (Setting("hay", {"noise": 0.9}), Setting("hay", {"noise": 1.0}))
"""They leave next to nothing of a graph, so they are tried only if nothing else passes."""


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
