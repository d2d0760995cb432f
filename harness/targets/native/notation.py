"""Arguments and calls as text, for the command line and spec files: `secret,hex:00ff,32,out:64`."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import Inputs
from pytest_leakage.harness.targets.native.calls import Call
from pytest_leakage.harness.targets.native.child.messages import MAX_BUFFER_BYTES

FORMS = (
    "secret, secret:hex, secret:int, secret:len, the same with public, a whole number, null, hex:00ff, text:abc, "
    "file:PATH, out:64, inout:00ff, function(arguments), or name=out:64 and from then on that name"
)
TOKEN = re.compile(r"[(),;]|[^(),;\s](?:[^(),;\n]*[^(),;\s])?")
NAMED = re.compile(r"([A-Za-z_]\w*)\s*=\s*(.*)")
INPUTS = ("secret", "public")

Term = Callable[[Inputs], Any]
"""Gives one argument, or one call, for a run's inputs."""


class Notation:
    """Reads the texts of one `Native` in the order of their calls, so that a name from one can be used in the next."""

    def __init__(self) -> None:
        self.mentioned: set[str] = set()
        """Which of the secret and the public input have appeared."""
        self._names: dict[str, Term] = {}
        self._tokens: list[str] = []
        self._mentions = 0

    def arguments(self, text: str) -> list[Term]:
        """The arguments in a text such as `secret,32`."""
        self._tokens = TOKEN.findall(text)
        terms = self._list()
        if self._tokens:
            raise LeakageError(f"cannot read the arguments at {self._tokens[0]!r}. Put commas between them.")
        return terms

    def calls(self, text: str) -> list[Term]:
        """The calls in a text such as `sodium_init; expand(key=out:176, secret)`."""
        self._tokens, terms = TOKEN.findall(text), []
        while self._tokens:
            if not self._take(";"):
                terms.append(self._term(must_call=True))
        return terms

    def _take(self, mark: str) -> bool:
        return self._tokens[:1] == [mark] and bool(self._tokens.pop(0))

    def _list(self) -> list[Term]:
        terms = [] if self._tokens[:1] in ([], [")"]) else [self._term()]
        while self._take(","):
            terms.append(self._term())
        return terms

    def _term(self, *, must_call: bool = False) -> Term:
        if not self._tokens or self._tokens[0] in "(),;":
            raise LeakageError("an argument or a call is missing before a comma or bracket, or after the last one.")
        word = self._tokens.pop(0)
        name, word = named.groups() if (named := NAMED.fullmatch(word)) else ("", word)
        term = self._call(word) if must_call or self._tokens[:1] == ["("] else self._value(word)
        if name in (*self._names, *INPUTS, "null"):
            raise LeakageError(f"the name {name} is taken. Choose another.")
        if name:
            self._names[name] = term
        return term

    def _call(self, function: str) -> Term:
        before, terms = self._mentions, []
        if self._take("("):
            terms = self._list()
            if not self._take(")"):
                raise LeakageError(f"the bracket after {function} is not closed.")

        def call(inputs: Inputs) -> Call:
            return Call(function, *(term(inputs) for term in terms))

        return call if self._mentions > before else _Constant(lambda: call(()))

    def _value(self, word: str) -> Term:
        if word in self._names:
            self._mentions += not isinstance(self._names[word], _Constant)
            return self._names[word]
        form, _, rest = (part.strip() for part in word.partition(":"))
        form = form.lower().strip("{}")
        if form in INPUTS and rest.lower() in CONVERSIONS:
            self.mentioned.add(form)
            self._mentions += 1
            return _input(form, rest.lower())
        if form == "file":
            return _Constant(lambda: _contents(rest))
        try:
            value = CONSTANTS[form](rest) if form in CONSTANTS else _integer(word)
        except ValueError:
            # Only its form is quoted, as the rest may be a key.
            raise LeakageError(f"cannot read the argument that starts {form[:12]!r}. Write {FORMS}.") from None
        return _Constant(lambda: value)


class _Constant:
    """Made at its first use, so that a file is read after the build and from the folder in which the check runs."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._value = functools.cache(make)

    def __call__(self, inputs: Inputs) -> Any:
        return self._value()


def _input(name: str, conversion: str) -> Term:
    def value(inputs: Inputs) -> Any:
        if len(inputs) <= INPUTS.index(name):
            raise LeakageError("the arguments name a public input, but the check has none. Give public=.")
        try:
            return CONVERSIONS[conversion](inputs[INPUTS.index(name)])
        except (ValueError, TypeError):
            raise LeakageError(f"a {name} value cannot be read as {name}:{conversion}. Correct one of them.") from None

    return value


def _integer(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


def _hexadecimal(text: str) -> bytes:
    return bytes.fromhex(text.lower().removeprefix("0x"))


def _contents(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            contents = file.read(MAX_BUFFER_BYTES + 1)
    except OSError as error:
        raise LeakageError(f"cannot read the argument file:{path}: {error.strerror}. Correct its path.") from None
    if len(contents) > MAX_BUFFER_BYTES:
        raise LeakageError(f"the argument file:{path} has more than {MAX_BUFFER_BYTES:,} bytes. Give a shorter file.")
    return contents


def _empty_buffer(size: str) -> bytearray:
    if not 0 < _integer(size) <= MAX_BUFFER_BYTES:
        raise ValueError
    return bytearray(_integer(size))


def _as_integer(value: Any) -> Any:
    if isinstance(value, bytes):
        return int.from_bytes(value, "little")
    return _integer(value) if isinstance(value, str) else value


CONSTANTS: dict[str, Callable[[str], Any]] = {
    "null": lambda rest: None,
    "hex": _hexadecimal,
    "text": str,
    "out": _empty_buffer,
    "inout": lambda rest: bytearray(_hexadecimal(rest)),
}
CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "": lambda value: value,
    "hex": lambda value: value if isinstance(value, bytes) else _hexadecimal(value),
    "int": _as_integer,
    "len": lambda value: len(value.encode() if isinstance(value, str) else value),
}
