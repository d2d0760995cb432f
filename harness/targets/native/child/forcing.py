"""Finding a branch on a comparison that was first stored as true or false, and that no secret has made true.

The branch then tests the same value for every secret, so its flags show nothing. But those of the comparison follow
the secret. Its outcome is forced each way, and in constant-time code the trace stays as it was. The same is done to
a compare of vectors, which stores a mask.
"""
# ruff: noqa: TID251

import sys
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import Any

import iced_x86 as iced
import pyqbdi
from iced_x86 import ConditionCode

from .conditions import FlagTracer
from .forks import ForkDied, in_a_fork
from .messages import KINDS, Request, SiteKind, Trace
from .probes import JUMPS, WORD_COMPARES, Reader, compared, vector_halves
from .runner import CallRunner, call_directly
from .tracer import CONTINUE, Callback

CF, PF, ZF, SF, OF = (1 << bit for bit in (0, 2, 6, 7, 11))
OPPOSITES = {
    (ConditionCode.O, ConditionCode.NO): (OF, OF),
    (ConditionCode.B, ConditionCode.AE): (CF, CF),
    (ConditionCode.E, ConditionCode.NE): (ZF, ZF),
    (ConditionCode.BE, ConditionCode.A): (CF | ZF, CF),
    (ConditionCode.S, ConditionCode.NS): (SF, SF),
    (ConditionCode.P, ConditionCode.NP): (PF, PF),
    (ConditionCode.L, ConditionCode.GE): (SF | OF, SF),
    (ConditionCode.LE, ConditionCode.G): (ZF | SF | OF, SF),
}
"""For two opposite conditions, the flags that they read, and the one that alone makes the first of them true."""
FLAGS = {condition: flags for pair, flags in OPPOSITES.items() for condition in pair}
MOST_FORCED_ALONE = 32
"""All instructions are forced together, and then each of the last so many by itself."""
NOT_YET = sys.maxsize

Use = tuple[int, int]
"""The site of an instruction that stores a condition, and how often it has run before in this call."""


