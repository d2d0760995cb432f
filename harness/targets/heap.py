"""Listing the objects of this process, among which checks look for open files, caches and sockets."""

import gc
from typing import Any


def live_objects() -> list[Any]:
    """All that the garbage collector tracks.

    An application may call `gc.freeze()` once it has started, which hides all that it has made so far from
    `gc.get_objects()`. That is undone for good, since to freeze again would also keep everything that came later.
    """
    gc.unfreeze()
    return gc.get_objects()  # noqa: TID251
