"""From the options that describe a target, typed or in a spec file, to that target and the server that it needs."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.options import CHECKS, Use
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.harness.targets.process.command import Command
from pytest_leakage.harness.targets.process.persistent import Persistent

Opener = Callable[[], AbstractContextManager[Target]]
Spelled = Callable[[str], str]
"""Gives an argument's name as the user writes it."""

TARGET_OPTIONS = {option.keyword: option for option in CHECKS if option.use & Use.TARGET and option.name != "trace"}
KINDS = {
    Use.COMMAND: "a process per run",
    Use.PERSISTENT: "a persistent process",
    Use.HTTP: "an HTTP request",
    Use.NATIVE: "a library's function",
    Use.COMMAND | Use.WIRE: "a client on the wire",
}


def target_opener(options: dict[str, Any], folder: Path, spelled: Spelled) -> Opener:
    """What gives the target for the length of a block. `options` are those in `TARGET_OPTIONS`."""
    own = dict(options)
    persistent, wire = own.pop("persistent", False), own.pop("wire", False)
    kind = Use.HTTP if "url" in own else Use.NATIVE if "library" in own else Use.COMMAND
    kind = Use.COMMAND | Use.WIRE if wire else Use.PERSISTENT if persistent else kind
    for name in options:
        if not TARGET_OPTIONS[name].use & kind and options[name] is not False:
            raise LeakageError(f"{spelled(name)} is not for {KINDS[kind]}.")
    if kind is Use.NATIVE:
        return _ready(_native(own))
    # A cluster's workers are not in this folder, so a program is told of it in full.
    own["cwd"] = folder / own.get("cwd", "")
    make = partial(_http, spelled) if kind is Use.HTTP else partial(_wire, spelled) if wire else partial(_program, kind)
    if "serve" not in own:
        for name in ("env", "build", "cwd") if kind is Use.HTTP else ():
            if name in options:
                raise LeakageError(f"{spelled(name)} is for the server, and so needs {spelled('serve')}.")
        return _ready(make(own, None))

    from pytest_leakage.harness.targets.service import Service

    service = Service(own.pop("serve"), env=own.get("env"), cwd=own["cwd"], build=own.pop("build", None))

    @contextmanager
    def served() -> Iterator[Target]:
        with service:
            yield make(dict(own), service)

    return served


def _ready(target: Target) -> Opener:
    return lambda: nullcontext(target)


def _program(kind: Use, own: dict[str, Any], service: Any) -> Target:
    own = own | {name: _with_port(own[name], service) for name in ("command", "env") if name in own and service}
    return (Persistent if kind is Use.PERSISTENT else Command)(own.pop("command"), **own)


def _http(spelled: Spelled, own: dict[str, Any], service: Any) -> Target:
    from pytest_leakage.harness.targets.service import Http

    url = own.pop("url")
    if "://" not in url and not service:
        raise LeakageError(f"{spelled('url')} names no server. Give a whole URL, or add {spelled('serve')}.")
    url = f"{service.url}/{url.removeprefix('/')}" if "://" not in url else _with_port(url, service) if service else url
    method = own.pop("method", "GET" if own.keys().isdisjoint({"data", "json", "content"}) else "POST")
    return Http(method, url, **{name: value for name, value in own.items() if name not in ("cwd", "env")})


def _wire(spelled: Spelled, own: dict[str, Any], service: Any) -> Target:
    from pytest_leakage.harness.targets.service import Wire

    if bool(service) == ("to" in own):
        raise LeakageError(f"{spelled('wire')} needs one server: either {spelled('serve')} or {spelled('to')}.")
    host, _, port = own.pop("to", "").rpartition(":")
    relay: dict[str, Any] = {
        name: own.pop(name) for name in ("contents", "allow_direct", "allow_remote", "rate", "settle") if name in own
    }
    relay |= {name: own[name] for name in ("timeout", "max_output") if name in own}
    return Wire(Command(own.pop("command"), **own), to=service or (host.strip("[]"), int(port)), **relay)


def _native(own: dict[str, Any]) -> Target:
    from pytest_leakage.harness.targets.native import Native

    return Native(own.pop("library"), own.pop("function"), setup=own.pop("before", None), **own)


def _with_port(value: Any, service: Any) -> Any:
    from pytest_leakage.harness.targets.service.server import text_with_port

    if isinstance(value, dict):
        return {name: _with_port(item, service) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_port(item, service) for item in value]
    return text_with_port(value, service.port)
