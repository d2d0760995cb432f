"""A Bayesian network from the parts of the secret to the observed fields.

A field's parents are the smallest set of secret parts that fixes it, where there is one. Otherwise they are
the set of parts and earlier fields with the best Bayesian score, so noisy outputs and outputs that depend on
each other are both allowed. No field has more than `max_degree` parents.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.decoders.symbols import Evidence, Ints, combine, sizes
from pytest_leakage.reports.results.leakage import Variable

SETS_PER_SIZE = 400
MAX_TABLE_CELLS = 256
PARENT_COST = 2.0
"""Log odds that each parent must add, on top of the number of candidates."""


class FieldColumn(NamedTuple):
    """A variable's symbol in each run, and what to call each symbol."""

    symbols: Ints
    names: Sequence[str]


def learn_network(
    parts: Mapping[str, FieldColumn], fields: Mapping[str, FieldColumn], max_degree: int, *, tables: bool
) -> tuple[Variable, ...]:
    variables = [Variable(name, True, [], {}) for name in parts]
    earlier = dict(parts)
    for name, column in fields.items():
        evidence = Evidence(column.symbols)
        parents = _fixing(column, parts, evidence, max_degree) or _best_scoring(earlier, evidence, max_degree)
        table = _table(column, {parent: earlier[parent] for parent in parents}) if tables else {}
        variables.append(Variable(name, False, list(parents), table))
        earlier[name] = column
    return tuple(variables)


def _sets(columns: Mapping[str, FieldColumn], max_degree: int) -> list[tuple[str, ...]]:
    degrees = range(1, min(max_degree, len(columns)) + 1)
    every = (names for degree in degrees for names in islice(combinations(columns, degree), SETS_PER_SIZE))
    return [names for names in every if math.prod(len(columns[name].names) for name in names) < 2**40]


def _joint(columns: Mapping[str, FieldColumn], names: Sequence[str]) -> Ints:
    return combine([columns[name].symbols for name in names], [len(columns[name].names) for name in names])


def _fixing(
    child: FieldColumn, parts: Mapping[str, FieldColumn], evidence: Evidence, max_degree: int
) -> tuple[str, ...]:
    """The noiseless rule: the parents' mutual information with the child is all of its entropy."""
    for names in _sets(parts, max_degree):
        given = _joint(parts, names)
        if len(sizes(given * len(child.names) + child.symbols)) == len(sizes(given)) and evidence(given) > 0:
            return names
    return ()


def _best_scoring(columns: Mapping[str, FieldColumn], evidence: Evidence, max_degree: int) -> tuple[str, ...]:
    cost = math.log(len(columns)) + PARENT_COST
    scores = {names: evidence(_joint(columns, names)) - cost * len(names) for names in _sets(columns, max_degree)}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0 else ()


def _table(child: FieldColumn, parents: Mapping[str, FieldColumn]) -> dict[str, dict[str, float]]:
    columns = [*parents.values(), child]
    if math.prod(len(column.names) for column in columns) > MAX_TABLE_CELLS:
        return {}
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    cells, counts = np.unique([column.symbols for column in columns], axis=1, return_counts=True)
    for (*given, value), count in zip(cells.T.tolist(), counts.tolist(), strict=True):
        key = ", ".join(f"{name}={column.names[at]}" for (name, column), at in zip(parents.items(), given, strict=True))
        rows[key][child.names[value]] += count
    return {key: {value: round(n / row.total(), 4) for value, n in row.items()} for key, row in rows.items()}
