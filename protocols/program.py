"""Running a protocol as a program."""

import argparse
import inspect
import os
import signal
import sys
from dataclasses import fields
from random import Random

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.parameters import RULE

READ_BYTES = 65_536


def main(protocol_type: type[Protocol]) -> None:
    """Answer once when given `--secret`, else a line per line until stdin ends."""
    for stop in (signal.SIGINT, signal.SIGPIPE):  # End like any other filter, with no traceback.
        signal.signal(stop, signal.SIG_DFL)
    parser = _parser(protocol_type)
    options = vars(parser.parse_args())
    secret = options.pop("secret")
    try:
        protocol = protocol_type(**options)
        if secret is None:
            _serve(protocol)
        else:
            print(protocol(secret))
    except LeakageError as error:
        parser.exit(2, f"error: {error}\n")


def _parser(protocol_type: type[Protocol]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=_without_examples(protocol_type), formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for parameter in fields(protocol_type):
        rule = parameter.metadata[RULE]
        default = "" if parameter.default in (None, ()) else " (default: %(default)s)"
        parser.add_argument(f"--{parameter.name}", type=rule.parse, default=parameter.default, help=rule.help + default)
    parser.add_argument("--secret", type=int, help="answer once, instead of a line per line of stdin")
    return parser


def _without_examples(protocol_type: type[Protocol]) -> str:
    return inspect.cleandoc(protocol_type.__doc__ or "").partition("\nExamples:")[0]


def _serve(protocol: Protocol) -> None:
    """Answer all that has arrived with one write, which suits lock-step and pipelined callers alike."""
    secrets = {b"%d" % secret: secret for secret in protocol.secrets}
    run, coins = protocol.run, Random()

    def answer(requests: list[bytes]) -> None:
        replies = []
        try:
            for request in requests:
                replies.append(run(secrets[request.strip()], coins))
        except KeyError:
            raise LeakageError(protocol.unknown_secret()) from None
        finally:
            sys.stdout.write("\n".join([*replies, ""]))
            sys.stdout.flush()

    unfinished = b""
    while len(unfinished) < READ_BYTES and (arrived := os.read(sys.stdin.fileno(), READ_BYTES)):
        *requests, unfinished = (unfinished + arrived).split(b"\n")
        answer(requests)
    if unfinished:
        answer([unfinished])
