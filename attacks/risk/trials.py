"""Attacking a release, once or several times for each attacker, and scoring the answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from pytest_leakage.attacks.matching.base import Attack
from pytest_leakage.attacks.matching.registry import ATTACKS, DEFAULT_ATTACK, resolve_attack
from pytest_leakage.attacks.matching.shuffled import NO_PAIRS, generator, match_shuffled
from pytest_leakage.attacks.risk.attacker import Holding, Knowledge
from pytest_leakage.attacks.risk.fingerprints import twin_classes
from pytest_leakage.attacks.risk.inputs import Positions
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.errors import LeakageError

BLIND, SEEDED, BOTH = "blind", "seeded", "both"
DEFAULT_TRIALS = 3
MAX_TRIALS = 1000

Risks = NDArray[np.float64]
"""For each published node its chance of being named, or NaN if it is not scored."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Who attacks, how, and how often."""

    attack: str | Attack | None = None
    attacker: str | None = None
    trials: int | None = None
    knowledge: Knowledge = field(default_factory=Knowledge)

    def __post_init__(self) -> None:
        resolve_attack(self.attack)
        if self.attacker not in (None, BLIND, SEEDED, BOTH):
            raise LeakageError(
                f'attacker is "{BLIND}", "{SEEDED}" (who knows some identities) or "{BOTH}", not {self.attacker!r}.'
            )
        if self.trials is not None and not (isinstance(self.trials, Integral) and 1 <= self.trials <= MAX_TRIALS):
            raise LeakageError(f"trials is a whole number from 1 to {MAX_TRIALS:,}, not {self.trials!r}.")
        if self.attacker == BLIND and (self.knowledge.known, self.knowledge.known_wrong) != (
            Knowledge.known,
            0,
        ):
            raise LeakageError("a blind attacker knows no identities. Leave out known=, or attacker=.")

    @property
    def attack_name(self) -> str:
        if callable(self.attack):
            return str(getattr(self.attack, "__name__", type(self.attack).__name__))
        return self.attack or DEFAULT_ATTACK

    @property
    def attackers(self) -> tuple[str, ...]:
        if self.attacker in (BLIND, SEEDED):
            return (self.attacker,)
        needs_seeds = isinstance(self.attack, str) and ATTACKS[self.attack].seeded
        return (SEEDED,) if needs_seeds else (BLIND, SEEDED)

    def schedule(self) -> list[tuple[str, int]]:
        """Each attacker and trial, first trials first. With nothing to draw, one trial is the default."""
        return [
            (attacker, trial)
            for trial in range(self.trials or DEFAULT_TRIALS)
            for attacker in self.attackers
            if trial == 0 or self.trials or attacker == SEEDED or not self.knowledge.is_exact
        ]

    def describe(self, attacker: str) -> str:
        return self.knowledge.describe_known() if attacker == SEEDED else "knows no identities"

    def assumptions(self, source: str) -> list[str]:
        sentences = [self.knowledge.describe_graph(source)]
        if len(self.attackers) == 1:
            sentences.append(f"Only an attacker who {self.describe(self.attackers[0])} was tried.")
        if self.attack not in (None, DEFAULT_ATTACK):
            sentences.append(f"The attack is {self.attack_name}; the default one may name more people.")
        return sentences


def run_trial(
    pairing: Pairing, plan: Plan, attacker: str, trial: int, seed: int, progress: Callable[[float], None]
) -> Risks:
    draws = partial(generator, seed, int(attacker == SEEDED), trial)
    holding = plan.knowledge.draw_graph(pairing, draws(0))
    known = plan.knowledge.draw_known(holding, draws(1)) if attacker == SEEDED else NO_PAIRS
    published = pairing.published.adjacency
    found = match_shuffled(resolve_attack(plan.attack), published, holding.graph, known, draws(2), progress)
    risks = score(published, holding, known, found.partner)
    copies = (_is_copy(published, holding.graph, pairs) for pairs in (holding.truth, found.partner))
    if attacker == BLIND and plan.attack_name == DEFAULT_ATTACK and all(copies):
        # A mirror image is all wrong by luck alone. The confidence is then each node's real chance.
        return np.maximum(risks, found.confidence)
    return risks


def _is_copy(published: sp.csr_array, held: sp.csr_array, partner: Positions) -> bool:
    if published.shape != held.shape or published.nnz != held.nnz or partner.min() < 0:
        return False
    return bool((held[partner][:, partner] != published).nnz == 0)


def score(published: sp.csr_array, holding: Holding, known: Positions, partner: Positions) -> Risks:
    """Each node's chance of being matched rightly, over all the ways to order the twins of both graphs.

    After a shuffle every such order is as likely, so this has the mean of a plain count without its luck.
    """
    left, right = twin_classes(published, known[:, 0]), twin_classes(holding.graph, known[:, 1])
    matched, common = np.flatnonzero(partner >= 0), np.flatnonzero(holding.truth >= 0)
    made = np.sort(left[matched] * len(right) + right[partner[matched]])
    own, true = left[common], right[holding.truth[common]]
    wanted = own * len(right) + true
    hits = np.searchsorted(made, wanted, side="right") - np.searchsorted(made, wanted)
    risks = np.full(len(left), np.nan)
    risks[common] = hits / (np.bincount(left)[own] * np.bincount(right)[true])
    risks[known[:, 0]] = np.nan
    return risks
