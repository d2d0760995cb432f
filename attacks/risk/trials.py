"""One trial: an attacker is drawn, and tries each way of matching that could add to what it has named.

It tries the learned model, then the edges alone, then the model again from what the edges found, and the best counts. A
release that is only a simple graph with random noise gets the model only if it would otherwise pass.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.hashing import Hashes, mix
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.matching.base import IDS, Matching
from pytest_leakage.attacks.matching.learning.meaning import MOSTLY_FALSE
from pytest_leakage.attacks.matching.learning.tables import ROW_ORDER
from pytest_leakage.attacks.matching.registry import parts_used, resolve_attack
from pytest_leakage.attacks.matching.shuffled import NO_PAIRS, match_shuffled
from pytest_leakage.attacks.risk.attacker import AttackerGraph
from pytest_leakage.attacks.risk.fingerprints import twin_classes
from pytest_leakage.attacks.risk.groups import Risks
from pytest_leakage.attacks.risk.held_out import HeldOutModels
from pytest_leakage.attacks.risk.plan import BLIND, SEEDED, AttackPlan
from pytest_leakage.attacks.risk.scoring import classes_of, is_copy, score
from pytest_leakage.attacks.risk.target import AttackedRelease
from pytest_leakage.attacks.risk.truth import Pairing
from pytest_leakage.attacks.seeding import generator

NEARLY_ALL = 0.9
"""Once this share is named and the limit is exceeded, no further way of matching is tried."""
HUGE_EDGES = 500_000
"""From this size, exceeding the limit is enough."""
MOST_EDGES, NOTHING_TO_ADD = 0.5, 0.99
"""The edges alone are several times quicker than the model. They go first in a huge release that keeps the first share
of them, and spare it the model if they name the second share of the people."""
WORTH_COMBINING = 0.5
"""Values are matched again from what the edges alone found, if those name this share of what the values do."""
LEARNING = 2
"""The stream of random numbers that the held-out models draw from, after those of the two attackers."""


class Trials:
    """The trials against one published graph. `limit` is the share above which the verdict is certain."""

    def __init__(self, target: AttackedRelease, published: Graph, plan: AttackPlan, seed: int, limit: float) -> None:
        self.target, self.published, self.plan, self.seed, self.limit = target, published, plan, seed, limit
        self.is_huge = max(len(published.edges), len(target.pairing.original.edges)) >= HUGE_EDGES
        self.cut_short = False
        """Whether an attack said that it could not use the columns in full."""
        self.held_out: list[HeldOutModels] = []
        """One, or one for each trial if the attacker's graph is drawn."""

    def run(self, attacker: str, trial: int, progress: Callable[[float], None]) -> Risks:
        """The risks under the way of matching that names the most."""
        draws = partial(generator, self.seed, int(attacker == SEEDED), trial)
        knowledge, target = self.plan.knowledge, self.target
        holding = knowledge.draw_graph(target.pairing, draws(0))
        drawn = knowledge.draw_known(holding, draws(1)) if attacker == SEEDED else NO_PAIRS
        public = holding.held(target.public_pairs)
        if not (knowledge.is_exact and self.held_out):
            original = None if target.own else target.pairing.original
            rng = generator(self.seed, LEARNING, len(self.held_out))
            self.held_out.append(HeldOutModels(self.published, original, holding, public, rng))
        known = drawn
        if IDS in parts_used(self.plan.attack):
            known = np.vstack(
                [drawn, public[~np.isin(public[:, 0], drawn[:, 0]) & ~np.isin(public[:, 1], drawn[:, 1])]]
            )

        best, most = np.zeros(0), -1.0
        for risks in self._matchings(holding, known, attacker, trial, draws, progress):
            risks[drawn[:, 0]] = np.nan
            if (share := self._share(risks)) > most:
                best, most = risks, share
            if most > self.limit and (self.is_huge or most >= NEARLY_ALL):
                break
        return best

    def _share(self, risks: Risks) -> float:
        return self.target.groups.worst(risks)[1]

    def _matchings(
        self,
        holding: AttackerGraph,
        known: Positions,
        attacker: str,
        trial: int,
        draws: Callable[..., np.random.Generator],
        progress: Callable[[float], None],
    ) -> Iterator[Risks]:
        held_out = self.held_out[-1]
        match = partial(
            match_shuffled, resolve_attack(self.plan.attack), self.published, holding.whole, known, cut_short=self._note
        )

        def informed(start: Matching | None) -> Risks:
            """Each half is scored by the model that was learned from the other."""
            found = [match(draws(3, half), progress, model=held_out.model(half), start=start) for half in (0, 1)]
            scorings = (
                np.where(held_out.scored[0], *(score(*classes, holding.truth, each.partner) for each in found))
                for classes in _twins(held_out, known)
            )
            return max(scorings, key=self._share)

        @cache
        def edges_alone() -> tuple[Matching, Risks]:
            found = match(draws(2), progress, shared_edges=shared)
            return found, self._score_simple(holding, known, found, attacker)

        lined_up = Pairing(self.published, holding.whole, holding.truth)
        shared = 1.0 if held_out.is_bare_copy else lined_up.shared(holding.truth) / max(lined_up.most_shared, 1)
        is_plain = not self.plan.learns or all(model.is_plain for model in held_out.models)
        if not is_plain:
            if self.is_huge and shared > MOST_EDGES and self._share(edges_alone()[1]) >= NOTHING_TO_ADD:
                yield edges_alone()[1]
            yield (by_model := informed(None))
        found, by_edges = edges_alone()
        yield by_edges
        if not is_plain:
            if self._share(by_edges) > WORTH_COMBINING * self._share(by_model) and np.any(found.confidence > 0.5):
                yield informed(found)
        elif (
            self.plan.learns and trial == 0 and self._share(by_edges) <= self.limit and held_out.model(0).says_anything
        ):
            # Before a pass, even plain noise is attacked as by someone who knows how much there is.
            if not held_out.model(0).meaning.uniform:
                yield informed(None)
            elif attacker == self.plan.attackers[-1]:
                yield informed(found)

    def _score_simple(self, holding: AttackerGraph, known: Positions, found: Matching, attacker: str) -> Risks:
        published = self.published.adjacency
        left, right = twin_classes(published, known[:, 0]), twin_classes(holding.graph, known[:, 1])
        if not self.plan.learns and parts_used(self.plan.attack) - {IDS}:
            # Such an attack can tell nodes with the same neighbours apart.
            left, right = np.arange(len(left)), np.arange(len(right))
        risks = score(left, right, holding.truth, found.partner)
        copies = (is_copy(published, holding.graph, pairs) for pairs in (holding.truth, found.partner))
        if attacker == BLIND and self.plan.learns and all(copies):
            # A mirror image is all wrong by luck alone. The confidence is then each node's real chance.
            return np.maximum(risks, found.confidence)
        return risks

    def _note(self) -> None:
        self.cut_short = True


