"""The value of `design`: a bundled protocol, a matrix or a PRISM model to take the bound from."""

import dataclasses
from typing import Any

from pytest_leakage import protocols
from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.checks.design import Design
from pytest_leakage.harness.specs import keys
from pytest_leakage.harness.specs.section import Section, advice, converted, plain
from pytest_leakage.protocols.channel import Channel, channel_of


def read_design(section: Section) -> Design:
    match section.which_of("protocol", "matrix", "model"):
        case "protocol":
            protocol = _protocol(converted("protocol", section.values["protocol"], keys.TEXT))
            # The protocol checks the values of its own parameters.
            names = ["protocol", *(field.name for field in dataclasses.fields(protocol))]
            options = section.read(keys.DESIGN | dict.fromkeys(names, keys.Key(Any, "")), "this protocol")
            del options["protocol"]
            tolerance = options.pop("tolerance", None)
            return Design(protocol(**options), tolerance=tolerance)
        case "matrix":
            options = section.read(keys.MATRIX, "a design from a matrix")
            return Design(channel_of(options.pop("matrix")), **options)
        case _:
            options = section.read(keys.PRISM, "a design from a model")
            tolerance = options.pop("tolerance", None)
            return Design(_PrismModel(options.pop("model"), options), tolerance=tolerance)


def _protocol(name: str) -> Any:
    """By the name of its module, as in python -m pytest_leakage.protocols.dining."""
    exported = [getattr(protocols, export) for export in dir(protocols)]
    bundled = {one.__module__.rpartition(".")[2]: one for one in exported if one in protocols.Protocol.__subclasses__()}
    if plain(name) not in bundled:
        raise LeakageError(f"there is no protocol {name!r}. {advice(plain(name), bundled)}")
    return bundled[plain(name)]


@dataclasses.dataclass(frozen=True)
class _PrismModel:
    """Solved when its check runs, which may take a while, and not when tests are collected."""

    path: str
    options: dict[str, Any]

    def channel(self) -> Channel:
        return protocols.prism_channel(self.path, **self.options)
