"""The random generators that modules keep, each named by its path from the module, and their states."""

import hashlib
import importlib
import pickle
import random
import runpy
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import ModuleType

import numpy as np

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
GLOBAL_GENERATORS = {"the random module": (random, "_inst"), "numpy.random": (np.random.mtrand, "_rand")}
LEVELS = 3
"""A generator is found in a module, in an object or class there, or in one that this holds."""


def is_generator(part: object) -> bool:
    """Whether it is a generator with a state of its own."""
    return issubclass(type(part), GENERATORS) and not isinstance(part, random.SystemRandom)


def generator_states(modules: Iterable[str]) -> dict[str, bytes]:
    """A digest of the state of the global generators, and of each one that these modules keep."""
    return _states({name: vars(sys.modules[name]) for name in modules if name in sys.modules})


def states_on_import(files: Mapping[str, str]) -> dict[str, bytes]:
    """The same, after importing the modules with these names and files. One that cannot be imported is left out."""
    namespaces = {}
    for name, file in files.items():
        with suppress(BaseException):  # A module may even exit, or skip its tests.
            try:
                namespaces[name] = vars(importlib.import_module(name))
            except ModuleNotFoundError:  # pytest can import a test module that is not on the path.
                namespaces[name] = runpy.run_path(file, run_name=name)
    return _states(namespaces)


def _states(namespaces: Mapping[str, Mapping[str, object]]) -> dict[str, bytes]:
    found = {name: getattr(*place) for name, place in GLOBAL_GENERATORS.items()}
    for name, namespace in namespaces.items():
        found.update(_generators_in(name, namespace, LEVELS))
    return {path: hashlib.sha256(pickle.dumps(_state(one))).digest() for path, one in found.items()}


def _generators_in(path: str, namespace: Mapping[str, object], levels: int) -> Iterator[tuple[str, object]]:
    for name, part in list(namespace.items()):
        if is_generator(part):
            yield f"{path}.{name}", part
        elif levels > 1 and not str(name).startswith("__") and not _is_library(part):
            # A proxy may raise, or do real work, when it is asked for an attribute in the usual way.
            with suppress(Exception):
                yield from _generators_in(f"{path}.{name}", object.__getattribute__(part, "__dict__"), levels - 1)


def _is_library(part: object) -> bool:
    name = part.__name__ if type(part) is ModuleType else ""
    return name.partition(".")[0] in sys.stdlib_module_names or name.partition(".")[0] in ("numpy", "scipy")


def _state(generator: object) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    assert isinstance(generator, np.random.Generator)
    return generator.bit_generator.state
