"""The public functions that the top level does not export explain themselves too."""

import doctest
import inspect
import re

import networkx as nx
import pytest

from pytest_leakage import LeakageError, assert_reidentification, measure_reidentification
from pytest_leakage.attacks.mobility import simulate_checkins
from pytest_leakage.attacks.reading import load_truth, write_graph, write_truth
from pytest_leakage.attacks.utility import Baseline


@pytest.mark.parametrize("public", [Baseline, load_truth, simulate_checkins, write_graph, write_truth])
def test_every_parameter_is_documented_and_the_example_runs(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(public)
    assert re.findall(r"^    ([a-z_]+): ", text, re.MULTILINE) == list(inspect.signature(public).parameters)
    example = doctest.DocTestParser().get_doctest(text, dict(vars(inspect.getmodule(public))), public.__name__, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert (failed, tried > 0) == (0, True)


def test_the_assert_twin_shows_the_real_arguments_and_names_a_misspelt_limit():
    assert inspect.signature(assert_reidentification) == inspect.signature(measure_reidentification)
    with pytest.raises(LeakageError, match="Did you mean max_fraction"):
        assert_reidentification(nx.path_graph(3), max_fracton=0.1)
