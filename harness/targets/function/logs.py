"""Catching log records and warnings, without changing what a function can learn of how they are set up."""

import logging
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime"}

_muted: dict[object, set[str]] = {}
_switched_on: list[Set[str]] = []


@contextmanager
def noting_muted(names: set[str]) -> Iterator[None]:
    """Add the loggers that code asks for a level that is off, within the block and while logs are caught."""
    _muted[key := object()] = names
    try:
        yield
    finally:
        del _muted[key]


@contextmanager
def switched_on(loggers: Set[str]) -> Iterator[None]:
    """While logs are caught, tell code that asks these loggers that every level is on. No handler gets more."""
    _switched_on.append(loggers)
    levels = {logger: logger.level for logger in map(logging.getLogger, loggers)}
    try:
        yield
    finally:
        _switched_on.pop()
        for logger, level in levels.items():  # Code may have "restored" the level that it was told.
            logger.setLevel(level)


def _pretends_to_be_on(logger: logging.Logger) -> bool:
    for names in list(_muted.values()):
        names.add(logger.name)
    return any(logger.name in names for names in _switched_on)


@contextmanager
def catching_logs(add: Callable[[str], None]) -> Iterator[None]:
    """Give `add` a line for each log record, at any level. Those that are switched on also go where they would.

    A handler would miss loggers that do not propagate, and levels that are switched off only in tests.
    """
    Logger: Any = logging.Logger
    enabled, effective_level = Logger.isEnabledFor, Logger.getEffectiveLevel
    make, call_handlers = Logger._log, Logger.callHandlers

    def seems_enabled(logger: logging.Logger, level: int) -> bool:
        caller = sys._getframe(1)
        while caller.f_code.co_name == "isEnabledFor" and caller.f_back:  # An adapter passes the question on.
            caller = caller.f_back
        # Only `debug` and its like are told yes. Code that asks for itself gets the truth, and runs as it would.
        return caller.f_globals is vars(logging) or enabled(logger, level) or _pretends_to_be_on(logger)

    def seeming_level(logger: logging.Logger) -> int:
        level: int = effective_level(logger)
        asked = level > logging.DEBUG and sys._getframe(1).f_globals is not vars(logging)
        return logging.DEBUG if asked and _pretends_to_be_on(logger) else level

    def log(logger: logging.Logger, level: int, message: object, args: Any, *rest: Any, **more: Any) -> None:
        more |= dict(zip(("exc_info", "extra", "stack_info", "stacklevel"), rest, strict=False))
        more["stacklevel"] = more.get("stacklevel", 1) + 1
        if enabled(logger, level):
            make(logger, level, message, args, **more)
            return
        error = more.get("exc_info")
        if error and not isinstance(error, BaseException):
            error = error[1] if isinstance(error, tuple) else sys.exception()
        source = f"{logger.name} {_place(*logger.findCaller(False, more['stacklevel'])[:2])}"
        add(_line(source, level, message, args, more.get("extra") or {}, error, more.get("stack_info")))

    def handle(logger: logging.Logger, record: logging.LogRecord) -> None:
        extra = _extras(record)
        error = record.exc_info and record.exc_info[1]
        source = f"{record.name} {_place(record.pathname, record.lineno)}"
        add(_line(source, record.levelno, record.msg, record.args, extra, error, record.stack_info))
        call_handlers(logger, record)
        # A handler's filter may add to the record, as one does that names the current user.
        if added := {name: value for name, value in _extras(record).items() if name not in extra}:
            add(_line(source, record.levelno, "", (), added, None, None))

    Logger.isEnabledFor, Logger.getEffectiveLevel = seems_enabled, seeming_level
    Logger._log, Logger.callHandlers = log, handle
    try:
        yield
    finally:
        Logger.isEnabledFor, Logger.getEffectiveLevel = enabled, effective_level
        Logger._log, Logger.callHandlers = make, call_handlers


def _extras(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in STANDARD_FIELDS}


def _place(path: str, line: int) -> str:
    """Where a call stands. Many formats print that, so one message from two branches tells which was taken."""
    return f"{str(path).rpartition('/')[2]}:{line}"


def _line(source: str, level: int, message: Any, args: Any, extra: Mapping[str, Any], error: Any, stack: Any) -> str:
    """A record without its time, process and thread."""
    try:
        if isinstance(args, tuple) and len(args) == 1 and isinstance(args[0], Mapping) and args[0]:
            args = args[0]
        text = str(message) % args if args else str(message)
    except Exception:
        text = _safely(message) + _safely(args)
    text += "".join(f" {key}={_safely(value)}" for key, value in extra.items()) + (_stack() if stack else "")
    cause = "".join(traceback.format_exception(error)) if isinstance(error, BaseException) else ""
    return f"{logging.getLevelName(level)} {source}: {text}\n{cause}"


def _stack() -> str:
    """The calls that led to a record, up to the check's own, which differ from one run to the next."""
    outside = (one for one in traceback.walk_stack(sys._getframe()) if one[0].f_globals is not globals())
    own = takewhile(lambda one: one[0].f_globals.get("__package__") != __package__, outside)
    return "".join(f" from {_place(frame.f_code.co_filename, line)}" for frame, line in own)


def _safely(value: object) -> str:
    """A format may print a value in either of its two ways."""
    try:
        return repr(value) if isinstance(value, str) or str(value) == repr(value) else f"{value!r} {value}"
    except Exception:
        return type(value).__name__


@contextmanager
def catching_warnings(add: Callable[[str], None]) -> Iterator[None]:
    """Give `add` a line for each warning, however often it comes. Those that are set to be errors still are."""
    show, active = warnings.showwarning, True

    def warn(
        message: Warning | str, category: type[Warning], filename: str, lineno: int, *more: Any, **named: Any
    ) -> None:
        if active:
            add(f"{category.__name__} {_place(filename, lineno)}: {message}\n")
        else:  # The function kept this hook, as logging.captureWarnings does.
            show(message, category, filename, lineno, *more, **named)

    with warnings.catch_warnings():
        filters: Any = warnings.filters
        filters[:] = [rule if rule[0] == "error" else ("always", *rule[1:]) for rule in filters]
        warnings.simplefilter("always", append=True)
        warnings.showwarning = warn
        try:
            yield
        finally:
            active = False
