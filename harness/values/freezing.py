"""Python values in a form that is hashable, and equal only if nobody could tell them apart.

Python's own equality would hide leaks: 1 == 1.0 == True, 0.0 == -0.0, and dicts and sets ignore their order.
So would a printed form, which shows only what its author chose. What cannot be held whole is refused.
"""

import array
import dataclasses
import struct
import sys
import zlib
from collections import OrderedDict, deque
from collections.abc import Mapping, Set, ValuesView
from datetime import date, datetime, time, timedelta
from enum import Enum
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address
from numbers import Number
from pathlib import PurePath
from types import MemberDescriptorType, SimpleNamespace
from typing import Any
from uuid import UUID

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.values.form import PLAIN, Frozen, Thawed, record
from pytest_leakage.harness.values.responses import RESPONSE, read_response

MAX_DEPTH = 100
PRINTED_WHOLE = (date, time, timedelta, UUID, PurePath, range, IPv4Address, IPv6Address)
CONTAINERS = (OrderedDict, dict, list, tuple, deque, set, frozenset)
MACHINERY = frozenset({"__dict__", "__weakref__", "__orig_class__", "__suppress_context__"})


def freeze(value: Any, depth: int = 0) -> Frozen:
    """The canonical form of a value: its type, its contents in their order, and all its attributes."""
    kind: type = type(value)
    if kind in PLAIN:
        return value  # type: ignore[no-any-return]
    if kind is bool:
        return "bool", "bool", int(value)
    if kind is float:
        return "float", "float", _digits(value)
    if depth > MAX_DEPTH:
        raise LeakageError(
            f"a value is nested more than {MAX_DEPTH} deep, or contains itself, so it cannot be held whole. "
            "Observe it as text, or return a flatter value."
        )
    depth += 1
    if kind is tuple or kind is list:
        return "list", kind.__name__, *[item if type(item) in PLAIN else freeze(item, depth) for item in value]
    if isinstance(value, Thawed):
        return value.frozen
    if isinstance(value, Enum):
        return "enum", _class_of(value), value.name, _enum_state(value, depth)
    if isinstance(value, type):
        return "text", "type", name_of(value)
    if isinstance(value, BaseException):
        return _exception(value, depth)
    if parts := read_response(value):
        return record(RESPONSE, parts._asdict().items())
    contents = _contents(value, name := _class_of(value), depth)
    attributes = [(key, freeze(item, depth)) for key, item in attributes_of(value).items()]
    if isinstance(value, np.ndarray | np.void) and (metadata := _metadata(value.dtype)):
        attributes.append(("dtype metadata", freeze(metadata, depth)))
    if contents is None:
        return record(name, attributes)
    return ("object", name, contents, record("attributes", attributes)) if attributes else contents


def _contents(value: Any, name: str, depth: int) -> Frozen:
    """What the value holds by way of its built-in base, or None for a plain record."""
    if isinstance(value, np.ndarray | np.generic | memoryview | array.array):
        return _array(value, name, depth)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return record(name, [(key, freeze(item, depth)) for key, item in zip(value._fields, value, strict=False)])
    if isinstance(value, list | tuple | deque | ValuesView | Set):
        return "set" if isinstance(value, Set) else "list", name, *[freeze(item, depth) for item in _own(value)]
    if isinstance(value, Mapping):
        return "dict", name, *[(freeze(key, depth), freeze(item, depth)) for key, item in _own(value)]
    if isinstance(value, bytes | bytearray):
        return "same", name, bytes(memoryview(value))
    if isinstance(value, str):
        return "same", name, str.__str__(value)
    if isinstance(value, int):
        return "same", name, int.__int__(value)
    if isinstance(value, float):
        return "float", name, _digits(value)
    if isinstance(value, complex):
        return "number", name, f"{_digits(value.real)} + {_digits(value.imag)}j"
    if isinstance(value, (*PRINTED_WHOLE, Number)):
        return "number" if isinstance(value, Number) else "text", name, _printed(value)
    if dataclasses.is_dataclass(value) or isinstance(value, SimpleNamespace):
        return None
    raise LeakageError(
        f"cannot tell whether two {type(value).__name__} objects look the same to an observer. Return plain data "
        "(bytes, text, numbers, lists, dicts, dataclasses, arrays), from the target or from a function in observe=."
    )


def _own(value: Any) -> Any:
    """What a container holds. A subclass may show less, as a dict of lists does that gives each list's first item."""
    base: Any = next((base for base in CONTAINERS if isinstance(value, base)), type(value))
    return base.items(value) if isinstance(value, Mapping) else base.__iter__(value)


def _enum_state(member: Enum, depth: int) -> Frozen:
    state = {name: item for name, item in vars(member).items() if not name.startswith("_")}
    try:
        return freeze((member.value, state) if state else member.value, depth)
    except LeakageError:
        if member.name is None:
            raise
        return None  # The name stands for a value such as a function.


def message_of(error: BaseException) -> str:
    """How an exception prints, if it does."""
    try:
        return str(error)
    except Exception as failure:
        return f"(printing it raised {type(failure).__name__})"


