"""Where the runs of a Markov chain end, by a direct solve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from pytest_leakage.errors import LeakageError

CHOICE_TOLERANCE = 1e-11


@dataclass(frozen=True)
class StateSpace:
    choices: sparse.csr_array
    """A row of next-state probabilities for each choice. A Markov chain has one choice in each state."""
    owners: NDArray[np.int64]
    """The state that each choice belongs to."""
    starts: list[int]
    values: NDArray[np.int64]
    """A row for each state: the values that were asked for."""


def endings(space: StateSpace, seen: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The distinct rows of `seen` that runs end on, and for each start the probability of each.

    A run has ended once it is in a set of states that it can never leave.
    """
    states, choices = len(seen), len(space.owners)
    even_odds = 1 / np.bincount(space.owners)[space.owners]
    steps = sparse.csr_array((even_odds, (space.owners, np.arange(choices)))) @ space.choices
    final = _final_states(steps, seen)
    outcomes, outcome_of = np.unique(seen[final], axis=0, return_inverse=True)
    ends_as = sparse.csr_array(
        (np.ones(final.sum()), (np.flatnonzero(final), outcome_of.ravel())), shape=(states, len(outcomes))
    )
    # (I - moves)^-1 counts visits. Final states are made dead ends, so a run visits just one, once.
    moves = sparse.diags_array((~final).astype(float)) @ steps
    visits = splu((sparse.eye_array(states) - moves).tocsc())

    if choices > states:
        # If every choice keeps the mean of a random score of the outcome, no scheduler can move the odds.
        expected = visits.solve(ends_as @ np.random.default_rng(0).random(len(outcomes)))
        if np.abs(space.choices @ expected - expected[space.owners]).max() > CHOICE_TOLERANCE:
            raise LeakageError(
                "the model has unresolved nondeterminism: what is observed depends on how its choices are "
                "made. Give those choices probabilities, or make the one that picks the secret a constant."
            )
    from_starts = (visits.solve((np.arange(states) == start).astype(float), "T") for start in space.starts)
    return outcomes, np.array([(visited @ ends_as).clip(0) for visited in from_starts])


def _final_states(steps: sparse.csr_array, seen: NDArray[np.int64]) -> NDArray[np.bool_]:
    _, component = connected_components(steps, connection="strong")
    source, target = steps.nonzero()
    final = ~np.isin(component, component[source[component[source] != component[target]]])
    if (seen[source[final[source]]] != seen[target[final[source]]]).any():
        raise LeakageError(
            "what is observed never stops changing in this model. Make it stop once the protocol is over."
        )
    return final
