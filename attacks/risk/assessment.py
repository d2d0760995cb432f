"""From all the trials to one share, and one risk for each node."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pytest_leakage.attacks.risk.trials import Plan, Risks, run_trial
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.reports.results.graph import AttackerScore

LARGE_EDGES = 10_000
"""From this size, the default trials are not repeated once the limit is exceeded: none could undo that."""


@dataclass(frozen=True)
class Assessment:
    reidentified: float
    chance: float
    attackers: tuple[AttackerScore, ...]
    risks: Risks

    @property
    def strongest(self) -> AttackerScore:
        return max(self.attackers, key=lambda attacker: attacker.reidentified)


def assess(
    pairing: Pairing,
    plan: Plan,
    seed: int,
    limit: float | None,
    given_away: Risks | None = None,
    progress: Callable[[float, str], None] = lambda fraction, note: None,
) -> Assessment:
    """The worst trial counts. In each, people who are `given_away` are named whatever the attack did."""
    nodes = len(pairing.truth)
    given_away = np.zeros(nodes) if given_away is None else given_away
    chance = 1 / len(pairing.original.ids)
    worst = max(chance, float(given_away[pairing.common].mean()))
    may_stop = plan.trials is None and len(pairing.published.edges) >= LARGE_EDGES
    tallies = {attacker: _Tally(nodes) for attacker in plan.attackers}
    schedule = plan.schedule()
    for step, (attacker, trial) in enumerate(schedule):
        if trial and may_stop and limit is not None and worst > limit:
            break

        def show(fraction: float, step: int = step, attacker: str = attacker) -> None:
            progress((step + fraction) / len(schedule), f"{attacker} attacker")

        show(0)
        risks = run_trial(pairing, plan, attacker, trial, seed, show)
        tallies[attacker].add(risks)
        worst = max(worst, _share(np.maximum(risks, given_away)))
    scores = tuple(
        AttackerScore(
            name=attacker,
            description=plan.describe(attacker),
            reidentified=max(tally.shares),
            scored=tally.scored,
            trials=tuple(tally.shares),
        )
        for attacker, tally in tallies.items()
    )
    by_node = [np.where(given_away > 0, given_away, np.nan), *(tally.mean() for tally in tallies.values())]
    return Assessment(worst, chance, scores, np.fmax.reduce(by_node))


def _share(risks: Risks) -> float:
    # Rounding keeps the error of a sum of fractions from tipping a share that is just at the limit.
    return round(float(np.nanmean(risks)), 12)


class _Tally:
    """One attacker's trials."""

    def __init__(self, nodes: int) -> None:
        self.shares: list[float] = []
        self.scored = 0
        self._total, self._times = np.zeros(nodes), np.zeros(nodes)

    def add(self, risks: Risks) -> None:
        scored = ~np.isnan(risks)
        self.shares.append(_share(risks))
        if self.shares[-1] == max(self.shares):
            self.scored = int(scored.sum())
        self._total[scored] += risks[scored]
        self._times += scored

    def mean(self) -> Risks:
        return self._total / np.where(self._times, self._times, np.nan)