def _digits(value: float) -> str:
    # Every NaN prints alike, whatever its sign and payload.
    return float.__repr__(value) if value == value else "nan " + struct.pack(">d", value).hex()


def _printed(value: Any) -> str:
    # A subclass may print less than it holds, so the nearest class of the standard library prints it.
    base: Any = next(kind for kind in type(value).__mro__ if _is_standard(kind))
    text = str(value) if base.__module__ in ("builtins", "numbers") else str(base.__str__(value))
    if isinstance(value, datetime | time):
        zone = value.tzinfo
        text += "" if zone is None else f" {_class_of(zone)} {getattr(zone, 'key', '')} {value.tzname()}"
        text += "".join(
            f" {name}={item!r}" for name, item in getattr(zone, "__dict__", {}).items() if type(item) in PLAIN
        )
        text += " fold" if value.fold else ""
    return text if base is type(value) or str(value) == text else f"{text} {value}"


def _array(value: Any, name: str, depth: int) -> Frozen:
    plain = np.asarray(value)
    if isinstance(value, np.generic) and plain.dtype.kind in "SU":
        return "same", name, plain.item()
    layout = "scalar" if isinstance(value, np.generic) else ",".join(map(str, plain.shape))
    layout += " F" if plain.flags.f_contiguous and not plain.flags.c_contiguous else ""
    if plain.dtype.hasobject or plain.dtype.kind in "SU":
        # The bytes of an array of objects are addresses, and text must stay text for masks.
        return "ndarray", name, str(plain.dtype), layout, freeze(plain.ravel().tolist(), depth)
    if plain.dtype.type in (np.longdouble, np.clongdouble):  # Their bytes end in padding of no fixed value.
        return "ndarray", name, plain.dtype.str, layout, ("list", "list", *[("number", "", str(x)) for x in plain.flat])
    dtype = np.lib.format.drop_metadata(plain.dtype) if _metadata(plain.dtype) else plain.dtype
    return "ndarray", name, repr(np.lib.format.dtype_to_descr(dtype)), layout, plain.tobytes()


def _metadata(dtype: np.dtype[Any], path: str = "") -> dict[str, Any]:
    """What a dtype and each of its fields carry. It does not print, but it travels in a pickle."""
    found = {} if dtype.metadata is None else {path: dict(dtype.metadata)}
    if dtype.subdtype:
        found |= _metadata(dtype.base, f"{path}[]")
    for name in dtype.names or ():
        found |= _metadata(dtype[name], f"{path}.{name}")
    return found


def _exception(error: BaseException, depth: int) -> Frozen:
    parts = {"args": error.args, **attributes_of(error)}
    if isinstance(error, AttributeError):
        parts.pop("obj", None)  # Python keeps it only to suggest a spelling.
    parts["cause"], parts["context"] = error.__cause__, None if error.__suppress_context__ else error.__context__
    frozen = [(name, freeze(item, depth)) for name, item in parts.items() if item is not None]
    return "raised", _class_of(error), message_of(error), record("attributes", frozen)


def attributes_of(value: Any) -> dict[str, Any]:
    """All that the object keeps beside the contents of its built-in base."""
    kind: type = type(value)
    found = {name: getattr(value, name) for name in _slots(kind) if hasattr(value, name)}
    if isinstance(value, deque) and value.maxlen is not None:
        found["maxlen"] = value.maxlen
    if callable(factory := found.get("default_factory")):
        found["default_factory"] = getattr(factory, "__qualname__", type(factory))
    if not (_is_standard(kind) and isinstance(value, PRINTED_WHOLE)):
        found |= {name: item for name, item in getattr(value, "__dict__", {}).items() if name not in MACHINERY}
    return found


@lru_cache(maxsize=1024)
def _slots(kind: type) -> tuple[str, ...]:
    """The attributes that live outside `__dict__`: slots, and the members of classes written in C."""
    printed = issubclass(kind, (*PRINTED_WHOLE, Number, ValuesView, Set))
    bases = [base for base in reversed(kind.__mro__) if not (printed and _is_standard(base))]
    members = [name for base in bases for name, part in vars(base).items() if isinstance(part, MemberDescriptorType)]
    return tuple(name for name in members if name not in MACHINERY)


def _class_of(value: Any) -> str:
    kind: type = type(value)
    return name_of(kind)


def _is_standard(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in sys.stdlib_module_names


@lru_cache(maxsize=1024)
def name_of(kind: type) -> str:
    """A name that two classes share only if they were defined alike."""
    if kind.__module__ == "builtins":
        return kind.__qualname__
    name = f"{kind.__module__}.{kind.__qualname__}"
    if getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is kind:
        return name
    # A function may define a class anew on each call, or two of one name in two branches.
    constants = [(key, item) for key, item in vars(kind).items() if type(item) in (*PLAIN, bool, float)]
    definition = repr(([name_of(base) for base in kind.__bases__], constants))
    return f"{name}#{zlib.crc32(definition.encode(errors='backslashreplace')):08x}"
