"""Recording the branches, addresses and divisions of a call.

Each value costs a callback into Python, so an address is recorded only if it can tell something new: not if it is
fixed or lies at a fixed place in the stack frame, nor if its registers are unchanged since an earlier instruction of
the same block used them. Two calls have equal traces just if they would with every address recorded.
"""
# ruff: noqa: TID251

import ctypes
import mmap
from collections.abc import Callable
from typing import Any

import iced_x86 as iced
import pyqbdi

from . import probes
from .library import Region, region
from .machine import Machine
from .messages import INSTRUCTIONS_SEEN, KINDS, TIME_INSTEAD, Refusal, SiteKind, Trace

HARMLESS_SYSTEM_CALLS = {
    **{0: 3, 2: 2, 3: 1, 5: 2, 257: 3, 262: 4, 318: 3},  # read, open, close, fstat, openat, newfstatat, getrandom
    **{9: 6, 10: 3, 11: 2, 12: 1, 28: 3, 149: 2, 150: 2},  # mmap, mprotect, munmap, brk, madvise, mlock, munlock
    **{39: 0, 96: 2, 186: 0, 228: 2},  # getpid, gettimeofday, gettid, clock_gettime
}
"""The calls whose arguments say all that the kernel does, by number, each with how many it takes."""
SET_UP_SYSTEM_CALLS = {
    **{1: 3, 4: 2, 8: 3, 17: 4, 21: 2, 72: 2, 89: 3},  # write, stat, lseek, pread, access, fcntl, readlink
    **{7: 3, 14: 4, 16: 2, 63: 1, 98: 2, 100: 1, 202: 3},  # poll, sigprocmask, ioctl, uname, getrusage, times, futex
    **{41: 3, 42: 3, 44: 4},  # socket, connect and sendto, for the system's log
    **{99: 1, 102: 0, 104: 0, 107: 0, 108: 0, 204: 3, 302: 4},  # sysinfo, four ids, sched_getaffinity, prlimit
}
"""Those with which a library also sets itself up. They are allowed in its first calls, where they are compared too."""
WRITES = {1, 44}
PATH_REGISTERS = {2: "rdi", 4: "rdi", 21: "rdi", 89: "rdi", 257: "rsi", 262: "rsi"}
"""For those that take the name of a file, where it is."""
SETTING_PERMISSIONS = {9, 10}
"""mmap and mprotect. They are not harmless if they make code, which may replace some that QBDI has translated."""
NEW_TASKS = {56, 57, 58, 59, 322, 435}
"""clone, fork, vfork, execve, execveat and clone3."""
SYSTEM_CALL_REGISTERS = ("rdi", "rsi", "rdx", "r10", "r8", "r9")
MAX_STEPS = 20_000_000
TOO_LONG = (
    f"one call took more than {MAX_STEPS:,} steps, so it never returns or is too long to trace. Check its arguments, "
    f"or trace a part of it, or {TIME_INSTEAD}."
)
REWRITTEN = (
    "the function runs code that it has rewritten, which cannot be traced. Set the library up to make no code at run "
    f"time, or {TIME_INSTEAD}."
)

Callback = Callable[[Any, Any, Any, Any], Any]
CONTINUE = pyqbdi.CONTINUE


