"""From all the trials to one share, and one risk for each node."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pytest_leakage.attacks.risk.groups import Risks
from pytest_leakage.attacks.risk.held_out import HeldOutModels
from pytest_leakage.attacks.risk.plan import AttackPlan
from pytest_leakage.attacks.risk.sifting import sift
from pytest_leakage.attacks.risk.target import AttackedRelease
from pytest_leakage.attacks.risk.trials import Trials
from pytest_leakage.reports.results.graph import AttackerScore, GroupScore

LARGE_EDGES = 10_000
"""From this size, the default trials are not repeated once the limit is exceeded: none could undo that."""
USUAL_LIMIT = 0.05
"""With no limit, the attacker tries as hard as it would under this one."""


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    reidentified: float
    group: str
    """The group that `reidentified` is a share of."""
    groups: tuple[GroupScore, ...]
    interval: tuple[float, float]
    chance: float
    attackers: tuple[AttackerScore, ...]
    risks: Risks
    """NaN for the nodes that do not count."""
    held_out: HeldOutModels
    cut_short: bool
    sifted_by: str
    """What tells the made-up rows from the real ones, if that was needed and anything does."""

    @property
    def strongest(self) -> AttackerScore:
        return max(self.attackers, key=lambda attacker: attacker.reidentified)

    @property
    def exposed(self) -> int:
        """How many people are named more likely than not."""
        return int(np.count_nonzero(self.risks.round(9) > 0.5))


def assess(
    target: AttackedRelease,
    plan: AttackPlan,
    seed: int,
    limit: float | None,
    progress: Callable[[float, str], None] = lambda fraction, note: None,
) -> Assessment:
    """The worst group in the worst trial counts. People who are given away are named whatever the attack did."""
    pairing, groups, given_away = target.pairing, target.groups, target.given_away
    trials_of = partial(Trials, target, plan=plan, seed=seed, limit=USUAL_LIMIT if limit is None else limit)
    versions = [trials_of(graph) for graph in (pairing.published, target.alone) if graph is not None]
    sifted = None
    is_large = max(len(pairing.published.edges), len(pairing.original.edges)) >= LARGE_EDGES
    chance = 1 / len(pairing.original.ids)
    by_attacker: dict[str, list[Risks]] = {}
    outcomes: list[Risks] = []
    schedule = plan.schedule()
    for step, (attacker, trial) in enumerate(schedule):
        may_stop = plan.trials is None and limit is not None and (versions[0].is_huge or (trial > 0 and is_large))
        if may_stop and outcomes and max(chance, *(groups.worst(risks)[1] for risks in outcomes)) > versions[0].limit:
            break

        def show(fraction: float, step: int = step, attacker: str = attacker) -> None:
            progress((step + fraction) / len(schedule), f"{attacker} attacker")

        show(0)
        tried = [trials.run(attacker, trial, show) for trials in versions]
        if (
            step == 0
            and not target.own
            and groups.worst(tried[0])[1] <= versions[0].limit
            and (sifted := sift(target.with_public_pairs))
        ):
            versions.append(trials_of(sifted.graph))
            tried.append(versions[-1].run(attacker, trial, show))
        risks = max(tried, key=lambda each: groups.worst(each)[1])
        by_attacker.setdefault(attacker, []).append(risks)
        outcomes.append(np.maximum(risks, given_away))

    unmatched = np.where(pairing.truth >= 0, given_away, np.nan)
    group, worst = max(map(groups.worst, [*outcomes, unmatched]), key=lambda judged: judged[1])
    worst = max(worst, chance)
    shares = [groups.shares(risks) for risks in [*outcomes, unmatched]]
    by_node = [np.where(given_away > 0, given_away, np.nan), *map(_mean, by_attacker.values())]
    return Assessment(
        reidentified=worst,
        group=group,
        groups=tuple(
            GroupScore(name=name, people=int(members[pairing.common].sum()), reidentified=max(s[name] for s in shares))
            for name, members in groups.members.items()
        ),
        interval=(min(share[group] for share in shares[:-1]), worst),
        chance=chance,
        attackers=tuple(_score(target, plan, attacker, trials) for attacker, trials in by_attacker.items()),
        risks=np.where(groups.counted, np.fmax.reduce(by_node), np.nan),
        held_out=versions[0].held_out[0],
        cut_short=any(trials.cut_short for trials in versions),
        sifted_by=sifted.clue if sifted else "",
    )


def _score(target: AttackedRelease, plan: AttackPlan, attacker: str, trials: list[Risks]) -> AttackerScore:
    judged = [target.groups.worst(risks) for risks in trials]
    at = max(range(len(trials)), key=lambda at: judged[at][1])
    return AttackerScore(
        name=attacker,
        description=plan.describe(attacker),
        reidentified=judged[at][1],
        scored=int(np.count_nonzero(target.groups.members[judged[at][0]] & ~np.isnan(trials[at]))),
        trials=tuple(share for _, share in judged),
    )


def _mean(trials: list[Risks]) -> Risks:
    times = np.count_nonzero(~np.isnan(trials), axis=0)
    return np.asarray(np.nansum(trials, axis=0) / np.where(times, times, np.nan))
