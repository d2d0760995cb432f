"""What the attacker learns about how a release was made, without learning anyone's own answer.

The people are split in two halves. A model is learned from the truth of each half, and only the other is scored by it.
"""

from functools import cached_property

import numpy as np

from pytest_leakage.attacks.columns import from_numbers, read_column, read_in_parts
from pytest_leakage.attacks.graph import Graph
from pytest_leakage.attacks.inputs import Positions, has_direction
from pytest_leakage.attacks.matching.learning.model import ReleaseLearner, ReleaseModel
from pytest_leakage.attacks.matching.learning.tables import ROW_ORDER, GraphTables
from pytest_leakage.attacks.picking import PickedColumns
from pytest_leakage.attacks.risk.attacker import AttackerGraph
from pytest_leakage.attacks.risk.groups import Members
from pytest_leakage.attacks.risk.row_order import follows_a_column
from pytest_leakage.attacks.risk.scoring import is_copy

ORIGINAL_IDS, PUBLISHED_IDS = "the original id", "the published id"
NODE_ORDER = "the order of the nodes"


class HeldOutModels:
    """A model of the release for each half of the people. Each part is worked out on first use."""

    def __init__(
        self,
        published: Graph,
        original: Graph | None,
        holding: AttackerGraph,
        public: Positions,
        rng: np.random.Generator,
    ) -> None:
        """`original` lends its ids as one more column. `public` are (published, held) pairs that both halves get."""
        self._published, self._original, self._holding, self._public = published, original, holding, public
        self._rng, self._models = rng, list[ReleaseModel]()
        self.truth = holding.truth.copy()
        """For each published node its held node, public ones included, or -1."""
        self.truth[public[:, 0]] = public[:, 1]
        # Nodes of like degree are split evenly, so that each half has some of the hubs.
        order = np.lexsort((rng.random(len(holding.truth)), np.diff(published.adjacency.indptr)))
        order = order[holding.truth[order] >= 0]
        first = np.zeros(len(holding.truth), bool)
        first[order[::2]] = True
        self.scored: tuple[Members, Members] = first, ~first

    @cached_property
    def learner(self) -> ReleaseLearner:
        published, held = GraphTables.of(self._published), GraphTables.of(self._holding.whole)
        if self._original is None:
            return ReleaseLearner(published, held)
        if self._original.node_attributes and (ids := read_in_parts(self._published.plain_ids)):
            # A code such as F-1984-17 is made of values.
            published.node_columns[PUBLISHED_IDS] = ids
        if self._published.node_attributes:
            place = self._holding.place
            people = np.full(held.nodes, -1)
            people[place[place >= 0]] = np.flatnonzero(place >= 0)
            names = PickedColumns({ORIGINAL_IDS: self._original.plain_ids}, people)[ORIGINAL_IDS]
            held.node_columns.setdefault(ORIGINAL_IDS, read_column(names))
            held.node_columns[NODE_ORDER] = from_numbers(np.where(people >= 0, people, np.nan))
        learner = ReleaseLearner(published, held)
        if self._order_may_tell and follows_a_column(learner, self.truth):
            published.edge_columns[ROW_ORDER] = published.row_order
        return learner

    @property
    def _order_may_tell(self) -> bool:
        """Whether the order of the rows can say more than the giveaways find."""
        return self._original is not None and bool(self._original.edge_attributes or self._original.repeats)

    def model(self, half: int) -> ReleaseModel:
        """The model by which the people of `scored[half]` are attacked."""
        while len(self._models) <= half:
            given = np.where(self.scored[len(self._models)], -1, self._holding.truth)
            given[self._public[:, 0]] = self._public[:, 1]
            self._models.append(self.learner.learn(given, self._rng))
        return self._models[half]

    @cached_property
    def is_bare_copy(self) -> bool:
        """Whether the release is the attacker's graph under other ids and nothing more, which needs no model."""
        published, holding = self._published, self._holding
        if published.node_attributes or published.edge_attributes or has_direction(published):
            return False
        may_have_more = self._order_may_tell or (self._original is not None and self._original.node_attributes)
        if may_have_more and (self.learner.published.node_columns or self.learner.published.edge_columns):
            return False
        return is_copy(published.adjacency, holding.graph, holding.truth)

    @property
    def models(self) -> list[ReleaseModel]:
        """Both, unless the release is seen to be a plain graph before that."""
        published = self._published
        if published.node_attributes or published.edge_attributes or not (self.is_bare_copy or self.model(0).is_plain):
            self.model(1)
        return self._models
