"""Neighbours that are made from a data set, or searched for."""

import functools
import time
from collections import Counter

import hypothesis
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import strategies as st
from noise import Noise

from pytest_leakage import Batched, LeakageError, Neighbours, measure_dp
from pytest_leakage.harness.sampling.dp.data_sets import DataSet
from pytest_leakage.harness.sampling.dp.space import pair_space
from pytest_leakage.harness.sampling.pairs import spelled

check = functools.partial(measure_dp, epsilon=1.1, examples=60, max_seconds=3600, ignore="time", seed=0)
AGES = [31, 4, 97, 31, 58, 12, 45, 70]


def difference(first, second):
    """How many records each has that the other lacks."""
    first, second = (Counter(map(str, DataSet(data).records)) for data in (first, second))
    return (first - second).total(), (second - first).total()


@pytest.mark.parametrize(("by", "expected"), [("adding", (0, 1)), ("removing", (1, 0)), ("changing", (1, 1))])
@pytest.mark.parametrize(
    "data",
    [AGES, tuple(AGES), np.array(AGES), np.c_[AGES, AGES], pd.DataFrame({"age": AGES}), pl.DataFrame({"age": AGES})],
    ids=["list", "tuple", "array", "matrix", "pandas", "polars"],
)
def test_neighbours_differ_in_one_record_and_keep_their_type(data, by, expected):
    pairs = Neighbours(data, by=by).pairs()
    values = pairs.inputs.values
    assert {difference(values[first], values[second]) for first, second in pairs.numbers} == {expected}
    assert {type(value) for value in values} == {type(data)}
    assert not any("97" in label for label in pairs.inputs.labels)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_neighbours_of_a_frame_keep_its_types_and_its_gaps(library):
    frame = library.DataFrame({"sex": ["m", "f", None], "pay": [0.1, None, 2.0], "age": [3, None, 7]})
    if library is pd:
        frame = frame.astype({"sex": "category", "pay": "float32", "age": "Int8"}).set_axis([7, 2, 5])
    else:
        frame = frame.cast({"sex": pl.Categorical, "pay": pl.Float32, "age": pl.Int8})
    for records in (None, [{"sex": "f", "pay": 0.3, "age": None}]):
        for data in Neighbours(frame, records=records, by=["adding", "changing"]).pairs().inputs.values:
            assert list(data.dtypes) == list(frame.dtypes)
            assert library is pl or list(data.index) == list(range(len(data)))


def test_the_extremes_of_a_data_set_are_taken_out():
    def mechanism(data, n, noise=Noise()):  # noqa: B008
        return sum(data) + noise.geometric(1 / 72, n)

    result = check(Batched(mechanism), Neighbours(AGES, by="removing"))
    assert set(result.witness.inputs) == {"the data", "the data without record 2"}


@pytest.mark.parametrize(("by", "differences"), [("adding", {(0, 1)}), ("changing", {(1, 1)})])
def test_a_search_keeps_to_the_sizes_and_the_way(by, differences):
    space = pair_space(Neighbours(records=st.integers(0, 9), by=by, min_size=2, max_size=6), seed=0)
    along = [(path.at(at), path.at(at + 1)) for path in space.paths for at in range(path.start, path.end)]
    pairs = [*along, *(one.inputs for one in space.extremes)]

    @hypothesis.settings(max_examples=50, database=None, derandomize=True, deadline=None)
    @hypothesis.given(space.strategy)
    def draw(candidate):
        pairs.append(candidate.inputs)

    draw()
    assert {difference(*pair) for pair in pairs} == differences
    sizes = [len(data) for pair in pairs for data in pair]
    assert (min(sizes), max(sizes)) == (2, 6)


def crashes_on_ties(data, noise=Noise()):  # noqa: B008
    if len(data) >= 2982 and len(set(data)) == 1:
        raise RuntimeError("no candidate")
    return len(data) + int(noise.geometric())


def test_a_search_bisects_for_an_edge_among_ties():
    witness = check(crashes_on_ties, Neighbours(records=st.integers(0, 10))).witness
    assert set(witness.inputs) == {"[0] * 2981", "[0] * 2982"}
    assert "RuntimeError" in witness.event


def test_a_search_shrinks_the_users_own_pairs_to_an_edge():
    result = check(crashes_on_ties, st.integers(1, 5000).map(lambda n: ([5] * n, [5] * (n + 1))))
    assert sorted(map(len, result.witness.values)) == [2981, 2982]


