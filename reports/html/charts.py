"""Where things go in a chart.

Positions are percentages of the plot, so that a chart fills any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_uppercase

from pytest_leakage.reports.results.dp import DpResult
from pytest_leakage.reports.results.leakage import ALL_OTHERS, SECONDS, HeatMap, Look, Variable
from pytest_leakage.reports.text.numbers import time_unit

MOST_TICKS = 5
"""As many labels as fit across a phone."""
SHADES = 8
ROW_PIXELS = 28
ARC_PIXELS = 84


@dataclass(frozen=True)
class Axis:
    start: float
    """The value at the left, or at the top."""
    end: float
    ticks: dict[float, str]
    scale: Callable[[float], float] = float

    def at(self, value: float) -> float:
        """A value beyond either end is drawn at that end."""
        start, end = self.scale(self.start), self.scale(self.end)
        return round(100 * min(max((self.scale(value) - start) / (end - start), 0), 1), 2)

    def upright(self) -> "Axis":
        return Axis(self.end, self.start, self.ticks, self.scale)


def linear(values: Iterable[float | None], label: Callable[[float], str] = "{:.10g}".format) -> Axis:
    """The shortest axis that holds the values and ends on round numbers."""
    known = [value for value in values if value is not None]
    low, high = min(known), max(known)
    span = high - low or abs(high) or 1
    unit = 10 ** math.floor(math.log10(span / MOST_TICKS))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= MOST_TICKS)
    first = math.floor(round(low / step, 6))
    last = max(math.ceil(round(high / step, 6)), first + 1)
    return Axis(first * step, last * step, {n * step: label(n * step) for n in range(first, last + 1)})


def shares(values: Iterable[float | None]) -> Axis:
    return linear([0, *values], lambda share: f"{100 * share:g}%")


def times(edges: Sequence[float], unit: str) -> Axis:
    """From the first edge to the last, as the end bins of a histogram hold what lies beyond them."""
    name, size = time_unit(edges[-1]) if unit == SECONDS else ("", 1)
    wider = linear(edges, lambda time: f"{time / size:,.10g} {name}".rstrip())
    inside = {tick: label for tick, label in wider.ticks.items() if edges[0] <= tick <= edges[-1]}
    return Axis(edges[0], edges[-1], inside) if len(inside) > 1 else wider


def runs(history: Sequence[Look]) -> Axis:
    first, last = max(history[0].runs, 1), history[-1].runs
    rounds = [digit * 10**power for power in range(12) for digit in (1, 2, 5)]
    ticks = [tick for tick in rounds if first <= tick <= last]
    if len(ticks) > MOST_TICKS:
        ticks = [tick for tick in rounds[::3] if tick in ticks]
    labels = {float(tick): f"{tick:,}" for tick in ticks[:: 1 + len(ticks) // 6] or (first, last)}
    return Axis(first, max(last, first + 1), labels, lambda count: math.log(max(count, 1)))


def points(pairs: Iterable[tuple[float, float]], x: Axis, y: Axis) -> str:
    return " ".join(f"{x.at(across):g},{y.at(up):g}" for across, up in pairs)


def outline(counts: Sequence[int], edges: Sequence[float], x: Axis) -> str:
    """A histogram as a polygon, as tall as its tallest bin."""
    bins = zip(pairwise(edges), counts, strict=True)
    corners = [(edge, count) for sides, count in bins for edge in sides]
    return points([(edges[0], 0), *corners, (edges[-1], 0)], x, Axis(max(counts) or 1, 0, {}))


@dataclass(frozen=True)
class Regions:
    """The claims of (ε, δ) that a check has proved and refuted, as polygons."""

    x: Axis
    y: Axis
    proved: str
    refuted: list[str]


def regions(check: DpResult) -> Regions:
    """δ is on a scale of logarithms, with 0 one tick below the least power of ten."""
    deltas = [check.delta, check.tolerance or 0, *(point.delta for point in (*check.proved, *check.refuted))]
    least = min((delta for delta in deltas if delta > 0), default=1)
    powers = max(math.ceil(-math.log10(least)), 1)
    step = math.ceil(powers / (MOST_TICKS - 1))
    lowest = -step * math.ceil(powers / step)
    ticks = {10.0**power: f"{10.0**power:g}" for power in range(0, lowest - 1, -step)} | {0.0: "0"}
    y = Axis(1, 0, ticks, lambda delta: math.log10(delta) if delta else lowest - step)
    x = linear([0, 1.2 * check.epsilon, *(point.epsilon for point in (*check.proved, *check.refuted))])
    # Between two points only the limit of the one with the smaller ε is proved, so the edge is a staircase.
    ends = [*(point.epsilon for point in check.proved[1:]), x.end]
    stairs = [(at, point.delta) for point, end in zip(check.proved, ends, strict=False) for at in (point.epsilon, end)]
    proved = points([(0, 1), *stairs, (x.end, 1)], x, y) if any(delta < 1 for _, delta in stairs) else ""
    corners = [[(0, 0), (0, one.delta), (one.epsilon, one.delta), (one.epsilon, 0)] for one in check.refuted]
    return Regions(x, y, proved, [points(each, x, y) for each in corners])


def mostly_rare(table: HeatMap) -> bool:
    """Whether most of every secret's runs are in the column of the outputs that are too rare to have their own."""
    return table.outputs[-1] == ALL_OTHERS and all(row[-1] > 0.5 for row in table.shares)


def shade(share: float, darkest: float) -> int:
    """Shade 0 is kept for what was never seen."""
    return math.ceil(SHADES * share / darkest) if share else 0


def letters(column: int) -> str:
    """As a spreadsheet names its columns."""
    rest, last = divmod(column, len(ascii_uppercase))
    return (letters(rest - 1) if rest else "") + ascii_uppercase[last]


@dataclass(frozen=True)
class ArcDiagram:
    """A network with a node to a row, in pixels. Unlike layers, rows stay legible with many long names."""

    rows: list[tuple[Variable, int]]
    arcs: list[str]
    apart: list[str]
    """The observed fields that no arrow touches."""
    height: int


def arc_diagram(variables: Sequence[Variable]) -> ArcDiagram:
    parents = {parent for node in variables for parent in node.parents}
    drawn = [node for node in variables if node.secret or node.parents or node.name in parents]
    y = {node.name: ROW_PIXELS * row + ROW_PIXELS // 2 for row, node in enumerate(drawn)}
    return ArcDiagram(
        rows=[(node, y[node.name]) for node in drawn],
        arcs=[_arc(y[parent], y[node.name]) for node in drawn for parent in node.parents],
        apart=[node.name for node in variables if node.name not in y],
        height=ROW_PIXELS * len(drawn),
    )


def _arc(source: int, target: int) -> str:
    """A curve out to the left and back, and its arrowhead. Longer ones swing wider."""
    length = abs(target - source)
    swing = ARC_PIXELS - round(1.3 * ARC_PIXELS * length / (length + 2 * ROW_PIXELS))
    return f"M{ARC_PIXELS},{source}C{swing},{source} {swing},{target} {ARC_PIXELS - 6},{target}h6m-5,-4l5,4l-5,4"
