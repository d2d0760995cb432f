"""Every function and class in the reference explains itself to `help()`, with an example that runs."""

import doctest
import inspect
import pkgutil
import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import pytest

import pytest_leakage

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "docs/reference/python").glob("*.md")
SHOWN = {name for page in PAGES for name in re.findall(r"^::: pytest_leakage\.(\S+)", page.read_text(), re.MULTILINE)}
NAMES = sorted(SHOWN.union(pytest_leakage.__all__))


def public(name):
    return pkgutil.resolve_name(f"pytest_leakage.{name}")


def parameters(name):
    one = public(name)
    if not callable(one) or (isinstance(one, type) and issubclass(one, Exception | str)):
        return {}
    return inspect.signature(one).parameters


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_or_attribute_has_an_entry_of_its_own(name):
    one = public(name)
    owners = one.__mro__ if isinstance(one, type) and issubclass(one, msgspec.Struct) else [one]
    text = "\n".join(inspect.cleandoc(owner.__doc__ or "") for owner in owners)
    documented = re.findall(r"^    \**(\w+): ", text, re.MULTILINE)
    assert one.__doc__
    assert [parameter for parameter in parameters(name) if parameter not in documented] == []


def test_no_two_classes_have_one_name():
    folders = ("attacks", "harness", "protocols", "reports", "src/pytest_leakage/tables")
    sources = [path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    counts = Counter(name for source in sources for name in re.findall(r"^class _?(\w+)", source, re.MULTILINE))
    assert len(counts) > 100
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_has_a_real_type(name):
    vague = (Any, "Any", inspect.Parameter.empty)
    assert [one.name for one in parameters(name).values() if any(one.annotation is kind for kind in vague)] == []


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("assert_")])
def test_the_example_runs(name, tmp_path, monkeypatch):
    """An `assert_` function points to the example of its twin."""
    if name.endswith("prism_channel"):
        pytest.importorskip("stormpy")
    monkeypatch.chdir(tmp_path)
    one = public(name)
    beside = [other for other in NAMES if other.rpartition(".")[0] in ("", name.rpartition(".")[0])]
    names = {other.rpartition(".")[2]: public(other) for other in beside}
    example = doctest.DocTestParser().get_doctest(one.__doc__, names, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, tried > 0) == (0, True)
    assert "\nExamples:\n" in inspect.cleandoc(one.__doc__)
