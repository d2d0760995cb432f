"""Timing one call from machine code, so that no Python runs between the two readings of the clock."""
# ruff: noqa: TID251

import ctypes
import struct
import time

import llvmlite.binding as llvm  # type: ignore[import-untyped, unused-ignore]

from .messages import MAX_ARGUMENTS

_EACH = range(MAX_ARGUMENTS)
_LOADS = "\n".join(f"%p{n} = getelementptr i64, i64* %words, i64 {n}\n%a{n} = load i64, i64* %p{n}" for n in _EACH)
# The fence lets the stores that filled the buffers finish before the clock starts.
SOURCE = f"""
define i64 @timed(i64 ({", ".join("i64" for _ in _EACH)})* %function, i64* %words,
                  i32 (i32, i64*)* %clock, i64* %before, i64* %after) {{
{_LOADS}
fence seq_cst
call i32 %clock(i32 {time.CLOCK_MONOTONIC_RAW}, i64* %before)
%returned = call i64 %function({", ".join(f"i64 %a{n}" for n in _EACH)})
call i32 %clock(i32 {time.CLOCK_MONOTONIC_RAW}, i64* %after)
ret i64 %returned
}}
"""
WORDS = struct.Struct(f"{MAX_ARGUMENTS}Q")


class CompiledStopwatch:
    """`call` is a `Caller`, after which `nanoseconds` says how long the function took."""

    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(SOURCE), machine)
        self._engine.finalize_object()
        self._timed = ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_void_p] * 5)(
            self._engine.get_function_address("timed")
        )
        self._words = (ctypes.c_uint64 * MAX_ARGUMENTS)()
        self._before, self._after = (ctypes.c_int64 * 2)(), (ctypes.c_int64 * 2)()
        clock = ctypes.cast(ctypes.CDLL(None).clock_gettime, ctypes.c_void_p).value
        self._rest = ctypes.addressof(self._words), clock, *map(ctypes.addressof, (self._before, self._after))

    def call(self, function: int, arguments: list[int]) -> int:
        """Call the function, and give the word that it returns."""
        WORDS.pack_into(self._words, 0, *arguments, *[0] * (MAX_ARGUMENTS - len(arguments)))
        returned: int = self._timed(function, *self._rest)
        elapsed = (self._after[0] - self._before[0]) * 10**9 + self._after[1] - self._before[1]
        self.nanoseconds: int = max(1, elapsed)
        return returned
