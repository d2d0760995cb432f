"""The PRISM reader against enumeration and closed forms."""

import sys
from importlib.util import find_spec

import pytest

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols import Crowds, Dining
from pytest_leakage.protocols.prism import CROWDS_MODEL, DINING_MODEL, prism_channel

needs_storm = pytest.mark.skipif(not find_spec("stormpy"), reason="needs the prism extra")

COIN = """dtmc
const double p;
const int s;
formula lied = out != s;
module m
    done : bool init false;
    out : [0..1] init 0;
    [] !done -> p : (out' = s) & (done' = true) + 1 - p : (out' = 1 - s) & (done' = true);
endmodule
"""

# Two parties toss in either order; the secret is left open by the init block.
INTERLEAVED = """mdp
global s : [0..1];
module a
    x : [0..2];
    [] x = 2 -> 0.9 : (x' = s) + 0.1 : (x' = 1 - s);
endmodule
module b = a [x = y] endmodule
init x = 2 & y = 2 endinit
"""


@pytest.fixture
def read(tmp_path):
    def reading(text, encoding="utf-8", **options):
        (tmp_path / "model.pm").write_bytes(text.encode(encoding))
        coin = {"secret": "s", "secrets": [0, 1], "observe": "out", "constants": {"p": 0.75}}
        defaults = coin if "const int s" in text else {"secret": "s", "observe": ["x", "y"]}
        return prism_channel(tmp_path / "model.pm", **defaults | options)

    return reading


def assert_same(checked, protocol):
    exact = protocol.channel()
    assert checked.secrets == exact.secrets
    for secret in exact.secrets:
        assert checked.row(secret) == pytest.approx(exact.row(secret), abs=1e-12)


@needs_storm
@pytest.mark.parametrize(("diners", "heads"), [(2, 0.3), (3, 0.5), (3, 1), (4, 0.7), (5, 0.1), (5, 0)])
def test_dining_model(diners, heads):
    constants = {"diners": diners, "heads": heads}
    checked = prism_channel(DINING_MODEL, secret="payer", secrets=range(diners), observe="said", constants=constants)
    assert_same(checked.seen_through(lambda said: f"{int(said):0{diners}b}"), Dining(**constants))


@needs_storm
@pytest.mark.parametrize(("honest", "corrupt", "forward"), [(2, 1, 0), (10, 2, 0.8), (5, 3, 1)])
def test_crowds_model(honest, corrupt, forward):
    constants = {"honest": honest, "corrupt": corrupt, "forward": forward}
    checked = prism_channel(
        CROWDS_MODEL,
        secret="sender",
        secrets=range(honest),
        observe="holder",
        given="caught",
        constants=constants,
    )
    assert_same(checked, Crowds(**constants))


@needs_storm
def test_booleans_formulas_and_conditions_are_read_when_the_run_ends(read, capfd):
    channel = read(COIN.replace("\n", "\r\n"), observe=["done", "lied", "out = 0"])
    assert channel.row(1) == pytest.approx({"1 0 0": 0.75, "1 1 1": 0.25})
    assert capfd.readouterr() == ("", "")


@needs_storm
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_model_saved_on_windows(read, encoding):
    assert read(f"// Pièce truquée\r\n{COIN}", encoding).row(0) == pytest.approx({"0": 0.75, "1": 0.25})


@needs_storm
def test_a_model_without_a_secret(read):
    channel = read(COIN, secret=None, secrets=None, constants={"p": 0.75, "s": 1})
    assert channel.row(None) == pytest.approx({"1": 0.75, "0": 0.25})


@needs_storm
def test_scheduling_that_cannot_matter_is_accepted(read):
    assert read(INTERLEAVED).row(1) == pytest.approx({"1 1": 0.81, "0 1": 0.09, "1 0": 0.09, "0 0": 0.01})


@needs_storm
def test_the_secret_is_the_starting_value_even_if_it_is_wiped(read):
    wiped = INTERLEAVED.replace("endmodule", "[] x < 2 & y < 2 -> (s' = 0); endmodule", 1)
    assert read(wiped.replace("[x = y]", "[x = y, y = x]")).row(1)["1 1"] == pytest.approx(0.81)


@needs_storm
@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (COIN, {"constants": {}}, "leaves p unset"),
        (COIN, {"constants": {"p": 0.5, "q": 1}}, "names q"),
        (COIN, {"constants": {"p": "half"}}, "constant 'p'"),
        (COIN, {"constants": {"p": 1.5}}, "negative"),
        (COIN, {"secrets": [0, 2]}, "out of its range"),
        (COIN, {"secrets": None}, "secrets="),
        (COIN, {"secret": "t"}, "neither an unset constant nor a variable"),
        (COIN, {"secret": "done", "constants": {"p": 0.5, "s": 0}}, "same value in every run"),
        (COIN, {"observe": "outt"}, "'outt' is not a variable"),
        (COIN, {"observe": "out + 1"}, "not a variable"),
        (COIN, {"observe": "P=? [F done]"}, "not a variable"),
        (COIN, {"observe": []}, "empty"),
        (COIN, {"given": "out = s & out = 0"}, "no run"),
        (COIN.replace("1 - p :", "0.2 :"), {}, "do not sum to 1"),
        (COIN.replace("dtmc", "ctmc"), {}, "not a ctmc"),
        (COIN.replace("endmodule", ""), {}, "Parsing error"),
        (COIN.replace("endmodule", "[] done -> (out' = 1 - out); endmodule"), {}, "never stops changing"),
        (INTERLEAVED.replace("endmodule", "[] x = 2 -> (x' = s); endmodule", 1), {}, "nondeterminism"),
        (INTERLEAVED.replace("& y = 2", ""), {}, "nondeterminism"),
    ],
)
def test_bad_models_are_named(read, text, options, cause):
    with pytest.raises(LeakageError, match=cause):
        read(text, **options)


@needs_storm
def test_too_many_states(read, monkeypatch):
    monkeypatch.setattr("pytest_leakage.protocols.prism.storm.MAX_STATES", 5)
    with pytest.raises(LeakageError, match="over 5 states"):
        read(INTERLEAVED)


def test_without_stormpy(monkeypatch):
    monkeypatch.setitem(sys.modules, "stormpy", None)
    monkeypatch.delitem(sys.modules, "pytest_leakage.protocols.prism.storm", raising=False)
    with pytest.raises(LeakageError, match=r"pip install 'pytest-leakage\[prism\]'"):
        prism_channel(DINING_MODEL, observe="said")
