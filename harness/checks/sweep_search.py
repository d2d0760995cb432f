"""The order in which a sweep tries its settings: first the defence of the edges, then which columns can stay.

1. Each setting is drawn once with no columns, and gets one trial of each attacker.
2. Those that passed are drawn afresh and get the full trials, highest utility first. The first to pass again is the
   mildest. If none does, the last resorts are tried.
3. If the graph has columns, the settings that passed are tried with all of them. If the mildest then fails, each column
   in turn is coarsened and dropped while the others are kept.
4. If no single change is enough, columns are added one by one, from the one that gives away the least, each as fine as
   still passes. What passes in these two steps is confirmed as in the second.

A release that is to be written should pass its owner's audit too. So the search looks for one that stays below the
limit by twice the range of its trials, or by half the limit, and takes a narrower pass only if there is none.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

import msgspec

from pytest_leakage.attacks.defences.coarsening import coarsened
from pytest_leakage.attacks.defences.methods import METHODS
from pytest_leakage.attacks.defences.release import Release
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.seeding import generator
from pytest_leakage.attacks.sweep.draws import Draw, try_setting
from pytest_leakage.attacks.sweep.settings import Setting
from pytest_leakage.harness.checks.argument_types import Where
from pytest_leakage.harness.cluster import ordered_map
from pytest_leakage.reports.results.graph import ColumnRisk
from pytest_leakage.reports.results.sweep import SweepPoint

BANDS = (10, 3)
"""The numbers of values that a column is coarsened to."""


class SweepSearch:
    """`template` is the draw that every other is a variation of. `real` is the graph to draw a real release from."""

    def __init__(self, template: Draw, real: Graph | None, executor: Where, show: Callable[[float, str], None]) -> None:
        self._template, self._real, self._executor, self._show = template, real, executor, show
        self._columns = {**template.original.node_attributes, **template.original.edge_attributes}
        self._seeds = generator(template.seed)
        self._settings: list[Setting] = []
        self.points: list[SweepPoint] = []
        self.column_risks: dict[tuple[str, str], ColumnRisk] = {}
        self.mildest: SweepPoint | None = None
        self.release: Release | None = None
        """The very release with which `mildest` passed its second draw, if a real one is wanted."""
        self._narrow: tuple[int, Release | None] | None = None
        """The first real release that passed, but with too little margin, and the place of its point."""

    def run(self, settings: Sequence[Setting], last_resorts: Sequence[Setting]) -> None:
        # Adding a column makes no release safer, so those without any show which defences are worth having.
        self._try(settings)
        self._confirm()
        for setting in last_resorts:
            if self.mildest is None:
                self._try([setting])
                self._confirm()
        if self.mildest is None and self._narrow is not None:
            at, self.release = self._narrow
            self.mildest = self.points[at] = msgspec.structs.replace(self.points[at], passed=True)
        if not self._columns:
            return
        chosen = self.mildest or min(self.points, key=lambda point: point.reidentified)
        base = self._settings[self.points.index(chosen)]
        stronger = [setting for setting, point in zip(self._settings, self.points, strict=True) if point.passed]
        whole = self._with_all(base)
        if not self._try([whole, *map(self._with_all, stronger)])[0] or not self._confirm(whole):
            changes = [(name, bands) for name in whole.kept for bands in (*self._bands(name), 0)]
            self._try([whole.with_column(name, bands) for name, bands in changes])
            if not self._confirm() and self.mildest:
                self._add_one_by_one(base, whole.kept)
                self._confirm()

    def _with_all(self, setting: Setting) -> Setting:
        refused = () if METHODS[setting.method].takes_edge_columns else self._template.original.edge_attributes
        return replace(setting, kept=tuple(sorted(name for name in self._columns if name not in refused)))

    def _bands(self, name: str) -> list[int]:
        """Those that change the column, and leave something of it."""
        values = self._columns[name]
        return [bands for bands in BANDS if 1 < _distinct(coarsened(values, bands)) < _distinct(values)]

    def _add_one_by_one(self, setting: Setting, names: Sequence[str]) -> None:
        """From the column that gives away the least, each as fine as still passes."""
        bits = {name: column.bits for (name, _), column in self.column_risks.items()}
        for name in sorted(names, key=lambda name: bits.get(name, 0)):
            finer = (setting.with_column(name, bands) for bands in (None, *self._bands(name)))
            setting = next((each for each in finer if self._try([each])[0]), setting)

    def _try(self, settings: Sequence[Setting]) -> list[bool]:
        """Whether each passes one trial of each attacker. A setting is tried only once."""
        first = len(self._settings)
        for setting in settings:
            if setting not in self._settings:
                self._settings.append(setting)
        new, plan = self._settings[first:], self._template.plan
        plan = plan if plan.counts_people else replace(plan, trials=1)
        draws = [replace(self._template, setting=setting, plan=plan, seed=self._seed()) for setting in new]
        for outcome, setting in zip(ordered_map(self._executor, try_setting, draws), new, strict=True):
            # The luck of another draw of the edges must not outweigh what a column adds.
            alike = (
                point for point in self.points if (point.method, point.options) == (setting.method, setting.options)
            )
            of_edges = next((point.measures for point in alike), {}) if setting.kept or setting.coarsened else {}
            measures = outcome.measures | {name: share for name, share in of_edges.items() if name != "columns"}
            point = SweepPoint(
                method=setting.method,
                options=setting.options,
                label=setting.label(self._columns),
                reidentified=outcome.reidentified,
                passed=outcome.passed,
                utility=fmean(measures.values() or [0]),
                measures=measures,
                kept=setting.kept,
                coarsened=setting.coarsened,
                dropped=setting.dropped(self._columns),
                exposed=outcome.exposed,
            )
            self.points.append(point)
            for column in outcome.columns:
                if column.name in setting.kept:
                    self.column_risks.setdefault((column.name, column.of), column)
            self._show(len(self.points) / (len(self._settings) + 1), point.label)
        return [self.points[self._settings.index(setting)].passed for setting in settings]

    def _confirm(self, only: Setting | None = None) -> bool:
        """Draw afresh what passed and would be milder, highest utility first. Returns whether one passed again."""
        for at, point in sorted(enumerate(self.points), key=lambda entry: -entry[1].utility):
            setting = self._settings[at]
            milder = self.mildest is None or point.utility > self.mildest.utility
            if not (point.passed and milder and point.confirmation is None and only in (None, setting)):
                continue
            self._show(len(self.points) / (len(self.points) + 1), f"confirming {point.label}")
            draw = replace(self._template, setting=setting, baseline=None, seed=self._seed())
            if self._real is None:
                [outcome] = ordered_map(self._executor, try_setting, [draw])
            else:
                outcome = try_setting(replace(draw, original=self._real, for_real=True))
            self.points[at] = msgspec.structs.replace(
                point,
                confirmation=outcome.reidentified,
                reidentified=max(outcome.reidentified, point.reidentified),
                passed=outcome.passed and outcome.has_margin,
                exposed=outcome.exposed,
            )
            if outcome.passed and not outcome.has_margin:
                self._narrow = self._narrow or (at, outcome.release)
            elif outcome.passed:
                self.mildest, self.release = self.points[at], outcome.release
                return True
        return False

    def _seed(self) -> int:
        return int(self._seeds.integers(2**63))


def _distinct(values: Sequence[object]) -> int:
    return len({str(value) for value in values if value is not None})
