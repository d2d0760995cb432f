"""Reference protocols. Each is a real program that tosses its coins, and each knows its exact channel.

Use them to try a check, as a design for your own implementation, or as known answers. A protocol object is a function
of the secret, `.argv` is the command that runs it as a program, and `.channel()` gives its exact odds. Secrets are
whole numbers from 0. Most protocols take `fault=`, which switches on a mistake that implementations really make.

As a program, such as `python -m pytest_leakage.protocols.dining --heads 0.85`, a protocol answers each line of stdin
with one line, or answers once when it is given `--secret`. `--help` lists its parameters, and a list is written with
commas. A line that is not one of its secrets ends it with status 2.

The coins come from Python's own generator. That suits measurement, but do not protect real data with these programs.

Examples:
    >>> from pytest_leakage.protocols import Dining
    >>> table = Dining(diners=3, heads=0.5)
    >>> assert_leakage(table, table.secrets, bound=0.1).passed
    True
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_leakage.protocols.base import Protocol as Protocol
    from pytest_leakage.protocols.channel import Channel as Channel
    from pytest_leakage.protocols.crowds import Crowds as Crowds
    from pytest_leakage.protocols.dining import Dining as Dining
    from pytest_leakage.protocols.geometric import Geometric as Geometric
    from pytest_leakage.protocols.mix import ThresholdMix as ThresholdMix
    from pytest_leakage.protocols.prism import prism_channel as prism_channel
    from pytest_leakage.protocols.randomized_response import RandomizedResponse as RandomizedResponse
    from pytest_leakage.protocols.secret_sharing import SecretSharing as SecretSharing
    from pytest_leakage.protocols.unary_encoding import UnaryEncoding as UnaryEncoding

# Loaded on first use: a protocol that runs as a program must not import numpy, or itself twice.
_MODULES = {
    "Channel": "channel",
    "Crowds": "crowds",
    "Dining": "dining",
    "Geometric": "geometric",
    "Protocol": "base",
    "RandomizedResponse": "randomized_response",
    "SecretSharing": "secret_sharing",
    "ThresholdMix": "mix",
    "UnaryEncoding": "unary_encoding",
    "prism_channel": "prism",
}


if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
