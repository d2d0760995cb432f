"""What a run reads. It is slower than a trace, and is used on a few runs to see that the secret arrives."""
# ruff: noqa: TID251

import ctypes
import hashlib
import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import iced_x86 as iced
import pyqbdi

from . import probes
from .machine import Machine
from .messages import Request
from .runner import CallRunner, call_directly


class BytesRead:
    """Finds which bytes of its buffers a run reads."""

    def __init__(self, runner: CallRunner) -> None:
        self._runner, self._machine = runner, Machine()
        self._machine.vm.recordMemoryAccess(pyqbdi.MEMORY_READ)
        self._machine.vm.addVMEventCB(pyqbdi.SEQUENCE_EXIT, self._note, None)
        self._spans: set[tuple[int, int]] = set()
        _on_gathers(self._machine, lambda instruction, address, size: self._spans.add((address, size)))

    def of(self, request: Request, *, with_setup: bool) -> list[bytes]:
        """For each buffer, 1 at each byte that was read and 0 elsewhere."""
        self._spans.clear()
        self._runner.run(request, self._machine.call, self._machine.call if with_setup else call_directly)
        marks = []
        for buffer in self._runner.buffers[: len(request.each.buffers)]:
            read = bytearray(buffer.size)
            for address, size in self._spans:
                start, end = max(0, address - buffer.address), min(buffer.size, address + size - buffer.address)
                if start < end:
                    read[start:end] = b"\1" * (end - start)
            marks.append(bytes(read))
        return marks

    def _note(self, vm: Any, event: Any, general: Any, vectors: Any, data: None) -> Any:
        self._spans.update((access.accessAddress, access.size) for access in vm.getBBMemoryAccess())
        return pyqbdi.CONTINUE


class ValuesRead:
    """Finds what the function under test loads, from anywhere."""

    def __init__(self, runner: CallRunner) -> None:
        self._runner, self._machine = runner, Machine()
        self._machine.vm.addMemAccessCB(pyqbdi.MEMORY_READ, self._note, None)
        _on_gathers(self._machine, self._load)
        self._memory = os.open("/proc/self/mem", os.O_RDONLY)
        self._values: dict[int, hashlib.blake2b] = defaultdict(hashlib.blake2b)

    def of(self, request: Request) -> dict[int, bytes]:
        """For each instruction, a digest of all that it loaded."""
        self._values.clear()
        self._runner.run(request, self._machine.call)
        return {address: values.digest() for address, values in self._values.items()}

    def _note(self, vm: Any, general: Any, vectors: Any, data: None) -> Any:
        for access in vm.getInstMemoryAccess():
            self._load(access.instAddress, access.accessAddress, access.size)
        return pyqbdi.CONTINUE

    def _load(self, instruction: int, address: int, size: int) -> None:
        with suppress(OSError, OverflowError):  # QBDI gives a thread's own variables by their offset alone.
            self._values[instruction].update(os.pread(self._memory, size, address))


def _on_gathers(machine: Machine, note: Callable[[int, int, int], None]) -> None:
    """QBDI does not report what a gather loads. `note` is given the instruction, and each address and size."""

    def instrument(vm: Any, analysis: Any, data: None) -> list[Any]:
        at = analysis.address
        instruction = iced.Decoder(64, ctypes.string_at(at, analysis.instSize), ip=at).decode()
        if not instruction.is_vsib or probes.why_unsupported(instruction):
            return []
        lanes, size = probes.gathered(instruction), probes.element_size(instruction)

        def record(vm: Any, general: Any, vectors: Any, data: None) -> Any:
            for address in filter(None, lanes(general, vectors)):
                note(at, address, size)
            return pyqbdi.CONTINUE

        return [pyqbdi.InstrRuleDataCBK(record, None, pyqbdi.PREINST)]

    machine.vm.addInstrRule(instrument, pyqbdi.ANALYSIS_INSTRUCTION, None)
