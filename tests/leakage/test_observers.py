import json
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import sh

from pytest_leakage import AnyOf, JsonField, LeakageError, Length, Mask, Number, Run, measure_leakage
from pytest_leakage.harness.observers.view import View
from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.harness.values import freeze, thaw
from pytest_leakage.reports.json_file import check_to_data

atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
values = st.recursive(
    atoms, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(atoms, inner), max_leaves=6
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(values)
def test_built_in_values_thaw_to_what_was_frozen(value):
    assert repr(thaw(freeze(value))) == repr(value)


@pytest.mark.parametrize(
    ("observer", "stdout", "seen"),
    [
        (Length(), b"\xff\n", 2),
        (Mask(r"time: .*"), b"time: 12\nvote: A", b"********\nvote: A"),
        (Mask(r"\d+"), b"a 12 b 3", b"a ** b *"),
        (Mask(r"id=(\w+)", r"c\w"), b"id=abcd!", b"id=****!"),
        (Mask(r"\d+", keep_length=False), b"1234 *", b"* \\*"),
        (JsonField("a.1"), b'{"a": [1, 2]}', 2),
        (JsonField("a"), b'{"b": 1}', ("no such field", b'{"b": 1}')),
        (Number(0.1), b"0.3\n", 0.3),
        (Number(0.5), b"-0.2", -0.5),
        (Number(10, of=JsonField("n")), b'{"n": 19}', 10),
        (Number(1), b"oops", ("not a number", b"oops")),
        (Number(1), b"inf", ("not a number", b"inf")),
    ],
)
def test_ready_observers(observer, stdout, seen):
    assert observer(Run(stdout)) == seen


@pytest.mark.parametrize(
    ("observe", "observed", "unobserved"),
    [
        (None, ["stdout", "stderr", "exit status"], ()),
        (" Length , EXIT", ["stdout length", "exit status"], ("stderr",)),
        ("time=1ms,mask=a{1,2}", ["stdout", "stderr", "exit status"], ()),
        ({"size": Length(), "code": "exit"}, ["size", "code"], ("stderr",)),
    ],
)
def test_what_is_and_is_not_observed(observe, observed, unobserved):
    view = View(observe, Traits())
    assert (list(view.observers), view.not_observed(processes=False)) == (observed, unobserved)


def test_named_observers_are_taken_jointly_over_the_same_runs():
    bits = iter(format(3**4000, "b"))
    observe = {"left": lambda pair: pair[0], "right": lambda pair: pair[1]}
    result = measure_leakage(lambda s: (bit := int(next(bits)), bit ^ s), [0, 1], bound=0.1, observe=observe, seed=0)
    assert (result.verdict, result.joint.fields) == ("fail", ["left", "right"])


def test_a_mask_leaves_the_other_stream_in_sight():
    assert measure_leakage(sh("echo 1; echo $1 >&2"), [0, 1], bound=0.1, observe=Mask(r"\d")).verdict == "fail"


LABELLED = {"alice": "hunter2-" + "correct horse battery staple " * 5, "bob": b"tr0ub4dor\xff"}


@pytest.mark.parametrize(
    "target",
    [
        sh("echo you said $1"),
        sh("echo bad $1 >&2; exit 1"),
        lambda secret: {"echo": secret},
        lambda secret: secret[:60],
        lambda secret: int(secret),
    ],
)
def test_labelled_secrets_appear_only_by_label(target):
    shown = str(check_to_data(measure_leakage(target, LABELLED, bound=0.1)))
    assert "<bob>" in shown
    assert not any(piece in shown for piece in ("hunter2", "tr0ub4dor"))


def test_drawn_secrets_and_error_messages_are_redacted_too():
    classes = {"known": AnyOf(["ann@example.org"]), "unknown": AnyOf(lambda rng: f"u{rng.integers(9)}@example.org")}
    assert "example.org" not in str(check_to_data(measure_leakage(lambda secret: secret, classes, bound=0.1)))
    with pytest.raises(LeakageError, match=r"no user <\w+>") as error:
        measure_leakage(sh("echo no user $1 >&2; exit 1"), classes, bound=0.1, observe="exit")
    assert "example.org" not in str(error.value)


@pytest.mark.parametrize(
    "wrap", [lambda data: (b"nonce", data), lambda data: {"ct": data}, lambda data: np.array([list(data)])]
)
def test_length_looks_inside_what_a_callable_returns(wrap):
    assert measure_leakage(wrap, [b"yes", b"no"], bound=0.1, observe="length").verdict == "fail"


@pytest.mark.parametrize("echo", [str, json.dumps, lambda text: text.encode().hex().upper(), quote])
def test_secrets_are_hidden_in_common_spellings_and_word_by_word(echo):
    secrets = {"mine": 'correct "horse" é', "yours": "token=dishwasher"}
    shown = str(check_to_data(measure_leakage(lambda secret: f"bad: {echo(secret)}", secrets, bound=0.1)))
    assert not any(piece in shown for piece in ("horse", "dishwasher", b"horse".hex().upper()))


def test_a_failing_function_in_a_command_shows_no_secret():
    with pytest.raises(LeakageError, match="raised ValueError") as error:
        measure_leakage(sh("cat", stdin=int), {"a": "hunter2", "b": "swordfish"}, bound=0.1)
    assert "hunter2" not in str(error.value)
    assert error.value.__suppress_context__
