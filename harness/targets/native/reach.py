"""Signs that equal traces mean nothing: the secret was not read, or the function gave up before its real work."""

from collections import defaultdict
from collections.abc import Iterator

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.native.child.messages import (
    KINDS,
    TIME_INSTEAD,
    CallResult,
    DigestReads,
    Escapes,
    MarkReads,
    Request,
    Unseen,
)
from pytest_leakage.harness.targets.native.search import TraceSearch, TriedSecret
from pytest_leakage.harness.targets.native.target import Native
from pytest_leakage.reports.text.instruction_trace import named

ERROR_CODES = range(-(2**16), 0)
WATCHED_SECRETS = 8


class SecretReach:
    """Follows what changes in the calls and their results as secrets are tried."""

    def __init__(self, native: Native, first: Request) -> None:
        self._native, self._first = native, first
        self._changed: dict[int, int] = defaultdict(int)
        """For each buffer, the bits in which some request differed from the first."""
        self._by_value = False
        self._others: list[Request] = []
        self._returned: set[int | None] = set()
        self._outputs: set[tuple[bytes, ...]] = set()
        self._wrote = False

    def note(self, candidate: TriedSecret, answer: CallResult) -> None:
        """Take a secret that was tried."""
        each, first = candidate.request.each, self._first.each
        for number, buffer in enumerate(each.buffers):
            before = first.buffers[number] if number < len(first.buffers) else b""
            if buffer != before:
                self._changed[number] |= int.from_bytes(buffer, "little") ^ int.from_bytes(before, "little")
        self._by_value |= each.invocations[-1] != first.invocations[-1]
        if each != first and candidate.sort != "edge" and len(self._others) < WATCHED_SECRETS:
            self._others.append(candidate.request)
        if len(self._returned) < 2:
            self._returned.add(self._native.returned(answer))
        if len(self._outputs) < 2:
            self._outputs.add(answer.outputs)
        self._wrote |= answer.outputs != tuple(each.buffers[number] for number in candidate.request.outputs)

    def unread(self, search: TraceSearch) -> str:
        """Why the function was not shown the whole secret; or nothing. Raises if it was shown none of it."""
        changed = {
            (number, at)
            for number, bits in self._changed.items()
            for at, byte in enumerate(bits.to_bytes((bits.bit_length() + 7) // 8, "little"))
            if byte
        }
        unread = self._unread(search, changed, with_setup=False)
        reached = self._by_value or unread != changed
        if not reached and not self._loads_follow_secret(search):
            raise LeakageError(
                f"{self._native.function} never read the secret, so equal traces would show nothing. Check its "
                "arguments and lengths, that it does not return early on an error, and that it keeps no result from "
                "an earlier call. A buffer that setup= fills must be the same bytearray that the function is given."
            )
        if unread and len(self._first.each.invocations) > 1:
            unread = self._unread(search, unread, with_setup=True)
        if not unread:
            return ""
        return (
            f"Only {len(changed) - len(unread):,} of the {len(changed):,} bytes that change with the secret were ever "
            "read, so a length is wrong or the function returns early. Correct the call, or give it secrets of the "
            "size that it reads."
        )

    def _unread(self, search: TraceSearch, places: set[tuple[int, int]], *, with_setup: bool) -> set[tuple[int, int]]:
        # Equal traces read the same addresses, so one run is enough unless they are noisy.
        for request in [*self._others[: WATCHED_SECRETS if search.noisy else 1], self._first] if places else ():
            marks = search.child.ask(MarkReads(request, with_setup), list[bytes])
            places = {(n, at) for n, at in places if n >= len(marks) or not any(marks[n][at : at + 1])}
            if not places:
                break
        return places

    def _loads_follow_secret(self, search: TraceSearch) -> bool:
        def steady_loads(request: Request) -> dict[int, bytes]:
            once, again = (search.child.ask(DigestReads(request), dict[int, bytes]) for _ in range(2))
            return dict(once.items() & again.items())

        first = steady_loads(self._first)
        others = map(steady_loads, self._others)
        return any(first.get(address, loads) != loads for other in others for address, loads in other.items())

    def idle(self, *, generated: bool) -> str:
        """Why every call looks as if it failed; or nothing. Listed secrets may well all be wrong guesses."""
        returned = self._only_result()
        if self._first.outputs and not self._wrote:
            sign = "left its outputs as they were"
        elif len(self._outputs) == 1 and (self._first.outputs or (self._wrote and len(self._returned) == 1)):
            sign = "gave the same outputs"
        elif self._by_value and not self._changed and len(self._outputs) == len(self._returned) == 1:
            sign = "gave the same result"  # Whether a register is used cannot be seen as reads of memory can.
        elif generated and returned is not None and returned in ERROR_CODES:
            sign = f"returned {returned}"
        else:
            return ""
        return (
            f"Every call {sign}, so the function may have ignored the secret, or given up on an error. Correct its "
            "arguments or set-up or, if that result is right, say so with expect=."
        )

    def notes(self) -> list[str]:
        """What a pass must say of a result that never changed."""
        if (returned := self._only_result()) is None or len(self._outputs) > 1:
            return []
        return [f"Every call returned {returned}, so no path to another result was traced."]

    def _only_result(self) -> int | None:
        return next(iter(self._returned)) if len(self._returned) == 1 else None


def untraced_system_call(search: TraceSearch, unseen: Unseen) -> str:
    """The first such call, in words; or nothing."""
    for number, address in unseen.system_calls.items():
        place = named(search.locate([address * KINDS])[1][0])
        return f"system call {number}, at {place}, and the kernel's work cannot be traced"
    return ""


def escapes(search: TraceSearch) -> Iterator[str]:
    """Each sort of work that the traces do not show."""
    unseen = search.child.ask(Escapes(), Unseen)
    if call := untraced_system_call(search, unseen):
        yield f"The function makes {call}. Trace the part that makes none, or {TIME_INSTEAD}."
    if unseen.threads:
        yield (
            f"The library has started a thread, whose work cannot be traced. Set it up to use none, or {TIME_INSTEAD}."
        )
    for number in unseen.handled_signals[:1]:
        yield (
            f"The library handles signal {number}, and a handler's work cannot be traced. Set it up to handle none, or "
            f"{TIME_INSTEAD}."
        )
