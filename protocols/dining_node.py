"""One dining cryptographer as a server, so that a table of them can be run as processes that talk over sockets.

    python -m pytest_leakage.protocols.dining_node PORT [HEADS]

Each connection carries one line, and is answered with "ok" once that is done:

    toss PORT           toss a coin, and show it to the neighbour who listens at PORT
    coin BIT            the coin that the other neighbour shows
    announce PAYS PORT  say to PORT whether the two coins differ, or the opposite if PAYS is 1
    hear BIT            an announcement
"""

import argparse
import socket
import socketserver
from collections.abc import Sequence
from random import SystemRandom

from pytest_leakage.errors import LeakageError

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 10
DONE = b"ok\n"


def tell(port: int, line: str) -> None:
    """Send one line to the diner at this loopback port, and wait until it has been acted on."""
    with socket.create_connection((HOST, port), TIMEOUT_SECONDS) as connection:
        connection.sendall(f"{line}\n".encode())
        if connection.recv(len(DONE), socket.MSG_WAITALL) != DONE:
            raise LeakageError(f"the diner at port {port} did not do as it was told.")


def dine(diners: Sequence[int], payer: int, table: int) -> None:
    """Hold one dinner.

    Args:
        diners: the port of each diner, in their order round the table.
        payer: the number of the one who pays, from 0.
        table: the port to which they all announce. Only that traffic is meant to be public.
    """
    for number, port in enumerate(diners):
        tell(port, f"toss {diners[(number + 1) % len(diners)]}")
    for number, port in enumerate(diners):
        tell(port, f"announce {int(number == payer)} {table}")


class Diner(socketserver.ThreadingTCPServer):
    """A diner whose coin shows heads with the chance `heads`."""

    daemon_threads = True

    def __init__(self, port: int, heads: float) -> None:
        super().__init__((HOST, port), socketserver.BaseRequestHandler)
        self._heads, self._coins = heads, SystemRandom()
        self._own = self._shown = 0

    def finish_request(self, request: socket.socket, client_address: object) -> None:  # type: ignore[override]
        with request.makefile() as lines:
            words = lines.readline(100).split()
        match words:
            case ["toss", neighbour]:
                self._own = int(self._coins.random() < self._heads)
                tell(int(neighbour), f"coin {self._own}")
            case ["coin", bit]:
                self._shown = int(bit)
            case ["announce", pays, table]:
                tell(int(table), f"hear {self._own ^ self._shown ^ int(pays)}")
            case ["hear", _]:
                pass
            case _:
                return
        request.sendall(DONE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("port", type=int)
    parser.add_argument("heads", type=float, nargs="?", default=0.5, help="chance of heads (default: %(default)s)")
    Diner(**vars(parser.parse_args())).serve_forever()
