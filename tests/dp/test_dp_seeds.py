"""A generator that is seeded on import looks random in one process, and is the same in all."""

import importlib
import random
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from pytest_leakage import measure_dp, measure_leakage
from pytest_leakage.harness.guards.seed import compare_states
from pytest_leakage.harness.targets.function.generators import generator_states, states_on_import

RESPONSE = """
import random

random.seed({})

def respond(bit):
    return bit ^ (random.random() < 0.27)
"""


@pytest.fixture
def module_of(tmp_path, monkeypatch):
    def imported(source):
        (tmp_path / "release.py").write_text(textwrap.dedent(source))
        monkeypatch.syspath_prepend(tmp_path)
        return importlib.import_module("release")

    state = random.getstate()
    yield imported
    sys.modules.pop("release", None)
    random.setstate(state)


def check(mechanism, **options):
    return measure_dp(mechanism, [(0, 1)], epsilon=2, tolerance=0.2, max_runs=2000, seed=0, ignore="time", **options)


def alarms(result):
    return {guard.name for guard in result.guards if guard.alarm}


def test_a_fixed_seed_on_import_bars_a_pass(module_of):
    result = check(module_of(RESPONSE.format(0)).respond)
    assert (result.verdict, alarms(result), "fixed seed on import" in result.reason) == ("inconclusive", {"seed"}, True)


def test_a_seed_that_only_the_test_sets_does_not(module_of):
    release = module_of(RESPONSE.format(None))
    random.seed(0)
    result = check(release.respond)
    assert (result.passed, [guard.applies for guard in result.guards if guard.name == "seed"]) == (True, [True])


def test_a_seed_is_found_in_the_module_that_made_the_mechanism(module_of, tmp_path):
    (tmp_path / "app.py").write_text("import random, release\nrandom.seed(0)\nRESPONDER = release.Responder()")
    module_of("import random\nclass Responder:\n    def respond(self, bit): return bit ^ (random.random() < 0.27)")
    app = importlib.import_module("app")
    try:
        assert alarms(check(app.RESPONDER.respond)) == {"seed"}
    finally:
        del sys.modules["app"]


def test_a_module_that_cannot_be_imported_is_not_called_clear():
    found = compare_states(["the random module"], lambda: (random.random(), states_on_import({"gone": "gone.py"}))[1])
    assert (found.alarm, found.applies, "could not import gone" in found.detail) == (False, False, True)


def test_generators_are_found_wherever_a_module_keeps_them(module_of):
    source = """
        import dataclasses, functools, random, types
        import numpy as np

        class Counter:
            rng = np.random.RandomState(1)

        @dataclasses.dataclass(slots=True)
        class Slotted:
            rng: object

        def make(rng):
            return lambda: rng.random()

        def with_default(rng=random.Random(3)): ...

        SERVICE = types.SimpleNamespace(noise=types.SimpleNamespace(rng=np.random.default_rng(2)))
        CLOSURE, PARTIAL = make(random.Random(4)), functools.partial(make, rng=random.Random(5))
        TABLE, SLOTTED, DRAW = {"count": [random.Random(6)]}, Slotted(random.Random(7)), np.random.default_rng(8).random
        OWN, SYSTEM = random.Random(), random.SystemRandom()
    """
    release = module_of(source)
    here, (afresh, _) = generator_states(["release"]), states_on_import({"not_on_the_path": release.__file__})
    paths = {path.removeprefix("release.") for path in here if path.startswith("release.")}
    seeded = {path for path in paths if here[f"release.{path}"] == afresh[f"not_on_the_path.{path}"]}
    assert paths - seeded == {"OWN"}
    assert seeded == {
        "Counter.rng",
        "with_default.0",
        "SERVICE.noise.rng",
        "CLOSURE.rng",
        "PARTIAL.rng",
        "TABLE.count.0",
        "SLOTTED.rng",
        "DRAW.__self__",
    }
    release.CLOSURE(), release.SERVICE.noise.rng.spawn(1)
    changed = {path for path, state in generator_states(["release"]).items() if state != here[path]}
    assert changed == {"release.CLOSURE.rng", "release.SERVICE.noise.rng"}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_that_an_initializer_seeds_alike_bar_a_pass(module_of):
    release = module_of(RESPONSE.format(None) + "\ndef start():\n    random.seed(0)\n")
    with ProcessPoolExecutor(2, get_context("fork"), initializer=release.start) as pool:
        result = measure_leakage(release.respond, [0, 1], bound=0.6, executor=pool, ignore="time,files")
    assert ("seed" in alarms(result), result.passed) == (True, False)
