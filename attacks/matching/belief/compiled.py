"""How inner loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., object])


OPTIONS: dict[str, object] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function, *, allocates: bool = False) -> Function:
    """Compile on first use and keep the result on disk.

    numba renews its cache only when the kernel's own file changes, so a kernel uses no constant or kernel
    of another file. None is `parallel`: numba's thread pools are not all safe under threads and `fork`.

    Counting references to arrays is slow, to compile and to run, so a kernel can make no array of its own.
    If numba refuses one for that reason, use `allocating_kernel`.
    """
    compile_ = partial(numba.njit, nogil=True, _nrt=allocates, **OPTIONS)
    try:
        return cast(Function, compile_(cache=True)(function))
    except RuntimeError:  # No folder can be written to, as in a read-only container.
        return cast(Function, compile_()(function))


def allocating_kernel(function: Function) -> Function:
    """A kernel that may make arrays, as some numpy functions do even to return one number."""
    return kernel(function, allocates=True)


def subroutine(function: Function) -> Function:
    """A part of a kernel. It compiles sooner than a kernel would, since it needs no entry from Python."""
    return cast(Function, register_jitable(_nrt=False, **OPTIONS)(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """In a kernel, `prefetch(array, row)` starts to load that row into the processor's cache.

    A large graph is read in random order, and waiting for each read in turn would take most of the time.
    It never changes a result, and a row outside the array is harmless.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, numba.intp)
        offset = builder.mul(index, builder.extract_value(view.strides, 0))
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.gep(builder.bitcast(view.data, pointer), [offset])
        function_type = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", fnty=function_type)
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # To read, into every cache, as data.
        return context.get_dummy_value()

    return numba.void(array, row), generate
