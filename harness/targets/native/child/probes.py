"""What must be recorded at one x86-64 instruction, and how to read it from the registers."""
# ruff: noqa: TID251

import ctypes
import struct
import threading
from array import array
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import iced_x86 as iced
from iced_x86 import EncodingKind, FlowControl, Mnemonic, OpAccess, OpKind, Register, RegisterExt

from .messages import WORD, SiteKind

REGISTER_NAMES = {value: name.lower() for name, value in vars(Register).items() if name.isupper()}
HIGH_BYTES = (Register.AH, Register.BH, Register.CH, Register.DH)
WRITES = (OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
DIVIDENDS = {
    1: (Register.AX,),
    2: (Register.DX, Register.AX),
    4: (Register.EDX, Register.EAX),
    8: (Register.RDX, Register.RAX),
}
JUMPS = {
    FlowControl.UNCONDITIONAL_BRANCH: SiteKind.BRANCH,
    FlowControl.CONDITIONAL_BRANCH: SiteKind.BRANCH,
    FlowControl.INDIRECT_BRANCH: SiteKind.BRANCH,
    FlowControl.CALL: SiteKind.CALL,
    FlowControl.INDIRECT_CALL: SiteKind.CALL,
    FlowControl.RETURN: SiteKind.RETURN,
}


def _mnemonics(names: str) -> set[int]:
    return {getattr(Mnemonic, name) for name in names.split()}


BIT_TESTS = _mnemonics("BT BTC BTR BTS")
MASKED_MOVES = _mnemonics("VMASKMOVPS VMASKMOVPD VPMASKMOVD VPMASKMOVQ MASKMOVDQU VMASKMOVDQU")
FLOAT_DIVISIONS = _mnemonics("DIVSS DIVSD DIVPS DIVPD VDIVSS VDIVSD VDIVPS VDIVPD")
SQUARE_ROOTS = _mnemonics("SQRTSS SQRTSD SQRTPS SQRTPD VSQRTSS VSQRTSD VSQRTPS VSQRTPD")
COARSE_COMPARES = _mnemonics(
    "PTEST VPTEST VTESTPS VTESTPD COMISS COMISD UCOMISS UCOMISD VCOMISS VCOMISD VUCOMISS VUCOMISD"
)
"""Their flags have no sign or parity, and so stay the same while operands that are never equal change."""
WORD_COMPARES = _mnemonics("PCMPEQW PCMPEQD PCMPEQQ VPCMPEQW VPCMPEQD VPCMPEQQ")
"""They make a mask of the lanes that are equal. Single bytes are equal often enough by chance."""
LINE_OPERATIONS = _mnemonics("CLZERO MONITORX UMONITOR")
"""They take the address of a cache line in a register, and iced does not count that as a use of memory."""
UNREADABLE = _mnemonics("FDIV FDIVP FDIVR FDIVRP FIDIV FIDIVR FSQRT FPREM FPREM1 MASKMOVQ SYSENTER WRFSBASE WRGSBASE")
"""Their operands lie in registers that are not read here, they enter the kernel by another door, or move a segment."""
DIRECTION_FLAG = 1 << 10

RegisterNumber = Any
"""A constant of `Register`."""
Terms = tuple[RegisterNumber, RegisterNumber, int]
Reader = Callable[[Any, Any], int | bytes]
"""A value, from QBDI's general and vector registers."""
Lanes = Callable[[Any, Any], list[int]]
_factory = iced.InstructionInfoFactory()


class SiteReading(NamedTuple):
    """One value to record, before the instruction or after it."""

    kind: SiteKind
    read: Reader
    after: bool = False
    terms: Terms | None = None
    """For a plain address, its base, index and scale. With the same values in those it tells nothing new."""


def why_unsupported(instruction: iced.Instruction) -> str:
    """What sort of instruction this is, if it cannot be traced; or nothing."""
    used = [use.register for use in _factory.info(instruction).used_registers()]
    if instruction.encoding == EncodingKind.EVEX or any(map(RegisterExt.is_k, used)):
        return "an AVX-512 instruction"
    unknown = instruction.is_invalid or instruction.mnemonic in UNREADABLE or any(map(RegisterExt.is_tmm, used))
    if unknown or instruction.flow_control in (FlowControl.INTERRUPT, FlowControl.XBEGIN_XABORT_XEND):
        return "an instruction"
    return ""


def written_registers(instruction: iced.Instruction) -> set[RegisterNumber]:
    """The whole registers of which the instruction may change a part."""
    uses = _factory.info(instruction).used_registers()
    return {RegisterExt.full_register(use.register) for use in uses if use.access in WRITES}


def repeats(instruction: iced.Instruction) -> bool:
    """Whether a `rep` prefix makes a loop of it."""
    return instruction.is_string_instruction and (instruction.has_rep_prefix or instruction.has_repne_prefix)


def probes(instruction: iced.Instruction) -> Iterator[SiteReading]:
    """All that the instruction shows of its data, apart from where it jumps."""
    yield from _addresses(instruction)
    mnemonic = instruction.mnemonic
    if repeats(instruction):
        yield from (SiteReading(SiteKind.BRANCH, _register(Register.RCX), after) for after in (False, True))
        yield SiteReading(SiteKind.ADDRESS, lambda general, vectors: general.eflags & DIRECTION_FLAG)
    if mnemonic in LINE_OPERATIONS:
        yield SiteReading(SiteKind.ADDRESS, _register(instruction.op0_register or Register.RAX))
    if Register.RSP in written_registers(instruction) and not _moves_stack_by_a_constant(instruction):
        yield SiteReading(SiteKind.ADDRESS, _register(Register.RSP), after=True)
    if mnemonic in BIT_TESTS and (instruction.op0_kind, instruction.op1_kind) == (OpKind.MEMORY, OpKind.REGISTER):
        bit, width = _register(instruction.op1_register), 8 * RegisterExt.size(instruction.op1_register)
        yield SiteReading(SiteKind.ADDRESS, lambda general, vectors: bit(general, vectors) // width)
    if mnemonic in MASKED_MOVES:
        lane = 1 if mnemonic in (Mnemonic.MASKMOVDQU, Mnemonic.VMASKMOVDQU) else element_size(instruction)
        yield SiteReading(SiteKind.ADDRESS, _mask(instruction.op_register(2 if lane == 1 else 1), lane))
    yield from (SiteReading(SiteKind.DIVISION, read) for read in _division_operands(instruction))


def _addresses(instruction: iced.Instruction) -> Iterator[SiteReading]:
    operands = [(used.base, used.index, used.scale) for used in _factory.info(instruction).used_memory()]
    named = OpKind.MEMORY in map(instruction.op_kind, range(instruction.op_count))
    if named and not operands and instruction.mnemonic not in (Mnemonic.LEA, Mnemonic.NOP):  # Such as a prefetch.
        operands = [(instruction.memory_base, instruction.memory_index, instruction.memory_index_scale)]
    for base, index, scale in dict.fromkeys(operands):
        # Every change to the stack pointer that is not a constant is recorded, so it adds nothing here.
        base = Register.NONE if base in (Register.RSP, Register.RIP, Register.EIP) else base
        if RegisterExt.is_vector_register(index):
            yield SiteReading(SiteKind.ADDRESS, _packed(gathered(instruction)))
        elif base or index:
            yield SiteReading(SiteKind.ADDRESS, _sum(base, index, scale), terms=(base, index, scale))


def _moves_stack_by_a_constant(instruction: iced.Instruction) -> bool:
    if instruction.mnemonic in (Mnemonic.ADD, Mnemonic.SUB):
        return instruction.op1_kind in (OpKind.IMMEDIATE8TO64, OpKind.IMMEDIATE32TO64)
    pops_it = instruction.mnemonic == Mnemonic.POP and instruction.op0_register in (Register.RSP, Register.SP)
    return instruction.stack_pointer_increment != 0 and not pops_it


def _division_operands(instruction: iced.Instruction) -> list[Reader]:
    mnemonic, last = instruction.mnemonic, instruction.op_count - 1
    size = iced.MemorySizeExt.size(instruction.memory_size)  # A form with registers has that of its twin.
    if mnemonic in (Mnemonic.DIV, Mnemonic.IDIV):
        return [*map(_register, DIVIDENDS[size]), _operand(instruction, 0, size)]
    operands = (last - 1, last) if mnemonic in FLOAT_DIVISIONS else (last,) if mnemonic in SQUARE_ROOTS else ()
    return [_operand(instruction, operand, size) for operand in operands]


def compared(instruction: iced.Instruction) -> Callable[[Any, Any], bytes]:
    """The two operands of a compare of vectors or of floating-point numbers."""
    size, last = iced.MemorySizeExt.size(instruction.memory_size), instruction.op_count - 1
    operands: list[Any] = [_operand(instruction, operand, size) for operand in (last - 1, last)]
    return lambda general, vectors: b"".join(read(general, vectors) for read in operands)


def _fixed_part(instruction: iced.Instruction) -> int:
    """What is added to the registers of an address. Under glibc, a thread's identifier is the base of its segment."""
    return instruction.memory_displacement + threading.get_ident() * (instruction.memory_segment == Register.FS)


def _operand(instruction: iced.Instruction, operand: int, size: int) -> Reader:
    if instruction.op_kind(operand) == OpKind.MEMORY:
        base = Register.NONE if instruction.is_ip_rel_memory_operand else instruction.memory_base
        start, terms = _fixed_part(instruction), _sum(base, instruction.memory_index, instruction.memory_index_scale)
        return lambda general, vectors: ctypes.string_at((start + terms(general, vectors)) & WORD, size)
    register = instruction.op_register(operand)
    if RegisterExt.is_gpr(register):
        return _register(register)
    vector = _vector(register)
    return lambda general, vectors: vector(vectors)[:size]


def _register(register: RegisterNumber) -> Callable[[Any, Any], int]:
    if register == Register.NONE:
        return lambda general, vectors: 0
    whole = attrgetter(REGISTER_NAMES[RegisterExt.full_register(register)])
    if RegisterExt.is_gpr64(register):
        return lambda general, vectors: whole(general)
    shift, mask = 8 * (register in HIGH_BYTES), 256 ** RegisterExt.size(register) - 1
    return lambda general, vectors: whole(general) >> shift & mask


def _sum(base: RegisterNumber, index: RegisterNumber, scale: int) -> Callable[[Any, Any], int]:
    first, second = _register(base), _register(index)
    if index == Register.NONE:
        return first
    return lambda general, vectors: (first(general, vectors) + second(general, vectors) * scale) & WORD


def vector_halves(register: RegisterNumber) -> list[str]:
    """QBDI's names for the 16-byte parts of a vector register. Its ymm is the upper half."""
    number = RegisterExt.number(register)
    return [f"xmm{number}", f"ymm{number}"][: RegisterExt.size(register) // 16]


def _vector(register: RegisterNumber) -> Callable[[Any], bytes]:
    halves = vector_halves(register)
    return lambda vectors: b"".join(getattr(vectors, half) for half in halves)


def element_size(instruction: iced.Instruction) -> int:
    """The bytes of memory that one lane of the instruction takes."""
    return iced.MemorySizeExt.element_size(instruction.memory_size)


def _mask(register: RegisterNumber, lane: int) -> Callable[[Any, Any], bytes]:
    """The top bit of each lane, which says whether its memory is touched."""
    vector = _vector(register)
    return lambda general, vectors: bytes(top >> 7 for top in vector(vectors)[lane - 1 :: lane])


def gathered(instruction: iced.Instruction) -> Lanes:
    """The address that each lane of a gather loads, and 0 for a lane that is masked out."""
    fixed, base = _fixed_part(instruction), _register(instruction.memory_base)
    indices, scale = _vector(instruction.memory_index), instruction.memory_index_scale
    mask, layout = _mask(instruction.op2_register, element_size(instruction)), "q" if instruction.is_vsib64 else "i"

    def read(general: Any, vectors: Any) -> list[int]:
        lanes = zip(struct.iter_unpack(layout, indices(vectors)), mask(general, vectors), strict=False)
        return [(fixed + base(general, vectors) + index * scale) * used & WORD for (index,), used in lanes]

    return read


def _packed(lanes: Lanes) -> Reader:
    return lambda general, vectors: array("Q", lanes(general, vectors)).tobytes()