class ForcingTracer(FlagTracer):
    """It takes a plain trace, and can change the flags just before an instruction that stores a condition."""

    def __init__(self, progress: memoryview, code: dict[int, bytes], freeing: Container[int | None], call: int) -> None:
        """`call` is as in `ForceConditions`."""
        super().__init__(progress, code, freeing)
        self._call = call
        self._flags: dict[Use, int | bytes] = {}
        self._positions: dict[Use, int] = {}
        """How long the trace was at each use."""
        self._uses: Counter[int] = Counter()
        self._forced: Container[Use] = ()
        self._outcome = False
        self._skipped: Container[int] = ()
        self._expected: dict[int, Iterator[int | bytes]] | None = None
        self._compared = NOT_YET

    def partings(self, runner: CallRunner, requests: Sequence[Request], skipped: Container[int]) -> list[Trace]:
        """A trace up to each site, outside `skipped`, that a forced outcome changes for the first request."""
        uses = self._following_the_secret(runner, requests)
        self._flags_of(runner, requests[0])
        sites = list(dict.fromkeys(site for site, _ in uses))
        groups = [sites] * (len(sites) > 1) + [[site] for site in sites[-MOST_FORCED_ALONE:]]
        found: dict[int | bytes, Trace] = {}
        for group in groups:
            forced = {use for use in uses if use[0] in group}
            for outcome in (True, False):
                try:
                    trace = in_a_fork(partial(self._force, runner, requests[0], forced, outcome, skipped), self._code)
                except ForkDied:  # An address changed, and it crashed before that was compared.
                    trace = [group[-1], 0]
                found |= {trace[-2]: trace} if trace else {}
        return list(found.values())

    def _following_the_secret(self, runner: CallRunner, requests: Sequence[Request]) -> list[Use]:
        """The first request comes again after each of the others, which rules out counters and random numbers."""
        first, changed, unsteady = self._flags_of(runner, requests[0]), set[Use](), set[Use]()
        for request in requests[1:]:
            for noted, one in ((changed, request), (unsteady, requests[0])):
                noted.update(use for use, _ in self._flags_of(runner, one).items() ^ first.items())
        return [use for use in first if use in changed and use not in unsteady]

    def _flags_of(self, runner: CallRunner, request: Request) -> dict[Use, int | bytes]:
        run = partial(self._run, runner, request)
        flags, self._positions, self.trace[:] = in_a_fork(run, self._code) if self._call else run()
        return flags

    def _run(self, runner: CallRunner, request: Request) -> tuple[dict[Use, int | bytes], dict[Use, int], Trace]:
        self._flags, self._positions, self._uses = {}, {}, Counter()
        for _ in range(self._call - 1):
            runner.run(request, call_directly)
        runner.run(request, self.call)
        return self._flags, self._positions, self.trace

    def _force(
        self, runner: CallRunner, request: Request, uses: set[Use], outcome: bool, skipped: Container[int]
    ) -> Trace:
        """The trace up to where it parts from the one before, or nothing. The call stops before any new path.

        They are compared from the first use that is forced, as what comes before it can differ only by chance.
        """
        recorded, start = defaultdict(list), min(self._positions.get(use, 0) for use in uses)
        for site, value in zip(self.trace[start::2], self.trace[start + 1 :: 2], strict=True):
            recorded[int(site)].append(value)
        self._expected = defaultdict(lambda: iter(()), {site: iter(values) for site, values in recorded.items()})
        self._forced, self._outcome, self._skipped = uses, outcome, skipped
        self._run(runner, request)
        return self.trace[: self._compared] if self._expected is None else []

    def _plan(self, instruction: iced.Instruction) -> list[tuple[Callback, bool]]:
        callbacks = super()._plan(instruction) + [(self._compare, True)] * (instruction.flow_control in JUMPS)
        return callbacks + (self._at_vector_compare(instruction) if _compares_two_vectors(instruction) else [])

    def _is_forced(self, site: int, tested: int | bytes) -> bool:
        """Note one more use of a site, with what it tested."""
        use = site, self._uses[site]
        self._uses[site] += 1
        self._flags[use], self._positions[use] = tested, len(self.trace)
        if use in self._forced:
            self._compared = min(self._compared, len(self.trace))
        return use in self._forced

    def _at_vector_compare(self, instruction: iced.Instruction) -> list[tuple[Callback, bool]]:
        site, operands = instruction.ip * KINDS + SiteKind.CONDITION, compared(instruction)
        halves, forced = vector_halves(instruction.op0_register), False

        def before(vm: Any, general: Any, vectors: Any, data: None) -> Any:
            nonlocal forced
            forced = self._is_forced(site, operands(general, vectors))
            return CONTINUE

        def after(vm: Any, general: Any, vectors: Any, data: None) -> Any:
            for half in halves if forced else ():
                setattr(vectors, half, bytes([0xFF * self._outcome]) * 16)
            return CONTINUE

        return [(before, False), (after, True)]

    def _at_decision(self, instruction: iced.Instruction, flags: Reader) -> list[Callback]:
        condition = ConditionCode.B if _spreads_carry(instruction) else instruction.condition_code
        if instruction.flow_control != iced.FlowControl.NEXT or condition not in FLAGS:
            return []
        site, (read, deciding) = instruction.ip * KINDS + SiteKind.CONDITION, FLAGS[condition]

        def stored(vm: Any, general: Any, vectors: Any, data: None) -> Any:
            if self._is_forced(site, flags(general, vectors)):
                general.eflags = general.eflags & ~read | deciding * self._outcome
            return CONTINUE

        return [stored]

    def _compare(self, vm: Any, general: Any, vectors: Any, data: None) -> Any:
        while self._expected is not None and self._compared < len(self.trace):
            site, value = int(self.trace[self._compared]), self.trace[self._compared + 1]
            self._compared += 2
            if site not in self._skipped and next(self._expected[site], None) != value:
                self._expected = None
                return pyqbdi.STOP
        return CONTINUE


def _compares_two_vectors(instruction: iced.Instruction) -> bool:
    """Comparing a register with itself only fills it with ones."""
    if instruction.mnemonic not in WORD_COMPARES or not iced.RegisterExt.is_vector_register(instruction.op0_register):
        return False
    return instruction.op_register(instruction.op_count - 2) != instruction.op_register(instruction.op_count - 1)


def _spreads_carry(instruction: iced.Instruction) -> bool:
    """Subtracting a register from itself, with the borrow, makes a mask of the carry flag."""
    return instruction.mnemonic == iced.Mnemonic.SBB and instruction.op0_register == instruction.op1_register
