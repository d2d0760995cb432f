"""The random generators that modules keep, each named by its path from the module, and their states."""

import hashlib
import importlib
import operator
import pickle
import random
import runpy
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from pytest_leakage.harness.targets.function.call_tracer import KNOWN_LIBRARIES
from pytest_leakage.harness.values.form import PLAIN

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
GLOBAL_GENERATORS = {"the random module": (random, "_inst"), "numpy.random": (np.random.mtrand, "_rand")}
LEVELS, MOST_ITEMS = 4, 100
"""A generator is found so many steps from a module, through attributes, closures and the first items of containers."""


def is_generator(part: object) -> bool:
    """Whether it is a generator with a state of its own."""
    return issubclass(type(part), GENERATORS) and not isinstance(part, random.SystemRandom)


def generator_states(modules: Iterable[str]) -> dict[str, bytes]:
    """A digest of the state of the global generators, and of each one that these modules keep."""
    return _states({name: vars(sys.modules[name]) for name in modules if name in sys.modules})


def states_on_import(files: Mapping[str, str]) -> tuple[dict[str, bytes], list[str]]:
    """The same, after importing the modules with these names and files, and the names of those that failed."""
    namespaces = {}
    for name, file in files.items():
        with suppress(BaseException):  # A module may even exit, or skip its tests.
            try:
                namespaces[name] = vars(importlib.import_module(name))
            except ModuleNotFoundError:  # pytest can import a test module that is not on the path.
                namespaces[name] = runpy.run_path(file, run_name=name)
    return _states(namespaces), [name for name in files if name not in namespaces]


def modules_that_hold(function: object) -> set[str]:
    """Those that keep an object, a closure or a partial function. One of them made it, though none of its code runs."""
    held = function.__self__ if isinstance(function, MethodType) else function
    if isinstance(held, FunctionType) and "<locals>" not in held.__qualname__:
        return set()
    is_held = partial(operator.is_, held)
    return {
        name
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and not _is_library(module) and any(map(is_held, list(vars(module).values())))
    }


def _states(namespaces: Mapping[str, Mapping[str, object]]) -> dict[str, bytes]:
    found = {name: getattr(*place) for name, place in GLOBAL_GENERATORS.items()}
    found.update(_generators_in(namespaces))
    return {path: hashlib.sha256(pickle.dumps(_state(one))).digest() for path, one in found.items()}


def _generators_in(namespaces: Mapping[str, Mapping[str, object]]) -> Iterator[tuple[str, object]]:
    """Level by level, so that each holder is opened once, and under its shortest path."""
    level = [(f"{name}.{key}", part) for name, names in namespaces.items() for key, part in _named(names)]
    opened: dict[int, object] = {}
    for left in reversed(range(LEVELS)):
        holders, level = level, []
        for path, part in holders:
            if is_generator(part):
                yield path, part
            elif left and type(part) not in PLAIN and id(part) not in opened and not _is_library(part):
                opened[id(part)] = part
                with suppress(Exception):  # An object of another's may raise at any look.
                    level.extend((f"{path}.{key}", item) for key, item in _parts_of(part))


def _parts_of(holder: Any) -> Iterator[tuple[object, object]]:
    # A proxy may do real work when it is asked for an attribute, or for its class, in the usual way.
    kind = type(holder)
    if issubclass(kind, dict):
        yield from ((key, item) for key, item in islice(dict.items(holder), MOST_ITEMS) if type(key) in PLAIN)
    elif issubclass(kind, list | tuple):
        yield from enumerate(islice(holder, MOST_ITEMS))
    elif kind is MethodType or kind is BuiltinMethodType:
        yield "__self__", holder.__self__
    elif kind is partial:
        yield from [("func", holder.func), *enumerate(holder.args), *holder.keywords.items()]
    elif kind is FunctionType:
        yield from [*enumerate(holder.__defaults__ or ()), *(holder.__kwdefaults__ or {}).items()]
        for name, cell in zip(holder.__code__.co_freevars, holder.__closure__ or (), strict=True):
            yield name, cell.cell_contents
    elif not issubclass(kind, type):
        for base in kind.__mro__:
            for name, slot in _named(vars(base)) if "__slots__" in vars(base) else ():
                if type(slot) is MemberDescriptorType:
                    with suppress(AttributeError):
                        yield name, slot.__get__(holder)
    yield from _named(object.__getattribute__(holder, "__dict__"))


def _named(namespace: Mapping[str, object]) -> list[tuple[str, object]]:
    return [(name, part) for name, part in list(namespace.items()) if not str(name).startswith("__")]


def _is_library(part: object) -> bool:
    name = part.__name__ if type(part) is ModuleType else ""
    return name.partition(".")[0] in KNOWN_LIBRARIES


def _state(generator: object) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    assert isinstance(generator, np.random.Generator)
    # To spawn another generator changes the sequence of seeds alone.
    return generator.bit_generator.state, getattr(generator.bit_generator.seed_seq, "n_children_spawned", 0)
