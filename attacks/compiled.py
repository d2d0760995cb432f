"""How inner loops are compiled."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.extending import lower_builtin, register_jitable, type_callable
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
    of another file, but for `prefetch`, which changes no result. None is `parallel`: numba's thread pools
    are not all safe under threads and `fork`.

    Counting references to arrays is slow, to compile and to run, so a kernel can make no array of its own.
    If numba refuses one for that reason, use `allocating_kernel`.
    """
    compile_ = partial(numba.njit, nogil=True, _nrt=allocates, **OPTIONS)
    try:
        # The name is that of the cache's files. numba unpickles them before it sees that they are out of date, and
        # an upgrade leaves them behind, so one that names a class of an earlier release must never be opened.
        function.__qualname__ += f"_{_checksum(inspect.getfile(function)):08x}"
        return cast(Function, compile_(cache=True)(function))
    except (OSError, RuntimeError):  # There is no source, or no folder to write to, as in a read-only container.
        return cast(Function, compile_()(function))


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


def allocating_kernel(function: Function) -> Function:
    """A kernel that may make arrays, as some numpy functions do even to return one number."""
    return kernel(function, allocates=True)


def subroutine(function: Function) -> Function:
    """A part of a kernel. It compiles sooner than a kernel would, since it needs no entry from Python."""
    return cast(Function, register_jitable(_nrt=False, **OPTIONS)(function))


def prefetch(array: NDArray[Any], row: int) -> None:
    """In a kernel, start to load this row into the processor's cache. A row outside the array is harmless.

    A large graph is read in random order, and waiting for each read in turn would take most of the time.
    """


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], numba.intp)
    pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
    offset = builder.mul(row, builder.extract_value(array.strides, 0))
    address = builder.gep(builder.bitcast(array.data, pointer), [offset])
    function_type = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
    function = builder.module.declare_intrinsic("llvm.prefetch", fnty=function_type)
    builder.call(function, [address, flag(0), flag(3), flag(1)])  # To read, into every cache, as data.
    return context.get_dummy_value()


type_callable(prefetch)(lambda _: lambda array, row: numba.void)
lower_builtin(prefetch, numba.types.Array, numba.types.Integer)(_emit_prefetch)
