"""Who attacks a release, how, and how often."""

from dataclasses import dataclass, field
from numbers import Integral

from pytest_leakage.attacks.matching.base import Attack
from pytest_leakage.attacks.matching.registry import ATTACKS, DEFAULT_ATTACK, parts_used, resolve_attack
from pytest_leakage.attacks.risk.attacker import Knowledge
from pytest_leakage.errors import LeakageError

BLIND, SEEDED, BOTH = "blind", "seeded", "both"
DEFAULT_TRIALS = 3
MAX_TRIALS = 1000


@dataclass(frozen=True, kw_only=True)
class AttackPlan:
    """Who attacks, how, and how often."""

    attack: str | Attack | None = None
    attacker: str | None = None
    trials: int | None = None
    knowledge: Knowledge = field(default_factory=Knowledge)
    counts_people: bool = False
    """Whether single people's risks decide the verdict, so that one trial's lucky guesses must not stand alone."""

    def __post_init__(self) -> None:
        resolve_attack(self.attack)
        parts_used(self.attack)
        if self.attacker not in (None, BLIND, SEEDED, BOTH):
            raise LeakageError(
                f'attacker is "{BLIND}", "{SEEDED}" (who knows some identities) or "{BOTH}", not {self.attacker!r}.'
            )
        if self.trials is not None and not (isinstance(self.trials, Integral) and 1 <= self.trials <= MAX_TRIALS):
            raise LeakageError(f"trials is a whole number from 1 to {MAX_TRIALS:,}, not {self.trials!r}.")
        knows = self.knowledge
        if self.attacker == BLIND and (knows.known != Knowledge.known or knows.known_wrong or knows.known_pairs):
            raise LeakageError("a blind attacker knows no identities. Leave out known=, or attacker=.")

    @property
    def attack_name(self) -> str:
        if callable(self.attack):
            return str(getattr(self.attack, "__name__", type(self.attack).__name__))
        return self.attack or DEFAULT_ATTACK

    @property
    def learns(self) -> bool:
        """Whether the attack is the default one, which can be told how the release was made."""
        return self.attack is None or self.attack == DEFAULT_ATTACK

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
            if trial == 0 or self.trials or self.counts_people or attacker == SEEDED or not self.knowledge.is_exact
        ]

    def describe(self, attacker: str) -> str:
        return self.knowledge.describe_known() if attacker == SEEDED else "knows no identities"

    def assumptions(self, source: str) -> list[str]:
        sentences = [self.knowledge.describe_graph(source)]
        if len(self.attackers) == 1:
            sentences.append(f"Only an attacker who {self.describe(self.attackers[0])} was tried.")
        if not self.learns:
            sentences.append(f"The attack is {self.attack_name}; the default one may name more people.")
        return sentences
