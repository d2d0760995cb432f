"""What a search for neighbours has to choose from."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from hypothesis import strategies as st

from pytest_leakage.harness.sampling.dp.data_sets import DataSet, notable
from pytest_leakage.harness.sampling.dp.neighbours import CHANGING, THE_DATA, Neighbours
from pytest_leakage.harness.sampling.hypothesis_search import find
from pytest_leakage.harness.sampling.pairs import checked_pair, is_strategy

DRAWN_RECORDS = 200
"""The extremes of a strategy are those of so many records. Hypothesis favours the ends of a range."""
EXTREMES = 5
SMALL_SIZES = (0, 1, 2, 8)
MOST_GROUPS = 6


class CandidatePair(NamedTuple):
    """A pair of inputs, with labels if they must not be shown as they are."""

    inputs: tuple[Any, Any]
    labels: tuple[str, str] | None = None


class InputPath(NamedTuple):
    """Inputs in a row, each a neighbour of the next. They are numbered from `start` to `end`, inclusive."""

    start: int
    end: int
    at: Callable[[int], Any]


class PairSpace(NamedTuple):
    """A strategy for candidates, those to try in any case, and paths along which to look for an edge."""

    strategy: st.SearchStrategy[CandidatePair]
    extremes: Sequence[CandidatePair] = ()
    paths: Sequence[InputPath] = ()


def pair_space(neighbours: Any, seed: int) -> PairSpace:
    """For `Neighbours`, or for the user's own strategy of pairs."""
    if not isinstance(neighbours, Neighbours):
        return PairSpace(neighbours.map(lambda pair: CandidatePair(checked_pair(pair))))
    records = neighbours.records
    strategy: Any = records if records is None or is_strategy(records) else st.sampled_from(records)
    extremes = [] if strategy is None else _extremes(strategy, seed)
    if neighbours.data is None:
        return PairSpace(
            _lists(neighbours, st.sampled_from(extremes) | strategy),
            list(_small_lists(neighbours, extremes)),
            list(_ties(neighbours, extremes)),
        )
    if is_strategy(neighbours.data):
        return PairSpace(_around(neighbours, neighbours.data.map(DataSet), strategy))
    data = DataSet(neighbours.data)
    return PairSpace(_around(neighbours, st.just(data), strategy), _candidates(neighbours, data, extremes))


def _extremes(records: st.SearchStrategy[Any], seed: int) -> list[Any]:
    drawn: list[Any] = []

    def keep(record: Any) -> bool:
        drawn.append(record)
        return False

    find(records, keep, examples=DRAWN_RECORDS, seed=seed)
    return [drawn[at] for at in notable(drawn, EXTREMES)]


def _candidates(neighbours: Neighbours, data: DataSet, records: Sequence[Any] | None) -> list[CandidatePair]:
    made_up = neighbours.data is None or is_strategy(neighbours.data)
    found = [
        CandidatePair((data.data, other), None if made_up else (THE_DATA, label))
        for label, other in neighbours.around(data, records)
    ]
    if neighbours.data is not None:
        return found
    return [one for one in found if all(neighbours.min_size <= len(side) <= neighbours.max_size for side in one.inputs)]


def _around(
    neighbours: Neighbours, data_sets: st.SearchStrategy[DataSet], records: st.SearchStrategy[Any] | None
) -> st.SearchStrategy[CandidatePair]:
    lists = st.none() if records is None else records.map(lambda record: [record])
    choices = st.builds(_candidates, st.just(neighbours), data_sets, lists).filter(bool)
    return st.builds(lambda found, at: found[at % len(found)], choices, st.integers(0, 15))


def _lists(neighbours: Neighbours, records: st.SearchStrategy[Any]) -> st.SearchStrategy[CandidatePair]:
    """Data sets are groups of equal records, so that ties are common and a large one shrinks in few steps."""
    least, most = neighbours.min_size, neighbours.max_size
    counts = st.integers(1, 3) | st.integers(1, min(most, 30)) | st.integers(1, most)

    def joined(groups: list[tuple[Any, int]], filler: Any) -> DataSet:
        data = [record for record, count in groups for _ in range(count)][:most]
        return DataSet(data + [filler] * (least - len(data)))

    groups = st.lists(st.tuples(records, counts), max_size=MOST_GROUPS)
    return _around(neighbours, st.builds(joined, groups, records), records)


def _small_lists(neighbours: Neighbours, extremes: list[Any]) -> Iterator[CandidatePair]:
    for size, record in product(SMALL_SIZES, extremes):
        data = DataSet([record] * min(neighbours.min_size + size, neighbours.max_size))
        yield from _candidates(neighbours, data, extremes)


def _ties(neighbours: Neighbours, extremes: list[Any]) -> Iterator[InputPath]:
    """Ever more records that are all the same."""
    most = neighbours.max_size
    for record, other in zip(extremes, [*extremes[1:], extremes[0]], strict=True):
        if set(neighbours.ways) != {CHANGING} and neighbours.min_size < most:
            yield InputPath(neighbours.min_size, most, lambda size, record=record: [record] * size)  # type: ignore[misc]
        if CHANGING in neighbours.ways and len(extremes) > 1:
            yield InputPath(0, most, lambda size, a=record, b=other: [a] * size + [b] * (most - size))  # type: ignore[misc]
