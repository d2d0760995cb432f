"""The secrets that a native function is tried on: those listed, or edge and random values of a given length."""

import hashlib
import random
import time
from collections.abc import Iterator
from itertools import cycle, zip_longest
from numbers import Integral
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.sampling.secrets import AnyOf, RandomBytes, Secrets
from pytest_leakage.harness.targets.native import Native
from pytest_leakage.harness.targets.native.child.messages import CallList, Request
from pytest_leakage.harness.targets.native.edges import EdgeValue, edge_values
from pytest_leakage.harness.targets.native.search import TriedSecret

RANDOM_VALUES = 2000
MAX_SECRET_BYTES = 2**16
SHOWN_BYTES = 64
PREPARED_TWICE = 16
FEWEST_CALLS = 64
REPEATING_SECONDS = 2
REPEAT = "repeat"


class NativeSecrets:
    """The secrets of one check, in the order in which they are tried.

    Attributes:
        generated: whether they are edge and random values of a given length.
        redactor: hides the labelled ones.
    """

    def __init__(self, native: Native, secrets: Any, random_values: int, seed: int) -> None:
        self._native, self._random_values, self._seed = native, random_values, seed
        self.generated = isinstance(secrets, Integral)
        self._given = None if self.generated else Secrets(secrets)
        self._size = _checked_size(secrets) if self.generated else 0
        self.redactor = self._given.redactor if self._given else Redactor()

    def __iter__(self) -> Iterator[TriedSecret]:
        """A short list is run again and again, or a function that draws random numbers could look steady by luck."""
        few: list[TriedSecret] = []
        for secret in self._prepared():
            few += [secret] * (len(few) < RANDOM_VALUES)
            yield secret
        rng, deadline = random.Random(self._seed), time.monotonic() + REPEATING_SECONDS
        for calls in range(len(few), RANDOM_VALUES):
            if calls >= FEWEST_CALLS and time.monotonic() > deadline:
                return
            yield rng.choice(few)._replace(sort=REPEAT)

    def _prepared(self) -> Iterator[TriedSecret]:
        values = self._listed(self._given) if self._given else self._generated()
        first = None
        for number, (label, sort, value) in enumerate(values):
            request = self._native.prepare((value,))
            if number < PREPARED_TWICE and request != self._native.prepare((value,)):
                raise LeakageError(
                    "args= or setup= gave other arguments for the same secret, so a difference between two traces "
                    "could not be laid to the secret. Draw a nonce once, outside that function."
                )
            first = first or request
            yield TriedSecret(label, sort, _sharing_buffers(request, first))

    def _generated(self) -> Iterator[tuple[str, str, bytes]]:
        rng = random.Random(self._seed)
        edges = _distinct(edge_values(self._size, fixed_arguments(self._native, self._size), rng))
        randoms = (rng.randbytes(self._size) for _ in range(self._random_values))
        for edge, drawn in zip_longest(edges, randoms):
            if edge:
                yield edge.description or _hex(edge.value), "edge", edge.value
            if drawn:
                yield _hex(drawn), "random", drawn

    def _listed(self, given: Secrets) -> Iterator[tuple[str, str, Any]]:
        rng, classes = np.random.default_rng(self._seed), []
        for label, value in zip(given.labels, given.values, strict=True):
            if isinstance(value, AnyOf):
                classes.append((label, value))
            else:
                yield _hex(value) if isinstance(value, bytes) and not given.labelled else label, "listed", value
        for number, (label, values) in zip(range(1, self._random_values + 1), cycle(classes), strict=False):
            drawn = values.draw(rng)
            given.redactor.add(drawn, label)
            yield f"{label} (draw {number})", "random", drawn


def fixed_arguments(native: Native, size: int) -> list[bytes]:
    """The contents of the buffers that do not change with a secret of this size, such as a key to compare it with."""
    one, other = (native.prepare((byte * size,)) for byte in (b"\x55", b"\xaa"))
    pairs = zip(one.each.buffers, other.each.buffers, strict=False)
    fixed = [*one.once.buffers, *(buffer for buffer, again in pairs if buffer == again)]
    return list(dict.fromkeys(buffer for buffer in fixed if any(buffer)))


def timing_classes(native: Native, size: int) -> dict[str, AnyOf]:
    """What `secrets=size` stands for by the clock: zeros, random bytes, and the contents of each fixed argument."""
    size = _checked_size(size)
    classes = {"zeros": AnyOf([bytes(size)]), "random": RandomBytes(size)}
    for number, fixed in enumerate(fixed_arguments(native, size), 1):
        classes[f"equal to fixed buffer {number}"] = AnyOf([fixed[:size].ljust(size, b"\0")])
    return classes


def _sharing_buffers(request: Request, first: Request) -> Request:
    """The same request. Thousands are kept, and a large fixed argument should be held only once."""
    pairs = zip_longest(request.each.buffers, first.each.buffers[: len(request.each.buffers)])
    each = CallList(request.each.invocations, tuple(known if known == buffer else buffer for buffer, known in pairs))
    return Request(first.once if first.once == request.once else request.once, each, request.outputs, request.inputs)


def _checked_size(size: Any) -> int:
    if isinstance(size, bool) or not 0 < size <= MAX_SECRET_BYTES:
        raise LeakageError(f"as a number, secrets is their length: from 1 to {MAX_SECRET_BYTES:,} bytes, not {size}.")
    return int(size)


def _distinct(edges: Iterator[EdgeValue]) -> Iterator[EdgeValue]:
    seen = set()
    for edge in edges:
        if (digest := hashlib.sha256(edge.value).digest()) not in seen:
            seen.add(digest)
            yield edge


def _hex(value: bytes) -> str:
    if len(value) <= SHOWN_BYTES:
        return value.hex() or "(empty)"
    return f"{value[:SHOWN_BYTES].hex()}… ({len(value):,} bytes, SHA-256 {hashlib.sha256(value).hexdigest()[:8]}…)"
