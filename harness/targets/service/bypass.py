"""Noticing connections that reach the server without passing the relay.

Linux lists every TCP connection, and keeps one that was closed in good order on the list for a minute. So a look before
some runs and one after show those that were made in between, by whatever process. Other systems show nothing.
"""

from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from pytest_leakage.errors import LeakageError

TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
WATCHED_RUNS = 32
"""No batch that starts later is watched, since the list of a busy machine is slow to read."""


class BypassWatch:
    """Watches a loopback port. `relayed` holds the ports from which the relay has connected to it, as they grow."""

    def __init__(self, port: int, relayed: Set[int]) -> None:
        self._port, self._relayed = port, relayed
        self._earlier = self._peers()  # A list that changes while it is read may lack a line, so this is a second look.
        self._runs, self._watching = 0, False

    def begin(self, runs: int) -> None:
        """Start a batch of runs. What connected before, as a set-up may, does not count."""
        self._watching = self._runs < WATCHED_RUNS
        self._runs += runs
        if self._watching:
            self._earlier |= self._peers()

    def require_none(self) -> None:
        """Raise if anything but the relay has connected since the batch began."""
        if self._watching and self._peers() - self._earlier - self._relayed:
            raise LeakageError(
                "something connected straight to the server during the runs, so the Wire did not see all traffic. The "
                "client must send through the port that it is given, and follow no link to the server's own. If the "
                "eavesdropper cannot see those connections, or they are another program's, pass allow_direct=True."
            )

    def _peers(self) -> set[int]:
        """The ports at the other end of the connections within this machine to the port."""
        peers, own = set(), f":{self._port:04X}"
        for table in TABLES:
            with suppress(OSError):
                for line in table.read_text().splitlines():
                    if own in line:
                        (here, near), (there, far) = (end.split(":") for end in line.split()[1:3])
                        peers |= {int(near, 16), int(far, 16)} if here == there else set()
        return peers - {self._port, 0}
