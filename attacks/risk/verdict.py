"""The one place that says whether a release passes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_leakage.attacks.risk.assessment import Assessment
from pytest_leakage.attacks.risk.coverage import NOT_ATTACKED, column_risks, parts_unused
from pytest_leakage.attacks.risk.plan import AttackPlan
from pytest_leakage.attacks.risk.target import AttackedRelease
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.text.graph import share_of


@dataclass(frozen=True)
class Allowance:
    """How many people may be named."""

    share: float | None
    exposed: int | None = None

    @property
    def certain_above(self) -> float | None:
        """The share above which the check has failed whatever else is found."""
        return 1.0 if self.share is None and self.exposed is not None else self.share

    def is_exceeded(self, outcome: Assessment) -> bool:
        return self.is_exceeded_by(outcome.reidentified, outcome.exposed)

    def is_exceeded_by(self, share: float, exposed: int) -> bool:
        return (self.share is not None and share > self.share) or (self.exposed is not None and exposed > self.exposed)


def not_attacked(
    target: AttackedRelease, plan: AttackPlan, outcome: Assessment, ignored: Collection[str] = ()
) -> list[str]:
    """The names of what was published, was not attacked, and is not ignored."""
    columns = [column.name for column in column_risks(target, plan, outcome) if column.state == NOT_ATTACKED]
    return [name for name in [*columns, *parts_unused(target, plan, outcome)] if name not in ignored]


def judge(
    target: AttackedRelease,
    outcome: Assessment,
    allowance: Allowance,
    unattacked: Sequence[str],
    complete_truth: bool,
    doubts: Iterable[str] = (),
) -> tuple[Verdict, str]:
    """The verdict, and the sentence that explains it. `doubts` are clauses on whatever else bars a pass."""
    limit, finding = allowance.share, _finding(target, outcome, allowance.share)
    exposed = f"{outcome.exposed:,} {'person is' if outcome.exposed == 1 else 'people are'} named more likely than not"
    if limit is None and allowance.exposed is None:
        return Verdict.INCONCLUSIVE, f"{finding}, and no limit is set."
    if limit is not None and outcome.reidentified > limit:
        return Verdict.FAIL, f"{finding}; the limit is {limit * 100:g}%."
    if allowance.is_exceeded(outcome):
        return Verdict.FAIL, f"{finding}; {exposed}, and the limit is {allowance.exposed:,}."
    if unattacked:
        return Verdict.INCONCLUSIVE, (
            f"{finding}, but {', '.join(map(repr, unattacked))} could not be attacked, as {_obstacle(outcome)}, "
            "leave it out of the release, or name it in ignore= or --leakage-ignore."
        )
    pairing, counted = target.pairing, target.groups.counted
    common = int(counted[pairing.common].sum())
    unlisted = 0 if complete_truth else min(pairing.unlisted, int(np.count_nonzero(counted)) - common)
    at_worst = (outcome.reidentified * common + unlisted) / (common + unlisted)
    too_many = allowance.exposed is not None and outcome.exposed + unlisted > allowance.exposed
    if unlisted and (too_many or (limit is not None and at_worst > limit)):
        return Verdict.INCONCLUSIVE, (
            f"{finding}, but the truth covers only {common:,} and may leave out {unlisted:,} more: "
            "complete it, say who counts with people= or, if no one else is in both graphs, "
            "pass complete_truth=True or --leakage-complete-truth."
        )
    for doubt in doubts:
        return Verdict.INCONCLUSIVE, f"{finding}, but {doubt}."
    within = "" if limit is None else f", within the limit of {limit * 100:g}%"
    low, high = (share_of(share, limit) for share in outcome.interval)
    return Verdict.PASS, f"{finding}{within}; the trials range from {low} to {high}, and {exposed}."


def _obstacle(outcome: Assessment) -> str:
    if outcome.cut_short:
        return "the graphs are too large to compare all such values: check a part of them"
    return (
        "the original has nothing like it, or the attack cannot use all that it says: "
        "give the original the values that it was made from"
    )


def _finding(target: AttackedRelease, outcome: Assessment, limit: float | None) -> str:
    share, strongest = f"{share_of(outcome.reidentified, limit)} of the {outcome.group}", outcome.strongest
    in_both = np.where(target.pairing.truth >= 0, 0, np.nan)
    for found in target.findings:
        if target.groups.shares(found.named + in_both)[outcome.group] >= outcome.reidentified:
            return f"{share} are named with no matching, because {found.description}"
    if outcome.chance == outcome.reidentified > strongest.reidentified:
        return f"No attack beats guessing, which names {share}"
    helped = ", with the giveaways" if outcome.reidentified > strongest.reidentified else ""
    return f"An attacker who {strongest.description} names {share}{helped}"
