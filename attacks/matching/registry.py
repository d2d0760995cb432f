"""The attacks that can be named, and the checks on what any attack returns."""

from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name

import numpy as np

from pytest_leakage.attacks.matching.base import PARTS, Attack, Matching, Problem
from pytest_leakage.errors import LeakageError


@dataclass(frozen=True)
class RegisteredAttack:
    module: str
    """Where its `match` is, under `attacks.matching`. It is imported on first use."""
    seeded: bool = False
    """Whether it cannot start without known pairs."""
    uses: frozenset[str] = frozenset()


DEFAULT_ATTACK = "belief"
ATTACKS = {
    DEFAULT_ATTACK: RegisteredAttack("belief", uses=PARTS),
    "nk-svm": RegisteredAttack("papers.nk_svm"),
    "narayanan-shmatikov": RegisteredAttack("papers.narayanan_shmatikov", seeded=True),
    "nilizadeh": RegisteredAttack("papers.nilizadeh", seeded=True),
    "ji": RegisteredAttack("papers.ji"),
}


def resolve_attack(attack: str | Attack | None) -> Attack:
    """The attack of this name, the default one for None, or the user's own, with its answers checked."""
    if callable(attack):
        return partial(_run, attack, getattr(attack, "__name__", type(attack).__name__))
    name = DEFAULT_ATTACK if attack is None else attack
    if not isinstance(name, str) or name not in ATTACKS:
        raise LeakageError(
            f"there is no attack called {name!r}. Choose from {', '.join(ATTACKS)}, or pass a function "
            "that takes a Problem and returns a Matching."
        )
    return partial(_run_named, name)


def parts_used(attack: str | Attack | None) -> frozenset[str]:
    """What the attack declares that it reads, beyond the simple graphs."""
    if not callable(attack):
        return ATTACKS[attack or DEFAULT_ATTACK].uses
    uses = getattr(attack, "uses", ())
    if not isinstance(uses, set | frozenset | list | tuple) or not PARTS.issuperset(uses):
        raise LeakageError(f"an attack's `uses` is a set of some of {', '.join(sorted(PARTS))}, not {uses!r}.")
    return frozenset(uses)


def _run_named(name: str, problem: Problem) -> Matching:
    entry = ATTACKS[name]
    if entry.seeded and not len(problem.known):
        blind = ", ".join(other for other in ATTACKS if not ATTACKS[other].seeded)
        raise LeakageError(
            f"the {name} attack spreads out from known pairs, and none were given. "
            f"Give the attacker some known identities, or choose an attack that needs none: {blind}."
        )
    return _run(resolve_name(f"pytest_leakage.attacks.matching.{entry.module}:match"), name, problem)


def _run(attack: Attack, name: str, problem: Problem) -> Matching:
    """A malformed answer would be scored as a miss, and so turn into a false pass."""
    answer: object = attack(problem)
    if not isinstance(answer, tuple) or len(answer) != len(Matching._fields):
        raise LeakageError(f"the attack {name} returned {type(answer).__name__}. Return Matching(partner, confidence).")
    try:
        partner, confidence = np.asarray(answer[0]), np.asarray(answer[1], np.float64)
    except (TypeError, ValueError) as error:
        raise LeakageError(f"the attack {name} must return two arrays of numbers: {error}") from error
    if fault := _fault(Matching(partner, confidence), problem):
        raise LeakageError(f"the attack {name} returned an invalid matching: {fault}.")
    return Matching(partner.astype(np.int64), confidence)


def _fault(matching: Matching, problem: Problem) -> str | None:
    partner, confidence = matching
    published, auxiliary = problem.published.shape[0], problem.auxiliary.shape[0]
    for field, values in matching._asdict().items():
        if values.shape != (published,):
            return f"{field} has shape {values.shape}; it needs one entry per published node, ({published},)"
    if not np.issubdtype(partner.dtype, np.integer):
        return f"partner holds {partner.dtype}; it must hold integers, the positions of auxiliary nodes"
    if (outside := partner[(partner < -1) | (partner >= auxiliary)]).size:
        return f"partner holds {outside[0]}; use 0 to {auxiliary - 1}, or -1 for no match"
    if (shared := np.flatnonzero(np.bincount(partner[partner >= 0].astype(np.int64)) > 1)).size:
        return f"auxiliary node {shared[0]} is matched more than once; a matching must be one to one"
    if not np.all((confidence >= 0) & (confidence <= 1)):
        return "each confidence must be a number from 0 to 1"
    return None
