"""Redraw Figures 2 to 4 of the protocol paper from black-box runs, over the exact curves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from tables import detail, share

from pytest_leakage import Persistent, channel_capacity, measure_leakage
from pytest_leakage.files import replacing
from pytest_leakage.protocols import Crowds, Dining, Protocol

POINTS = [step / 10 for step in range(11)]
CURVE = np.linspace(0, 1, 101).tolist()
CONFIDENCE = 0.99
LARGEST_ERROR = 0.02


@dataclass(frozen=True)
class Plan:
    title: str
    axis: str
    runs: int
    """For each point. Uncorrected, the estimate's bias is about secrets x outputs / (1.4 x runs) bits."""
    panels: dict[str, Callable[[float], Protocol]]


def crowds(honest, corrupt_counts, runs):
    panels = {f"{corrupt} corrupt": partial(Crowds, honest, corrupt) for corrupt in corrupt_counts}
    return Plan(f"Crowds, {honest} honest nodes", "forwarding probability", runs, panels)


FIGURES = {
    2: Plan(
        "Dining cryptographers",
        "probability of heads",
        150_000,
        {f"{diners} diners": partial(Dining, diners) for diners in (3, 4, 5)},
    ),
    3: crowds(10, (1, 2, 5, 10), 500_000),
    4: crowds(100, (10, 20, 50, 100), 1_000_000),
}
# Each interval takes an equal share of the error, so that all of them hold at once.
POINT_CONFIDENCE = 1 - (1 - CONFIDENCE) / sum(len(plan.panels) * len(POINTS) for plan in FIGURES.values())


def measure(protocol, runs):
    result = measure_leakage(Persistent(protocol.argv), protocol.secrets, runs=runs, confidence=POINT_CONFIDENCE)
    return result.lower, result.estimate, result.upper


def exact(protocol_at, values):
    return np.array([channel_capacity(protocol_at(value).channel()).bits for value in values])


def draw(plan, measured, path):
    figure = Figure(figsize=(3.2 * len(plan.panels), 4.8), layout="constrained")
    grid = figure.subplots(2, len(plan.panels), sharex=True, sharey="row", height_ratios=[2, 1])
    for (whole, close), (name, protocol_at) in zip(grid.T, plan.panels.items(), strict=True):
        lower, estimate, upper = measured[name]
        style = {
            "yerr": [estimate - lower, upper - estimate],
            "fmt": "o",
            "markersize": 3.5,
            "color": "#c2410c",
        }
        whole.plot(CURVE, exact(protocol_at, CURVE), color="#1d4ed8", linewidth=1.2, label="exact")
        whole.errorbar(POINTS, estimate, label="black-box estimate and interval", **style)
        whole.set(title=name)
        close.axhspan(-LARGEST_ERROR, LARGEST_ERROR, color="0.92", label=f"within {LARGEST_ERROR} bit")
        close.axhline(0, color="#1d4ed8", linewidth=1.2)
        close.errorbar(POINTS, estimate - exact(protocol_at, POINTS), capsize=2, linewidth=1, **style)
        close.set(xlabel=plan.axis)
    grid[0, 0].set(ylabel="capacity (bits)")
    grid[1, 0].set(ylabel="error (bits)")
    figure.suptitle(f"{plan.title}: {plan.runs:,} runs a point; joint confidence {CONFIDENCE:.0%}")
    handles = [handle for axes in grid[:, 0] for handle in axes.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    with replacing(path) as stream:
        figure.savefig(stream, format="png", dpi=110)


def redraw(inputs):
    held, errors = [], []
    for number, plan in FIGURES.items():
        measured = {name: np.array([measure(at(p), plan.runs) for p in POINTS]).T for name, at in plan.panels.items()}
        draw(plan, measured, inputs.images / f"paper-figure-{number}.png")
        lower, estimate, upper = np.hstack(list(measured.values()))
        truth = np.hstack([exact(protocol_at, POINTS) for protocol_at in plan.panels.values()])
        held += list((lower - 1e-9 <= truth) & (truth <= upper + 1e-9))  # The solver's own tolerance.
        errors.append(np.abs(estimate - truth).max())
        detail(plan.title, largest_error=f"{errors[-1]:.4f}")
    return f"The curves lie within {share(held)} intervals, and the largest error is {max(errors):.3f} bit."