class Tracer:
    """`call` is a `Caller`, after which `trace` holds what it did. It puts each instruction that it sees in `code`."""

    def __init__(self, progress: memoryview, code: dict[int, bytes]) -> None:
        self._progress, self._code = progress, code
        self.trace: Trace = []
        self.unseen_system_calls: dict[int, int] = {}
        self.in_first_calls = False
        self._machine = Machine()
        self._machine.vm.addInstrRule(self._instrument, pyqbdi.ANALYSIS_INSTRUCTION, None)
        self._refusal = ""
        self._callbacks: dict[int, list[tuple[Callback, bool]]] = {}
        self._region = Region(range(0), "", from_file=False)
        self._next_address = 0
        self._recorded: dict[probes.Terms, list[int]] = {}
        """The addresses that this block has recorded, each with the instructions since it was last used."""
        self._on_entry: dict[int, dict[probes.Terms, Callback]] = {}
        """What a way into the middle of a block must record, because it passes over the instructions that would."""

    def call(self, function: int, arguments: list[int]) -> int:
        """Call the function, and give the word that it returns."""
        self.trace.clear()
        returned = self._machine.call(function, arguments)
        if self._refusal:
            raise Refusal(self._refusal)
        return returned

    def disassembled(self, address: int, offset: int) -> str:
        """An instruction that was traced, as it would read at this offset."""
        formatter = iced.Formatter(iced.FormatterSyntax.INTEL)
        formatter.hex_prefix, formatter.hex_suffix, formatter.uppercase_hex = "0x", "", False
        formatter.branch_leading_zeros = formatter.show_branch_size = False
        return formatter.format(iced.Decoder(64, self._code[address], ip=offset).decode())

    def _instrument(self, vm: Any, analysis: Any, data: None) -> list[Any]:
        """QBDI calls this once for each instruction, in order, before it first runs the block."""
        address = analysis.address
        self._progress[INSTRUCTIONS_SEEN] += 1
        if address not in self._callbacks:
            self._code[address] = code = ctypes.string_at(address, analysis.instSize)
            checks = [(self._unchanged(address, code), False)] if self._may_change(address) else []
            self._callbacks[address] = checks + self._plan(iced.Decoder(64, code, ip=address).decode())
        return [
            pyqbdi.InstrRuleDataCBK(callback, None, pyqbdi.POSTINST if after else pyqbdi.PREINST)
            for callback, after in self._callbacks[address]
        ]

    def _may_change(self, address: int) -> bool:
        if address not in self._region.addresses:
            self._region = region(address)
        return not (self._region.from_file and self._region.permissions == "r-xp")

    def _unchanged(self, address: int, code: bytes) -> Callback:
        """QBDI translates an instruction once, and would go on running the old one."""
        return lambda *_: CONTINUE if ctypes.string_at(address, len(code)) == code else self._refuse(REWRITTEN)

    def _plan(self, instruction: iced.Instruction) -> list[tuple[Callback, bool]]:
        address = instruction.ip
        if address != self._next_address:
            self._recorded.clear()
        goes_on = instruction.flow_control == iced.FlowControl.NEXT
        self._next_address = instruction.next_ip if goes_on else 0
        if sort := probes.why_unsupported(instruction):
            refusal = (
                f"the function uses {sort} that cannot be traced: {instruction}. Build or configure the library "
                f"without it, or {TIME_INSTEAD}."
            )
            return [(lambda *_: self._refuse(refusal), False)]
        if instruction.mnemonic == iced.Mnemonic.SYSCALL:
            return [(self._system_call(address), False)]
        for passed in self._recorded.values():
            passed.append(address)
        callbacks = []
        for probe in probes.probes(instruction):
            record = self._recorder(address * KINDS + probe.kind, probe.read)
            if probe.terms in self._recorded:
                for entry in self._recorded[probe.terms]:
                    self._on_entry.setdefault(entry, {})[probe.terms] = record
            else:
                callbacks.append((record, probe.after))
            if probe.terms:
                self._recorded[probe.terms] = []
        written = probes.written_registers(instruction)
        for terms in list(self._recorded):
            if not written.isdisjoint(map(iced.RegisterExt.full_register, terms[:2])):
                del self._recorded[terms]
        if instruction.flow_control in probes.JUMPS:
            callbacks.append((self._jump(address * KINDS + probes.JUMPS[instruction.flow_control]), True))
        elif instruction.next_ip in self._on_entry:  # It overlaps another instruction, as after a jump over a prefix.
            callbacks += [(record, True) for record in self._on_entry[instruction.next_ip].values()]
        return callbacks

    def _recorder(self, site: int, read: probes.Reader) -> Callback:
        extend = self.trace.extend

        def record(vm: Any, general: Any, vectors: Any, data: None) -> Any:
            extend((site, read(general, vectors)))
            return CONTINUE

        return record

    def _jump(self, site: int) -> Callback:
        trace, extend, on_entry = self.trace, self.trace.extend, self._on_entry

        def record(vm: Any, general: Any, vectors: Any, data: None) -> Any:
            target = general.rip
            extend((site, target))
            if target in on_entry:
                for passed_over in on_entry[target].values():
                    passed_over(vm, general, vectors, data)
            return CONTINUE if len(trace) < 2 * MAX_STEPS else self._refuse(TOO_LONG)

        return record

    def _system_call(self, address: int) -> Callback:
        site = address * KINDS + SiteKind.SYSTEM_CALL

        def record(vm: Any, general: Any, vectors: Any, data: None) -> Any:
            number = general.rax
            if number in NEW_TASKS:
                return self._refuse(
                    "the function starts a thread or a process, whose work cannot be traced. Trace the part that "
                    f"does the work, or {TIME_INSTEAD}."
                )
            known = HARMLESS_SYSTEM_CALLS | SET_UP_SYSTEM_CALLS if self.in_first_calls else HARMLESS_SYSTEM_CALLS
            makes_code = number in SETTING_PERMISSIONS and general.rdx & mmap.PROT_EXEC
            if number not in known or (makes_code and not self.in_first_calls):
                self.unseen_system_calls[number] = address
            for register in ("rax", *SYSTEM_CALL_REGISTERS[: known.get(number, 0)]):
                self.trace.extend((site, getattr(general, register)))
            if number in known and number in PATH_REGISTERS and (path := getattr(general, PATH_REGISTERS[number])):
                self.trace.extend((site, ctypes.string_at(path)))
            if number in known and number in WRITES:
                self.trace.extend((site, ctypes.string_at(general.rsi, general.rdx)))
            return CONTINUE

        return record

    def _refuse(self, refusal: str) -> Any:
        """An exception must not pass through QBDI, so it is raised once the call has stopped."""
        self._refusal = refusal
        return pyqbdi.STOP
