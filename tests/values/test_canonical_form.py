"""Two values that differ in any attribute, element, order or type are never one observation."""

import array
import collections
import copy
import dataclasses
import datetime
import decimal
import enum
import fractions
import json
import pathlib
import pickle
import random
import struct
import time
import types
import uuid
import zoneinfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from pytest_leakage import LeakageError, analyze_traces, measure_leakage
from pytest_leakage.harness.traces.format import value_from_json, value_to_json
from pytest_leakage.harness.values import as_text, freeze, thaw

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@dataclasses.dataclass
class Box:
    item: object


class Rights(enum.IntFlag):
    READ = 1


class Tagged(list):
    pass


class Slotted(str):
    __slots__ = ("tag",)


class Denied(Exception):
    pass


Pair = collections.namedtuple("Pair", "left right")


def tagged(value, tag):
    value.tag = tag
    return value


def caused(cause):
    error = Denied("no")
    error.__cause__ = cause
    return error


def local_class(code):
    return type("Error", (Exception,), {"code": code})()


def nan(payload):
    return struct.unpack("d", struct.pack("Q", 0x7FF8 << 48 | payload))[0]


NOON = datetime.datetime(2020, 1, 1, 12)
LEAVES = [
    *(None, 0, 1, False, True, 0.0, -0.0, 1.0, nan(0), nan(1), 0j, complex(0, -0.0)),
    *("", "1", b"", b"1", bytearray(b"1"), np.str_("1"), np.bytes_(b"1"), np.array(["1"]), np.array([1], object)),
    *(np.False_, np.int64(0), np.int32(0), np.float64(0), np.float32(0), np.longdouble(0)),
    *(np.datetime64(0, "s"), np.datetime64(0, "ms"), np.zeros(()), np.zeros((0, 3)), np.zeros((0, 4))),
    *(np.zeros((2, 2)), np.zeros((2, 2), order="F"), np.zeros(4), np.zeros(4, ">f8")),
    *(np.zeros(1, "i4,f8"), np.zeros(1, [("a", "i4"), ("b", "f8")]), np.ones(1, "i4,f8")),
    *(np.zeros(4, np.dtype(float, metadata={"owner": owner})) for owner in "ab"),
    np.zeros(1, [("a", np.dtype("i4", metadata={"owner": "a"})), ("b", "f8")]),
    *(np.ma.array([1, 2], mask=[0, 0]), np.ma.array([1, 2], mask=[1, 0]), np.ma.array([3, 2], mask=[1, 0])),
    *(array.array("b", [1]), array.array("B", [1]), memoryview(b"1"), Rights(0), Rights(8), Rights(16), Rights.READ),
    *(decimal.Decimal("1"), decimal.Decimal("1.0"), fractions.Fraction(1), range(0), range(1, 1), uuid.UUID(int=1)),
    *(NOON, NOON.replace(fold=1), NOON.date(), NOON.time(), datetime.timedelta(0), pathlib.PurePosixPath("1")),
    *(NOON.replace(tzinfo=zoneinfo.ZoneInfo(zone)) for zone in ("Europe/Paris", "Europe/Rome", "Africa/Lagos")),
    *(time.struct_time((0,) * 9, {"tm_zone": zone}) for zone in "AB"),
    *(collections.deque(), collections.deque(maxlen=1), collections.defaultdict(int), collections.defaultdict(list)),
    *({0, 8}, {8, 0}, frozenset({0, 8}), dict.fromkeys("ab").keys(), dict.fromkeys("ba").keys(), int, str),
    *(OSError(1, "a"), OSError(1, "a", "file"), Denied(1), Denied("1"), local_class(403), local_class(404)),
]  # fmt: skip
HOLDERS = [
    lambda a, b: [a, b],
    lambda a, b: (a, b),
    lambda a, b: Pair(a, b),
    lambda a, b: {"x": a, "y": b},
    lambda a, b: {"y": b, "x": a},
    lambda a, b: collections.OrderedDict(x=a, y=b),
    lambda a, b: types.SimpleNamespace(x=a, y=b),
    lambda a, b: tagged(Box(a), b),
    lambda a, b: tagged(Tagged([a]), b),
    lambda a, b: tagged(Slotted("s"), [a, b]),
    lambda a, b: tagged(Denied("no"), {"a": a, "b": b}),
    lambda a, b: caused(tagged(Denied(), [a, b])),
]
# A recipe says how a value is put together, so two recipes are equal exactly if nothing tells their values apart.
recipes = st.recursive(
    st.sampled_from(range(len(LEAVES))),
    lambda inner: st.tuples(st.sampled_from(range(len(HOLDERS))), inner, inner),
    max_leaves=5,
)


