"""Every public name explains itself to `help()`, with an example that runs."""

import doctest
import inspect
import re
from typing import Any

import msgspec
import pytest

import pytest_leakage

NAMES = pytest_leakage.__all__
WITHOUT_EXAMPLES = [name for name in NAMES if name.startswith("assert_")]
"""These point to the example of their twin."""


def parameters(name):
    public = getattr(pytest_leakage, name)
    if isinstance(public, type) and issubclass(public, Exception | str):
        return {}
    return inspect.signature(public).parameters


def documented(text):
    """The names that begin an entry of a section such as Args."""
    return {name for entry in re.findall(r"^    ([*\w, ]+):", text, re.MULTILINE) for name in re.findall(r"\w+", entry)}


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_or_attribute_is_documented(name):
    public = getattr(pytest_leakage, name)
    owners = public.__mro__ if isinstance(public, type) and issubclass(public, msgspec.Struct) else [public]
    text = "\n".join(inspect.cleandoc(owner.__doc__ or "") for owner in owners)
    assert public.__doc__
    assert [one for one in parameters(name) if one not in documented(text)] == []


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_has_a_real_type(name):
    vague = (Any, "Any", inspect.Parameter.empty)
    assert [one.name for one in parameters(name).values() if any(one.annotation is kind for kind in vague)] == []


@pytest.mark.parametrize("name", [name for name in NAMES if name not in WITHOUT_EXAMPLES])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {other: getattr(pytest_leakage, other) for other in NAMES}
    example = doctest.DocTestParser().get_doctest(names[name].__doc__ or "", names, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, tried > 0) == (0, True)
