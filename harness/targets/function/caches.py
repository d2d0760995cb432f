"""Finding what `functools.lru_cache` and `functools.cache` keep for a secret, however long ago they were filled.

A cache is only read. The function behind it may create or send something, and so is never called to see what it costs.
"""

import functools
import gc
import sys
from collections.abc import Sequence
from typing import Any

from pytest_leakage.harness.targets.heap import live_objects

CACHE = type(functools.cache(len))
PLAIN = (str, bytes, int)


class FunctionCaches:
    """All such caches of this process but Python's own, each with the hits that it had when this was made."""

    def __init__(self) -> None:
        caches = (part for part in live_objects() if type(part) is CACHE and not _is_pythons_own(part))
        self._hits = [(cache, cache.cache_info().hits) for cache in caches]

    def holding(self, secrets: Sequence[object], least_hits: float) -> list[str]:
        """The names of those that have had so many more hits, and have one of the secrets among their arguments."""
        used = (cache for cache, hits in self._hits if cache.cache_info().hits - hits >= least_hits)
        return [getattr(cache, "__qualname__", "a function") for cache in used if _holds(cache, secrets)]


def _is_pythons_own(cache: Any) -> bool:
    """Such as that of `urlsplit`, which saves microseconds. A user's cache around a function of Python's is not."""
    module, name = str(getattr(cache, "__module__", "")), getattr(cache, "__name__", "")
    return module.partition(".")[0] in sys.stdlib_module_names and getattr(sys.modules.get(module), name, None) is cache


def _holds(cache: Any, secrets: Sequence[Any]) -> bool:
    """A single number may be there by chance."""
    known = {form: secret for secret in secrets if type(secret) in PLAIN for form in _forms(secret)}
    # CPython keeps the keys in a dict. Each is a tuple of the arguments, or a single text or number by itself.
    tables = [part for part in gc.get_referents(cache) if type(part) is dict and part is not vars(cache)]
    keys = [key if type(key) is tuple else (key,) for table in tables for key in list(table)]
    found = {known[part] for key in keys for part in key if type(part) in PLAIN and part in known}
    return list(map(type, found)) not in ([], [int])


def _forms(secret: str | bytes | int) -> list[object]:
    return [secret, secret.encode(errors="replace")] if isinstance(secret, str) else [secret]