def _twins(held_out: HeldOutModels, known: Positions) -> Iterator[tuple[Positions, Positions]]:
    """For each graph, the classes of nodes that the models cannot tell apart."""
    tables, models = (held_out.learner.published, held_out.learner.original), (held_out.model(0), held_out.model(1))
    directed = any(model.directed for model in models)

    def by_hashes(ours: Hashes, theirs: Hashes) -> tuple[Positions, Positions]:
        return classes_of(ours, known[:, 0]), classes_of(theirs, known[:, 1])

    if directed or any(model.links or model.repeats for model in models) or tables[1].has_repeats(False):
        by_order = any(link.source == ROW_ORDER for model in models for link in model.links)
        yield by_hashes(tables[0].fingerprints(directed), tables[1].fingerprints(directed, by_order))
    else:
        yield twin_classes(tables[0].adjacency, known[:, 0]), twin_classes(tables[1].adjacency, known[:, 1])
    if not any(model.links or model.meaning.false < MOSTLY_FALSE for model in models):
        # Only the numbers of rows seem to say anything, so bad luck among equal ones must not count either.
        counts = (side.counts if directed else side.counts.sum(axis=0, keepdims=True) for side in tables)
        yield by_hashes(*(mix(mix(each[0]) + each[-1].astype(np.uint64)) for each in counts))