def made(recipe):
    return LEAVES[recipe] if isinstance(recipe, int) else HOLDERS[recipe[0]](*map(made, recipe[1:]))


def changed(recipe, rng):
    """The same recipe with one leaf, or one holder, replaced."""
    if isinstance(recipe, int):
        return (recipe + rng.randrange(1, len(LEAVES))) % len(LEAVES)
    at = rng.randrange(3)
    part = changed(recipe[at], rng) if at else (recipe[0] + rng.randrange(1, len(HOLDERS))) % len(HOLDERS)
    return (*recipe[:at], part, *recipe[at + 1 :])


def test_all_leaves_stay_apart():
    assert len(set(map(freeze, LEAVES))) == len(LEAVES)


@quick
@given(recipes, st.integers(0, 2**32))
def test_one_change_anywhere_gives_another_observation(recipe, seed):
    assert freeze(made(recipe)) == freeze(made(recipe))
    assert freeze(made(recipe)) != freeze(made(changed(recipe, random.Random(seed))))


@quick
@given(recipes)
def test_a_saved_value_reads_back_whole_and_can_be_shown(recipe):
    frozen = freeze(made(recipe))
    assert (
        value_from_json(json.loads(json.dumps(value_to_json(frozen)))) == frozen == pickle.loads(pickle.dumps(frozen))
    )
    assert isinstance(as_text(frozen), bytes)
    thaw(frozen, faithful=True)


def test_a_function_that_looks_at_saved_values_can_tell_them_apart():
    assert len({freeze(thaw(freeze(leaf), faithful=True)) for leaf in LEAVES}) == len(LEAVES)


@quick
@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)))
def test_an_array_thaws_to_its_own_bytes(value):
    back = thaw(freeze(value))
    assert (back.dtype, back.shape, back.tobytes()) == (value.dtype, value.shape, value.tobytes())
    assert freeze(copy.deepcopy(value)) == freeze(value)


def test_an_exceptions_detail_leaks_live_and_saved(tmp_path):
    coins = random.Random(0)

    def sometimes_denied(secret):
        if coins.getrandbits(1):
            raise tagged(Denied("no"), {"exists": secret})
        return "ok"

    assert measure_leakage(sometimes_denied, [0, 1], bound=0.1, save_traces=tmp_path / "runs").verdict == "fail"
    assert analyze_traces(tmp_path / "runs", bound=0.1).verdict == "fail"


@pytest.mark.parametrize("observe", [None, lambda value: value])
def test_numpy_false_is_not_false_live_or_saved(tmp_path, observe):
    options = {"bound": 0.1, "observe": observe}
    live = measure_leakage([False, np.False_].__getitem__, [0, 1], save_traces=tmp_path / "runs", **options)
    assert (live.verdict, analyze_traces(tmp_path / "runs", **options).verdict) == ("fail", "fail")


def test_what_cannot_be_held_whole_is_refused():
    circle = []
    circle.append(circle)
    for value in (circle, tagged(Box(1), object()), tagged(Denied(), object()), [print]):
        with pytest.raises(LeakageError):
            freeze(value)
