"""Finding what `functools.lru_cache` and `functools.cache` keep for a secret, however long ago they were filled."""

import functools
import gc
import math
from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any

CACHE = type(functools.cache(len))
PLAIN = (str, bytes, int)
TIMINGS = 3


class FunctionCaches:
    """All such caches of this process, each with the hits that it had when this was made."""

    def __init__(self) -> None:
        self._hits = [(part, part.cache_info().hits) for part in gc.get_objects() if type(part) is CACHE]

    def savings(self, secrets: Sequence[object], least_hits: float) -> Iterator[tuple[str, float]]:
        """For each cache that has had so many more hits, its name and the seconds that it saves on one of the secrets.

        The function behind it is called for that, and the cache stays as it is.
        """
        for cache, hits in self._hits:
            if cache.cache_info().hits - hits >= least_hits:
                name = getattr(cache, "__qualname__", "a function")
                yield from ((name, _seconds(cache, key)) for key in _keys_of(secrets, cache))


def _keys_of(secrets: Sequence[Any], cache: Any) -> Iterable[tuple[Any, ...]]:
    """One key for each secret that is among the arguments. A single number may be there by chance."""
    known = {form: secret for secret in secrets if type(secret) in PLAIN for form in _forms(secret)}
    # CPython keeps the keys in a dict. Each is a tuple of the arguments, or a single text or number by itself.
    tables = [part for part in gc.get_referents(cache) if type(part) is dict and part is not vars(cache)]
    keys = [key if type(key) is tuple else (key,) for table in tables for key in list(table)]
    found = {known[part]: key for key in keys for part in key if type(part) in PLAIN and part in known}
    return () if list(map(type, found)) == [int] else found.values()


def _forms(secret: str | bytes | int) -> list[object]:
    return [secret, secret.encode(errors="replace")] if isinstance(secret, str) else [secret]


def _seconds(cache: Any, key: tuple[Any, ...]) -> float:
    """Infinite if the call cannot be made again. In a key, a bare object comes before the named arguments."""
    at = next((at for at, part in enumerate(key) if type(part) is object), len(key))
    least = math.inf
    for _ in range(TIMINGS):
        started = perf_counter()
        try:
            cache.__wrapped__(*key[:at], **dict(zip(key[at + 1 :: 2], key[at + 2 :: 2], strict=True)))
        except Exception:
            return math.inf
        least = min(least, perf_counter() - started)
    return least
