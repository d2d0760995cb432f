"""A trace that also holds what each branch tested, to find a branch on the secret that no secret has taken."""
# ruff: noqa: TID251

from typing import Any

import iced_x86 as iced
from iced_x86 import RflagsBits

from .messages import KINDS, SiteKind
from .tracer import Callback, Tracer

FLAG_BITS: dict[Any, int] = {
    RflagsBits.CF: 0,
    RflagsBits.PF: 2,
    RflagsBits.AF: 4,
    RflagsBits.ZF: 6,
    RflagsBits.SF: 7,
    RflagsBits.OF: 11,
}
"""Where the processor keeps each of iced's flags."""


class ConditionTracer(Tracer):
    """Before each conditional jump, it records all the flags of the instruction that decides the jump.

    Two words that are never equal still give other signs, carries and parities as they change. Flags that another
    instruction left are not recorded: a loop's counter may well be tested while a secret carry is kept.
    """

    def __init__(self, progress: memoryview, code: dict[int, bytes]) -> None:
        super().__init__(progress, code)
        self._writers: dict[int, int] = {}
        """For each flag that this block has computed, the address of the instruction that did so."""

    def _plan(self, instruction: iced.Instruction) -> list[tuple[Callback, bool]]:
        if instruction.ip != self._next_address:
            self._writers.clear()
        callbacks = super()._plan(instruction)
        deciding = {writer for flag, writer in self._writers.items() if flag & instruction.rflags_read}
        if deciding and instruction.flow_control == iced.FlowControl.CONDITIONAL_BRANCH:
            mask = sum(1 << FLAG_BITS[flag] for flag, writer in self._writers.items() if writer in deciding)

            def flags(general: Any, vectors: Any) -> Any:
                return general.eflags & mask

            callbacks.append((self._recorder(instruction.ip * KINDS + SiteKind.CONDITION, flags), False))
        for flag in FLAG_BITS:
            if flag & instruction.rflags_written:
                self._writers[flag] = instruction.ip
            elif flag & instruction.rflags_modified:
                self._writers.pop(flag, None)
        return callbacks
