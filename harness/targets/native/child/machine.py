"""A QBDI virtual machine that follows a call wherever it goes, from the same registers each time."""
# ruff: noqa: TID251

import copy
import ctypes
import mmap

import pyqbdi

from .messages import Refusal

STACK_BYTES = 2**26
LOWEST_ADDRESS, ADDRESS_LIMIT = 2**12, 2**56


class Machine:
    """Instrument `vm`, and then use `call` as a `Caller`."""

    def __init__(self) -> None:
        # To keep the value of a load QBDI makes it again, which crashes on a thread's own variables.
        self.vm = pyqbdi.VM(options=pyqbdi.OPT_DISABLE_MEMORYACCESS_VALUE)
        # Everything, and not just what is mapped now: QBDI runs code outside its ranges unseen.
        self.vm.addInstrumentedRange(LOWEST_ADDRESS, ADDRESS_LIMIT)
        self._stack = mmap.mmap(-1, STACK_BYTES, mmap.MAP_PRIVATE)
        self._registers, self._vectors = copy.copy(self.vm.getGPRState()), copy.copy(self.vm.getFPRState())
        self._registers.rsp = ctypes.addressof(ctypes.c_char.from_buffer(self._stack)) + STACK_BYTES - mmap.PAGESIZE

    def call(self, function: int, arguments: list[int]) -> int:
        """Call the function, and give the word that it returns."""
        self.vm.setGPRState(self._registers)
        self.vm.setFPRState(self._vectors)
        entered, returned = self.vm.call(function, arguments)
        if not entered:
            raise Refusal("the function was never entered, so there is no trace. See that it is x86-64 code.")
        return int(returned)
