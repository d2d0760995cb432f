"""An array that runs are added to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class GrowingArray:
    """Adding takes time in proportion to what is added, and `array` takes none."""

    def __init__(self, dtype: Any) -> None:
        self._room = np.zeros(256, dtype)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def array(self) -> NDArray[Any]:
        """All that has been added so far. It cannot be changed."""
        values = self._room[: self._size]
        values.flags.writeable = False
        return values

    def extend(self, values: NDArray[Any]) -> None:
        """Add values at the end."""
        size = self._size + len(values)
        if size > len(self._room):
            room = np.empty(max(size, len(self._room) * 3 // 2), self._room.dtype)
            room[: self._size] = self.array
            self._room = room
        self._room[self._size : size] = values
        self._size = size
