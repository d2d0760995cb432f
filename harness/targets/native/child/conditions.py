"""A trace that also holds what each branch tested, to find a branch on the secret that no secret has taken."""
# ruff: noqa: TID251

from abc import ABC, abstractmethod
from collections.abc import Container
from typing import Any

import iced_x86 as iced
from iced_x86 import RflagsBits

from .messages import KINDS, SiteKind
from .probes import COARSE_COMPARES, Reader, compared, repeats
from .tracer import CONTINUE, Callback, Tracer

FLAG_BITS: dict[Any, int] = {
    RflagsBits.CF: 0,
    RflagsBits.PF: 2,
    RflagsBits.AF: 4,
    RflagsBits.ZF: 6,
    RflagsBits.SF: 7,
    RflagsBits.OF: 11,
}
"""Where the processor keeps each of iced's flags."""
ALL_FLAGS = sum(1 << bit for bit in FLAG_BITS.values())


class FlagTracer(Tracer, ABC):
    """Wherever an instruction reads a flag, it can give all the flags of the instruction that computed that one.

    Two words that are never equal still give other signs, carries and parities as they change. Flags that another
    instruction left are not given: a loop's counter may well be tested while a secret carry is kept. Nor are those
    within `free`, which compares a word of each block with a random one to find a block that is freed twice. A
    compare of vectors or of floating-point numbers sets too few flags to show its operands, so those are given.
    """

    def __init__(self, progress: memoryview, code: dict[int, bytes], freeing: Container[int | None]) -> None:
        super().__init__(progress, code)
        self._freeing = freeing
        self._freeing_frame = 0
        """The stack pointer at the entry to `free`, until it returns."""
        self._writers: dict[int, int] = {}
        """For each flag that this block has computed, the address of the instruction that did so."""
        self._operands: dict[int, bytes] = {}
        """For each coarse compare, what it last compared."""

    def _plan(self, instruction: iced.Instruction) -> list[tuple[Callback, bool]]:
        if instruction.ip != self._next_address:
            self._writers.clear()
        callbacks = super()._plan(instruction)
        if instruction.ip in self._freeing:
            callbacks.append((self._entered_free, False))
        if instruction.flow_control == iced.FlowControl.RETURN:
            callbacks.append((self._returning, False))
        deciding = {writer for flag, writer in self._writers.items() if flag & instruction.rflags_read}
        if deciding:
            mask = sum(1 << FLAG_BITS[flag] for flag, writer in self._writers.items() if writer in deciding)

            coarse = max(deciding & self._operands.keys(), default=0)

            def flags(general: Any, vectors: Any) -> Any:
                return 0 if self._freeing_frame else self._operands[coarse] if coarse else general.eflags & mask

            callbacks += [(callback, False) for callback in self._at_decision(instruction, flags)]
        if instruction.mnemonic in COARSE_COMPARES:
            callbacks.append((self._keeping_operands(instruction), False))
        for flag in FLAG_BITS:
            if flag & instruction.rflags_written:
                self._writers[flag] = instruction.ip
            elif flag & instruction.rflags_modified:
                self._writers.pop(flag, None)
        return callbacks

    @abstractmethod
    def _at_decision(self, instruction: iced.Instruction, flags: Reader) -> list[Callback]:
        """What to call just before an instruction that reads a flag."""

    def _keeping_operands(self, instruction: iced.Instruction) -> Callback:
        address, read = instruction.ip, compared(instruction)
        self._operands[address] = b""

        def keep(vm: Any, general: Any, vectors: Any, data: None) -> Any:
            self._operands[address] = read(general, vectors)
            return CONTINUE

        return keep

    def _entered_free(self, vm: Any, general: Any, vectors: Any, data: None) -> Any:
        self._freeing_frame = self._freeing_frame or general.rsp
        return CONTINUE

    def _returning(self, vm: Any, general: Any, vectors: Any, data: None) -> Any:
        if general.rsp >= self._freeing_frame:
            self._freeing_frame = 0
        return CONTINUE


class ConditionTracer(FlagTracer):
    """It records the flags before each conditional jump, and after a `rep` compare, which is a loop of its own."""

    def _plan(self, instruction: iced.Instruction) -> list[tuple[Callback, bool]]:
        callbacks = super()._plan(instruction)
        if repeats(instruction) and instruction.rflags_written:
            site = instruction.ip * KINDS + SiteKind.CONDITION
            callbacks.append((self._recorder(site, lambda general, vectors: general.eflags & ALL_FLAGS), True))
        return callbacks

    def _at_decision(self, instruction: iced.Instruction, flags: Reader) -> list[Callback]:
        jumps = instruction.flow_control == iced.FlowControl.CONDITIONAL_BRANCH
        return [self._recorder(instruction.ip * KINDS + SiteKind.CONDITION, flags)] if jumps else []