def test_a_search_tries_extremes():
    def mechanism(data, n, noise=Noise()):  # noqa: B008
        return sum(data) + noise.geometric(1 / 100, n)

    result = check(Batched(mechanism), Neighbours(records=st.integers(-100, 100), by="changing", max_size=20))
    assert abs(np.subtract(*map(sum, result.witness.values))) > 110


def test_a_witness_is_shrunk():
    def mechanism(count, n, noise=Noise()):  # noqa: B008
        return count + 10 * (count > 3) * count + noise.geometric(1, n)

    result = check(Batched(mechanism), st.integers(0, 10**6).map(lambda count: (count, count + 1)))
    assert sorted(result.witness.values) == [3, 4]


def test_a_gross_witness_is_not_lost_by_shrinking():
    mechanism = Batched(lambda gap, n, noise=Noise(): noise.rng.random(n) < 0.02 + gap / 1000)  # noqa: B008
    pairs = st.integers(1, 900).map(lambda gap: (0, gap))
    assert check(mechanism, pairs, epsilon=2, tolerance=0.4, max_runs=1000, seed=1).verdict == "fail"


@pytest.mark.parametrize(
    ("neighbours", "edge"),
    [(st.integers(0, 7).map(lambda n: ([0] * n, [0] * (n + 1))), 7), (Neighbours(records=[0]), 777)],
    ids=["pairs", "records"],
)
def test_a_search_compares_times(neighbours, edge):
    def mechanism(data, noise=Noise()):  # noqa: B008
        if len(data) > edge:
            time.sleep(0.005)
        return len(data) + int(noise.geometric())

    result = check(mechanism, neighbours, ignore=None, tolerance=0.3, max_runs=4000, max_seconds=300)
    assert (result.leaks_through, min(map(len, result.witness.values))) == ("time", edge)


def test_a_pass_after_a_search_says_what_it_covers():
    mechanism = Batched(lambda data, n, noise=Noise(): len(data) + noise.geometric(1, n))  # noqa: B008
    result = check(mechanism, Neighbours(records=[0, 1], max_size=8), tolerance=0.3, max_runs=8000, examples=10)
    assert (result.passed, result.searched > len(result.pairs), "and no others" in result.notes[0]) == (True,) * 3


@pytest.mark.parametrize("value", [[], [5] * 2982, [1, 2, 2, *[0] * 9, 3], [[1] * 4] * 5, ["a", 0.5], (1, 2), 7])
def test_an_input_is_spelled_as_python_would_read_it(value):
    assert eval(spelled(value)) == value
    assert len(spelled(value)) < 30


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Neighbours(), "needs a data set"),
        (lambda: Neighbours(AGES, by="remove"), "Did you mean removing"),
        (lambda: Neighbours(AGES, by=[]), "cannot differ by"),
        (lambda: Neighbours(AGES, records=[]), "records= is empty"),
        (lambda: Neighbours(records=[1], min_size=3, max_size=2), "in that order"),
        (lambda: Neighbours("ages"), "not a str"),
        (lambda: Neighbours([]), "no pairs"),
        (lambda: Neighbours(np.array(AGES), records=[0.5]), "does not fit"),
        (lambda: Neighbours(pd.DataFrame({"age": AGES}), records=[{"years": 1}]), "does not fit"),
        (lambda: Neighbours(pd.DataFrame({"age": AGES}), records=[{"age": 1, "pay": 2}]), "does not fit"),
        (lambda: Neighbours(pd.DataFrame({"age": AGES}), records=[{"age": 0.5}]), "does not fit"),
        (lambda: Neighbours(pd.DataFrame({"age": AGES}, dtype="int8"), records=[{"age": 300}]), "does not fit"),
        (lambda: Neighbours(np.ones(2, np.float16), records=[1e9]), "does not fit"),
        (lambda: Neighbours(pd.DataFrame({"age": [3, 4]}, index=["ann", "bo"])), "reset_index"),
        (lambda: ([0, 1], [50, 51]), "single pair in a list"),
        (lambda: st.integers(), "must be a pair"),
        (lambda: st.just((1, 1)), "no pair of two different inputs"),
    ],
)
def test_bad_neighbours_are_named(make, message):
    with pytest.raises(LeakageError, match=message):
        check(len, make())
