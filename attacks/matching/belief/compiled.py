"""How inner loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk.

    numba renews its cache only when the kernel's own file changes, so a kernel uses no constant or kernel
    of another file. None is `parallel`: numba's thread pools are not all safe under threads and `fork`.
    """
    compile_ = partial(numba.njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
    try:
        return cast(Function, compile_(cache=True)(function))
    except RuntimeError:  # No folder can be written to, as in a read-only container.
        return cast(Function, compile_()(function))
