"""Pairs of data sets that differ in one record: made from a given data set, or described for a search."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.options import suggestion
from pytest_leakage.harness.sampling.dp.data_sets import DataSet, notable
from pytest_leakage.harness.sampling.fingerprints import fingerprint
from pytest_leakage.harness.sampling.pairs import MAX_PAIRS, Pairs, is_strategy, spelled
from pytest_leakage.harness.sampling.secrets import listed

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

ADDING, REMOVING, CHANGING = WAYS = ("adding", "removing", "changing")
OWN_RECORDS = 4
"""So many of a data set's own records are removed, changed or added again."""
MOST_RECORDS = 1_000_000
THE_DATA = "the data"


class Neighbours:
    """Data sets that differ in one record, for the `neighbours` of `measure_dp`.

    Up to four of the data's own records are taken out or changed: the first, and those with the least, the greatest and
    a middle value. Reports name them by their place only. If `data` is left out, or if `data` or `records` is a
    Hypothesis strategy, the check searches for pairs, and a pass covers only the four that differed most.

    Args:
        data: A list, a tuple, an array whose rows are the records, or a data frame whose index only numbers its rows.
            It may also be a strategy for those. Without it, lists of `records` are searched, with ties and extremes
            among them.
        records: What may be added, or put in the place of a record: a list, or a strategy to search. By default, those
            are the same four of the data's own records. A record that the data's types cannot hold is an error.
        by: How neighbours differ: any of "adding", "removing" and "changing". Choose those that your claim speaks of.
        min_size: The fewest records in the lists that are searched when there is no `data`.
        max_size: The most records in those lists.

    Examples:
        >>> result = measure_dp(max, Neighbours([31, 58, 97], by="removing"), epsilon=1)
        >>> sorted(result.witness.inputs)
        ['the data', 'the data without record 2']
    """

    def __init__(
        self,
        data: object = None,
        *,
        records: "Iterable[object] | SearchStrategy[object] | None" = None,
        by: str | Iterable[str] = (ADDING, REMOVING),
        min_size: int = 0,
        max_size: int = 5000,
    ) -> None:
        self.ways = (by,) if isinstance(by, str) or not isinstance(by, Iterable) else tuple(by)
        for way in self.ways or [""]:
            if way not in WAYS:
                raise LeakageError(
                    f"neighbours cannot differ by {way!r}.{suggestion(str(way), WAYS)} Choose from {', '.join(WAYS)}."
                )
        if data is None and records is None:
            raise LeakageError("Neighbours needs a data set, or records= to make data sets of.")
        if not (type(min_size) is type(max_size) is int and 0 <= min_size <= max_size <= MOST_RECORDS and max_size):
            raise LeakageError(f"min_size and max_size must be whole numbers in that order, up to {MOST_RECORDS:,}.")
        if data is None and min_size == max_size and CHANGING not in self.ways:
            raise LeakageError('data sets of one size cannot differ by a record added or removed. Pass by="changing".')
        self.data: Any = data
        self.min_size, self.max_size = min_size, max_size
        self.records: Any = (
            records if records is None or is_strategy(records) else listed(records, "records", MAX_PAIRS)
        )
        if self.records == []:
            raise LeakageError("records= is empty. List what may be added, or leave it out.")

    def __repr__(self) -> str:
        data = self.data if self.data is None or is_strategy(self.data) else type(self.data).__name__
        return f"Neighbours({data}, records={self.records!r}, by={self.ways}, {self.min_size} to {self.max_size})"

    @property
    def needs_a_search(self) -> bool:
        """Whether there are too many pairs to list."""
        return self.data is None or is_strategy(self.data) or is_strategy(self.records)

    def pairs(self) -> Pairs:
        """All the pairs, if they need no search. The data's own records are named by their places, and never shown."""
        data = DataSet(self.data)
        others = list(self.around(data, self.records))
        return Pairs.of([(data.data, other) for _, other in others], [(THE_DATA, label) for label, _ in others])

    def around(self, data: DataSet, records: Sequence[Any] | None) -> Iterator[tuple[str, Any]]:
        """The neighbours of a data set, each with a label. Without `records`, its own are put in."""
        own, size = notable(data.records, OWN_RECORDS), len(data.records)
        if records is None:
            new = [(f"a copy of record {at}", data.records[at]) for at in own]
        else:
            new = [(spelled(record), record) for record in records]
        for name, record in new if ADDING in self.ways else ():
            yield f"{THE_DATA} with {name} added", data.spliced(size, size, [record])
        for at in own:
            if REMOVING in self.ways:
                yield f"{THE_DATA} without record {at}", data.spliced(at, at + 1, [])
            for name, record in new if CHANGING in self.ways else ():
                changed = data.spliced(at, at + 1, [record])
                if fingerprint(DataSet(changed[at : at + 1]).records[0]) != fingerprint(data.records[at]):
                    yield f"{THE_DATA} with {name} as record {at}", changed
