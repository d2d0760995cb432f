"""Doing work in a copy of this process, which has the same addresses and leaves the library's state as it was."""
# ruff: noqa: TID251

import os
import pickle
from collections.abc import Callable
from typing import TypeVar, cast

from .messages import Refusal

T = TypeVar("T")


class ForkDied(Refusal):
    """The copy crashed or exited before it had a result."""


def in_a_fork(work: Callable[[], T], code: dict[int, bytes]) -> T:
    """What the work gives. The instructions that a tracer puts in `code` meanwhile are kept too."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            known = set(code)
            try:
                result: T | Refusal = work()
            except Refusal as refusal:
                result = refusal
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump((result, {address: code[address] for address in code.keys() - known}), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        sent = pipe.read()
    os.waitpid(pid, 0)
    if not sent:
        raise ForkDied("the call ended its process.")
    result, seen = cast("tuple[T | Refusal, dict[int, bytes]]", pickle.loads(sent))
    code.update(seen)
    if isinstance(result, Refusal):
        raise result
    return result
