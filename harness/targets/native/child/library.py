"""Loading the library, and finding its functions."""
# ruff: noqa: TID251

import ctypes
import functools
import os
import signal
from pathlib import Path
from typing import NamedTuple

from .messages import Refusal

NEW_NAMESPACE = -1
RTLD_DI_LMID, RTLD_DI_TLS_MODID = 1, 9
NEXT_IN_LINK_MAP = 24
M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_MAX = 1, -1, -4
RESERVED_HEAP_BYTES = 2**26
HOST_THREAD_KEYS = 64
MAPS = Path("/proc/self/maps")

_host = ctypes.CDLL(None)
_host.dlerror.restype = ctypes.c_char_p
_handler_of = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))


class _AddressInfo(ctypes.Structure):
    _fields_ = (
        ("path", ctypes.c_char_p),
        ("base", ctypes.c_size_t),
        ("symbol", ctypes.c_char_p),
        ("symbol_address", ctypes.c_size_t),
    )


class Library:
    """A shared library, with all its symbols bound at once so that no call is slower for being the first.

    With `apart` it gets a C library of its own. The tracer runs Python between two of its instructions, which must
    neither enter a `malloc` that is half done nor move the addresses that `malloc` gives next.
    """

    def __init__(self, name: str, *, apart: bool) -> None:
        self._name, self._apart = name, apart
        self.address = functools.cache(self._address)
        try:
            if apart:
                self._libc = _open_in(NEW_NAMESPACE, "libc.so.6")
                _make_repeatable(self._libc)
                self._library = _open_in(_about(self._libc._handle, RTLD_DI_LMID), name)
            else:
                self._libc, self._library = _host, ctypes.CDLL(name, os.RTLD_NOW)
        except OSError as error:
            raise Refusal(
                f"cannot load {name}: {error}. It must be a shared library for this machine, such as cc -shared -fPIC "
                "makes, and the libraries that it needs must be installed or on LD_LIBRARY_PATH."
            ) from None

    def _address(self, function: str) -> int:
        try:
            address = ctypes.cast(self._library[function], ctypes.c_void_p).value
        except AttributeError:
            address = None
        if not address:
            raise Refusal(
                f"{self._name} exports no function {function!r}; nm -D lists those that it has. The function must "
                'not be static or hidden, and in C++ or Rust it needs extern "C" or its mangled name.'
            )
        if MAPS.exists() and "x" not in region(address).permissions:
            raise Refusal(f"{function} in {self._name} is data, so it can never be entered. Name a function.")
        return address

    def file_of(self, function: str) -> str:
        """The path of the file that holds a function, which must not be a library that this one merely uses."""
        path, _ = holder(self.address(function))
        if "/" in self._name and not (Path(path).exists() and Path(path).samefile(self._name)):
            raise Refusal(f"{function} is not in {self._name} but in {path}, which it uses. Name that library.")
        return path

    def allocate_thread_storage(self) -> None:
        """The loader would do it at the first use, which may be in a trace, and with Python's own `malloc`."""
        handle = self._libc._handle if self._apart else None  # Under glibc a handle is a link in a list of all.
        while handle:
            if module := _about(handle, RTLD_DI_TLS_MODID):
                _host["__tls_get_addr"]((ctypes.c_ulong * 2)(module, 0))
            handle = ctypes.c_void_p.from_address(handle + NEXT_IN_LINK_MAP).value

    def freeing_functions(self) -> set[int | None]:
        """The addresses of the C library's functions that take a block of memory back."""
        return {ctypes.cast(self._libc[name], ctypes.c_void_p).value for name in ("free", "realloc")}

    def flush(self) -> None:
        """Write out what `printf` holds back."""
        self._libc.fflush(None)


def holder(address: int) -> tuple[str, int]:
    """The file that an address was loaded from, and how far from its start; no file for code made at run time."""
    info = _AddressInfo()
    if not _host.dladdr(ctypes.c_void_p(address), ctypes.byref(info)):
        return "", address
    return os.fsdecode(info.path), address - info.base


class Region(NamedTuple):
    """A stretch of this process's memory, with permissions such as `r-xp`."""

    addresses: range
    permissions: str
    from_file: bool


def region(address: int) -> Region:
    """The region that holds an address. It is empty if there is none."""
    for line in MAPS.read_bytes().splitlines():
        span, permissions, _, _, inode = line.split()[:5]
        if address in (addresses := range(*(int(number, 16) for number in span.split(b"-")))):
            return Region(addresses, permissions.decode(), int(inode) != 0)
    return Region(range(0), "", from_file=False)


def signal_handlers() -> dict[int, int]:
    """The address of the handler of each signal that has one."""
    handlers = {number: _handler_of(number) for number in signal.valid_signals()}
    return {number: handler for number, handler in handlers.items() if handler not in (signal.SIG_DFL, signal.SIG_IGN)}


def _open_in(namespace: int, name: str) -> ctypes.CDLL:
    last_error = _host.dlerror
    _host.dlmopen.restype = ctypes.c_void_p
    handle = _host.dlmopen(ctypes.c_long(namespace), os.fsencode(name), os.RTLD_NOW)
    if not handle:
        raise OSError(os.fsdecode(last_error()))
    return ctypes.CDLL(name, handle=handle)


def _about(handle: int, question: int) -> int:
    answer = ctypes.c_long()
    _host.dlinfo(ctypes.c_void_p(handle), question, ctypes.byref(answer))
    return answer.value


def _make_repeatable(libc: ctypes.CDLL) -> None:
    # Freed blocks merge at once and stay with the process, so that each call is given the same addresses.
    for option, value in ((M_MXFAST, 0), (M_TRIM_THRESHOLD, -1), (M_MMAP_MAX, 0)):
        libc.mallopt(option, value)
    # A heap that grew in a fork would lie wherever Python had left room at that moment.
    libc.malloc.restype = ctypes.c_void_p
    libc.free(ctypes.c_void_p(libc.malloc(ctypes.c_size_t(RESERVED_HEAP_BYTES))))
    # Both C libraries number their thread keys from 0 but share the slots, and Python has taken the first ones.
    if hasattr(libc, "pthread_key_create"):
        for _ in range(HOST_THREAD_KEYS):
            libc.pthread_key_create(ctypes.byref(ctypes.c_uint()), None)
