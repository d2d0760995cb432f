"""New objects for the inputs of timed runs, so that where a secret lies in memory does not follow its class."""

import pickle
from typing import Any

import numpy as np

LARGEST_COPY_BYTES = 2**16
MOST_LEVELS = 8
LEAVES = frozenset({bytes, bytearray, str, int, float})


def fresh_copy(value: Any) -> Any:
    """An equal value that shares no plain data with the original.

    Other objects stay as they are, as a copy might not behave like them. So does a value that is too large to be
    copied for every run.
    """
    return _copy(value) if _room_left(value, LARGEST_COPY_BYTES, MOST_LEVELS) >= 0 else value


def _copy(value: Any) -> Any:
    kind = type(value)
    if kind in LEAVES:
        return pickle.loads(pickle.dumps(value))  # The copy module would give the very same object.
    if kind is np.ndarray:
        return value.copy(order="K")
    if kind is dict:
        return {key: _copy(item) for key, item in value.items()}
    return kind(map(_copy, value)) if kind in (tuple, list) else value


def _room_left(value: Any, room: int, levels: int) -> int:
    """Of so many bytes, after a copy; below 0 if it does not fit."""
    kind = type(value)
    if kind not in (tuple, list, dict):
        return room - int(value.nbytes if kind is np.ndarray else value.__sizeof__() if kind in LEAVES else 0)
    room = room - value.__sizeof__() if levels else -1
    for item in value.values() if kind is dict else value:
        if room < 0:
            break
        room = _room_left(item, room, levels - 1)
    return room
