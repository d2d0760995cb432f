"""The table of methods: what each does to the edges, and how its strength is set."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from pytest_leakage.attacks.defences.edge_dp import MAX_FLIPS, epsilon_for, randomized_response
from pytest_leakage.attacks.defences.hay import hay_noise
from pytest_leakage.attacks.defences.k_degree import k_degree_anonymize
from pytest_leakage.attacks.defences.pairs import Edges
from pytest_leakage.attacks.defences.random_walk import rewire_by_walks
from pytest_leakage.attacks.defences.switch import switch_edges
from pytest_leakage.errors import LeakageError

MAX_STEPS = 200


@dataclass(frozen=True)
class Parameter:
    name: str
    """The keyword that `anonymize` takes."""
    meaning: str
    accepts: Callable[[Any], bool]
    strengths: Callable[[int, int], tuple[float, ...]]
    """Given the numbers of nodes and edges, five settings from mild to strong; fewer on a tiny graph."""
    higher_is_stronger: bool = True


@dataclass(frozen=True)
class Method:
    perturb: Callable[[Edges, int, Any, np.random.Generator], Edges]
    parameter: Parameter | None
    takes_edge_columns: bool = True


def _epsilons(nodes: int, edges: int) -> tuple[float, ...]:
    """The same epsilon does nothing to a small graph and buries a large one, so aim at a number of flips."""
    flips = (min(per_edge * max(edges, 1), MAX_FLIPS) for per_edge in (0.25, 1, 2, 4, 8))
    return tuple(dict.fromkeys(epsilon_for(count, nodes) for count in flips))


_NOISE = Parameter(
    "noise",
    "the share of edges replaced, from 0 to 1",
    lambda noise: 0 <= noise <= 1,
    lambda nodes, edges: (0.1, 0.2, 0.4, 0.6, 0.8),
)
_K = Parameter(
    "k",
    "how many nodes share each degree, a whole number from 1",
    lambda k: isinstance(k, Integral) and int(k) >= 1,
    lambda nodes, edges: tuple(dict.fromkeys(min(k, nodes) for k in (2, 5, 10, 25, 100))),
)
_STEPS = Parameter(
    "steps",
    f"the length of each walk, a whole number from 2 to {MAX_STEPS}",
    lambda steps: isinstance(steps, Integral) and 2 <= int(steps) <= MAX_STEPS,
    lambda nodes, edges: (2, 3, 5, 10, 20),
)
_EPSILON = Parameter(
    "epsilon",
    "the privacy loss of one edge, a finite number above 0",
    lambda epsilon: 0 < epsilon < float("inf"),
    _epsilons,
    higher_is_stronger=False,
)

METHODS = {
    "relabel": Method(lambda edges, nodes, strength, rng: edges, None),
    "hay": Method(hay_noise, _NOISE),
    "switch": Method(switch_edges, _NOISE),
    "k-degree": Method(k_degree_anonymize, _K),
    "random-walk": Method(rewire_by_walks, _STEPS),
    "edge-dp": Method(randomized_response, _EPSILON, takes_edge_columns=False),
}
"""Each method of `anonymize` by name, with its parameter and the strengths that a sweep tries."""


def checked_strength(method: str, options: Mapping[str, object]) -> object:
    """The value of the method's one parameter. No strength is safe for every graph, so none is a default."""
    if not isinstance(method, str) or method not in METHODS:
        raise LeakageError(f"there is no method called {method!r}. Choose from {', '.join(METHODS)}.")
    parameter = METHODS[method].parameter
    if parameter is None:
        if options:
            raise LeakageError(f"{method} takes no strength. Remove {', '.join(options)}.")
        return None
    takes = f"{method} takes {parameter.name}=, {parameter.meaning}"
    if others := [name for name in options if name != parameter.name]:
        raise LeakageError(f"{takes}. It does not take {', '.join(others)}.")
    if not options:
        raise LeakageError(f"{takes}. Give it a value.")
    value = options[parameter.name]
    if isinstance(value, bool) or not isinstance(value, Real) or not parameter.accepts(value):
        raise LeakageError(f"{takes}, not {value!r}.")
    return value
