"""Telling whether two inputs hold the same, and whether a mechanism has changed one."""

import hashlib
import io
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.values import freeze

CHANGED_INPUT = (
    "the mechanism changed the input {}, so later runs were not given the neighbours. Copy the input before "
    "changing it, or give it as a list, dict or array, of which each run gets a copy."
)


class _LenientPickler(pickle.Pickler):
    """A part that cannot be pickled, such as a lock, stands by its identity, so that the other parts still count."""

    def persistent_id(self, part: Any) -> int | None:
        try:
            part.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        except Exception:  # An object may refuse to be pickled with any exception.
            return id(part)
        return None


def fingerprint(value: Any) -> Any:
    """A key that is equal for two inputs only if they hold the same, and that changes when an input does."""
    with suppress(LeakageError):
        return freeze(value)
    for pickler in (pickle.Pickler, _LenientPickler):
        with suppress(Exception), io.BytesIO() as file:
            pickler(file).dump(value)
            return "same", "pickle", hashlib.sha256(file.getvalue()).digest()
    return "same", "id", id(value)


@contextmanager
def kept_unchanged(values: Sequence[Any], labels: Sequence[str]) -> Iterator[None]:
    """Raise if the block changes one of these inputs that all runs share."""
    before = {at: fingerprint(value) for at, value in enumerate(values) if _is_shared(value)}
    yield
    for at, earlier in before.items():
        if fingerprint(values[at]) != earlier:
            raise LeakageError(CHANGED_INPUT.format(labels[at]))


def _is_shared(value: Any) -> bool:
    """Runs get copies of what cannot be hashed."""
    try:
        hash(value)
    except TypeError:
        return False
    return True
