"""From the values that users give as arguments to a request for the child."""

import operator
from collections.abc import Sequence
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.native.child.messages import (
    MAX_ARGUMENTS,
    MAX_BUFFER_BYTES,
    WORD,
    ArgumentSource,
    CallList,
    PlannedCall,
    Request,
)


class Call:
    """A call of another function of the library, for the `init=` and `setup=` of a `Native`.

    As an argument it stands for what the function returns, such as a pointer to a context. It is then made only
    once, however many runs and calls use that one `Call` object.

    Args:
        function: The function's symbol.
        *arguments: Its arguments, of the same sorts as those of a `Native`.

    Examples:
        >>> copy = Call("malloc", 6)
        >>> length = Native("libc.so.6", "strlen", lambda word: [copy], setup=lambda word: Call("strcpy", copy, word))
        >>> measure_leakage(length, ["yes", "no"], bound=0.1).verdict.value
        'fail'
    """

    def __init__(self, function: str, *arguments: object) -> None:
        if not isinstance(function, str) or not function or "\0" in function:
            raise LeakageError("a function is named by its symbol, as text.")
        if len(arguments) > MAX_ARGUMENTS:
            raise LeakageError(f"{function} is given {len(arguments)} arguments, and the most is {MAX_ARGUMENTS}.")
        self.function, self.arguments = function, arguments


def as_request(init: Sequence[Call], setup: Sequence[Call], tested: Call) -> Request:
    """The request that makes `init` once, and then `setup` and `tested` in each run."""
    layout = _Layout()
    for call in init:
        layout.once(call)
    invocations = [layout.invocation(call, ArgumentSource.BUFFER) for call in setup]
    earlier = len(layout.buffers[ArgumentSource.BUFFER])
    invocations.append(layout.invocation(tested, ArgumentSource.BUFFER))
    own = range(earlier, len(layout.buffers[ArgumentSource.BUFFER]))
    shared = set(layout.places.values())
    return Request(
        once=CallList(tuple(layout.made_once), tuple(layout.buffers[ArgumentSource.KEPT])),
        each=CallList(tuple(invocations), tuple(layout.buffers[ArgumentSource.BUFFER])),
        outputs=tuple(number for number in own if (ArgumentSource.BUFFER, number) in shared),
        inputs=tuple(number for number in own if (ArgumentSource.BUFFER, number) not in shared),
    )


class _Layout:
    """Numbers the buffers and results in the order in which they first appear."""

    def __init__(self) -> None:
        self.made_once: list[PlannedCall] = []
        self.buffers: dict[ArgumentSource, list[bytes]] = {ArgumentSource.BUFFER: [], ArgumentSource.KEPT: []}
        self.places: dict[int, tuple[ArgumentSource, int]] = {}
        """Of each `bytearray` and `Call`, by identity: the same object is the same memory or the same result."""

    def once(self, call: Call) -> tuple[ArgumentSource, int]:
        if id(call) not in self.places:
            invocation = self.invocation(call, ArgumentSource.KEPT)
            self.places[id(call)] = ArgumentSource.RESULT, len(self.made_once)
            self.made_once.append(invocation)
        return self.places[id(call)]

    def invocation(self, call: Call, buffers: ArgumentSource) -> PlannedCall:
        arguments = [self._argument(call, position, buffers) for position in range(len(call.arguments))]
        return PlannedCall(call.function, tuple(arguments))

    def _argument(self, call: Call, position: int, buffers: ArgumentSource) -> tuple[ArgumentSource, int]:
        value = call.arguments[position]
        if isinstance(value, Call):
            return self.once(value)
        if isinstance(value, bytearray) and id(value) in self.places:
            return self.places[id(value)]
        try:
            word_or_bytes = _plain(value)
        except (TypeError, ValueError) as error:
            raise LeakageError(f"argument {position + 1} of {call.function} {error}") from None
        if isinstance(word_or_bytes, int):
            return ArgumentSource.INTEGER, word_or_bytes
        place = buffers, len(self.buffers[buffers])
        self.buffers[buffers].append(word_or_bytes)
        if isinstance(value, bytearray):
            self.places[id(value)] = place
        return place


def _plain(value: Any) -> int | bytes:
    if value is None:
        return 0
    if isinstance(value, str):
        value = value.encode(errors="surrogateescape")
    elif hasattr(value, "__index__") and not getattr(value, "ndim", 0):
        if not -(2**63) <= (number := operator.index(value)) <= WORD:
            raise ValueError("does not fit in 64 bits. Give a large number as bytes, with int.to_bytes.")
        return number & WORD
    try:
        view = memoryview(value)
    except TypeError:
        view = None
    # The buffer of a float, or of a ctypes scalar, would go by pointer, which is not what its type suggests.
    if view is None or not view.ndim:
        raise TypeError(
            f"is a {type(value).__name__}. Give bytes, text or an array to pass by pointer, a bytearray for the "
            "function to fill, a whole number, None or a Call."
        )
    if view.nbytes > MAX_BUFFER_BYTES:
        raise ValueError(f"has {view.nbytes:,} bytes, and the most is {MAX_BUFFER_BYTES:,}.")
    return view.tobytes()
