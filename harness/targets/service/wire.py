"""An eavesdropper between a client and a server."""

import copy
import random
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from time import monotonic, perf_counter_ns
from typing import Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.option_kinds import is_number
from pytest_leakage.harness.targets.base import ClockUse, CodeSigns, Inputs, Mode, Session, Target, Traits
from pytest_leakage.harness.targets.credentials import announce_in
from pytest_leakage.harness.targets.function.call_tracer import CallTracer
from pytest_leakage.harness.targets.function.generators import modules_that_hold
from pytest_leakage.harness.targets.function.laziness import is_unfinished
from pytest_leakage.harness.targets.function.target import Function
from pytest_leakage.harness.targets.process.command import Command
from pytest_leakage.harness.targets.process.program import MAX_OUTPUT_BYTES, TIMEOUT_SECONDS, require_limits
from pytest_leakage.harness.targets.process.templates import as_bytes
from pytest_leakage.harness.targets.responses import OK_REDIRECTS, OK_STATUSES
from pytest_leakage.harness.targets.run import CONTENTS, ORDER, PAUSES, RETURNED, TICK_NANOSECONDS, TRAFFIC, Ending, Run
from pytest_leakage.harness.targets.service.bypass import BypassWatch
from pytest_leakage.harness.targets.service.departures import DepartureWatch
from pytest_leakage.harness.targets.service.endpoint import Endpoint
from pytest_leakage.harness.targets.service.relay import Relay
from pytest_leakage.harness.targets.service.server import PORT, Service, text_with_port
from pytest_leakage.harness.targets.service.traffic import CLIENT_HELLO, channels_of
from pytest_leakage.harness.values import as_text
from pytest_leakage.harness.values.responses import read_response
from pytest_leakage.reports.results.leakage import Subject

SETTLE_SECONDS = 0.5
STRAGGLER_SECONDS = 0.1
"""After the last run. Connections that come late land in other runs unnoticed, but the last ones come now."""
ONLY_THE_RELAY = "Only what passed the Wire's port was observed. "
OF_A_COMMAND = "Whether the command also sent to another server, or by UDP, cannot be seen."
OF_A_FUNCTION = "What compiled code, a child process or an earlier connection sent elsewhere cannot be seen."
ALLOWED = "Other traffic was allowed."


class Wire(Target):
    """A TCP relay on loopback, which sees what an eavesdropper would while a client talks to a server.

    A burst is all that one side sends before the other does, however its writes are cut. If both sides of a plain
    protocol send at once, where a burst ends is a race, and the check needs more runs. A connection that starts with a
    TLS handshake is split into records instead, the client's first and then the server's. A run has four channels:

    - `traffic` is observed. It has the size of each burst or record of each connection: `>5 <3` is five bytes to the
      server and three back.
    - `contents` is watched. It has all bytes but those that TLS encrypts, so a secret that is sent in the clear, or as
      the server name of a handshake, fails the check whatever its length.
    - `pauses` is watched unless `time` is ignored. It has the time before and within each burst, to the millisecond.
    - `order` is watched. It says how the directions and the connections were interleaved, and who closed first.

    A run lasts until the client has returned and the server has closed each connection, so a connection cannot be kept
    for the next run. Runs take turns, whatever `workers` says. It is an error if the client fails, returns a response
    or a process whose status is not normal, sends nothing through the relay, or connects after its run has ended.

    Args:
        client: A function of the secret and the relay's port, with the public input between them if there is one, or
            a `Command` with `{port}` in an argument or its environment. It must connect to 127.0.0.1 on that port.
        to: The server, as a host and a port, or as a `Service`.
        contents: Whether the bytes are observed too, for a protocol that is not encrypted.
        timeout: The most seconds that a run may take.
        settle: How many seconds of silence end a run, if the server leaves a connection open after the client is done.
            A thread that the client starts is given as long to end.
        max_output: The most bytes that may pass in one run.
        allow_direct: Whether the client may also send past the relay, unobserved. If not, it is an error if a function
            connects or sends UDP to any other address with Python's sockets. So is any direct connection to a local
            server in the first 32 runs, on Linux.
        allow_remote: Whether the server may be on another host than loopback.
        rate: The most runs a second. By default that is 5 for a remote host, and there is no limit for loopback.

    Examples:
        >>> import socket, sys
        >>> def fetch(secret, port):
        ...     with socket.create_connection(("127.0.0.1", port)) as connection:
        ...         connection.sendall(f"GET /{secret} HTTP/1.0\\r\\n\\r\\n".encode())
        >>> with Service([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "{port}"]) as files:
        ...     measure_leakage(Wire(fetch, to=files), ["yes", "no"], bound=0.1).verdict.value
        'fail'
    """

    def __init__(
        self,
        client: Callable[..., Any] | Command,
        *,
        to: tuple[str, int] | Service,
        contents: bool = False,
        timeout: float = TIMEOUT_SECONDS,
        settle: float = SETTLE_SECONDS,
        max_output: int = MAX_OUTPUT_BYTES,
        allow_direct: bool = False,
        allow_remote: bool = False,
        rate: float | None = None,
    ) -> None:
        require_limits(timeout, max_output)
        if not is_number(settle) or not 0 < settle < float("inf"):
            raise LeakageError(f"settle must be a number of seconds above 0, not {settle!r}.")
        if isinstance(client, Command):
            if not any(PORT in as_bytes(word) for word in [*client.argv, *client.env.values()] if not callable(word)):
                raise LeakageError("the client is never told the relay's port. Put {port} in an argument or in env=.")
        elif not callable(client):
            raise LeakageError("the client of a Wire is a function of the secret and a port, or a Command.")
        address = (to.host, to.port) if isinstance(to, Service) else to
        if not (isinstance(address, tuple | list) and len(address) == 2 and isinstance(address[0], str)):
            raise LeakageError('to= takes a Service, or a host and a port such as ("127.0.0.1", 8443).')
        self.endpoint = Endpoint(*address, allow_remote=allow_remote, rate=rate)
        self.client, self.contents, self.allow_direct = client, contents, allow_direct
        self.timeout, self.settle, self.max_output = timeout, settle, max_output
        self._inner: Target = client if isinstance(client, Command) else Function(client)

    @property
    def traits(self) -> Traits:
        channels = (TRAFFIC, CONTENTS) if self.contents else (TRAFFIC,)
        sides = tuple(name for name in (CONTENTS, ORDER, PAUSES) if name not in channels)
        return Traits(channels=channels, side_channels=sides, restartable=self.endpoint.restartable)

    def set_up(self) -> None:
        self._inner.set_up()
        self.endpoint.set_up()

    def require_secret(self) -> None:
        self._inner.require_secret()

    def require_copyable(self) -> None:
        self._inner.require_copyable()
        self.endpoint.require_copyable()

    def code_signs(self, requests: Sequence[Inputs]) -> CodeSigns:
        clock = self.endpoint.code_signs().clock
        if isinstance(self.client, Command):
            return CodeSigns(max(clock, self.client.code_signs([]).clock))
        tracer = CallTracer()
        with closing(self.open(Mode())) as session, tracer.around():
            list(session.run(requests))
        # Every client reads the clock, for its time-outs, so only its modules are of use.
        modules = tracer.code_signs().modules | modules_that_hold(self.client)
        return CodeSigns(max(clock, ClockUse.UNKNOWN), modules=modules)

    def takes_public(self) -> bool:
        return self._inner.takes_public()

    def sent(self, request: Inputs) -> Any:
        return self._inner.sent(self._inner.prepare(request))

    def subject(self) -> Subject:
        client = self._inner.subject()
        return Subject("wire", f"{client.name} to {self.endpoint.name}", client.sha256)

    def prepare(self, inputs: Inputs) -> Inputs:
        return inputs  # The port is not known until a session opens.

    def open(self, mode: Mode) -> Session:
        return _Captures(self, mode)


class _Captures(Session):
    """Runs take turns, whatever the number of workers, so that all that passes belongs to one of them."""

    def __init__(self, wire: Wire, mode: Mode) -> None:
        super().__init__()
        self._phases, self._settle = random.Random(), wire.settle
        with ExitStack() as stack:
            self._endpoint = stack.enter_context(wire.endpoint.used(fresh=mode.fresh))
            limits = wire.timeout, wire.settle, wire.max_output
            self._relay = stack.enter_context(closing(Relay(self._endpoint, *limits)))
            watches = self._endpoint.is_local and not (wire.allow_direct or mode.fresh)
            self._bypass = BypassWatch(self._endpoint.port, self._relay.own_ports) if watches else None
            self._departures: DepartureWatch | None = None
            if wire.allow_direct or isinstance(wire.client, Command):
                self.notes.append(ONLY_THE_RELAY + (ALLOWED if wire.allow_direct else OF_A_COMMAND))
            else:
                self.notes.append(ONLY_THE_RELAY + OF_A_FUNCTION)
                self._departures = DepartureWatch(self._relay, self._endpoint, self.notes)
            self._client = _client_target(wire.client, self._relay.port)
            self._session = stack.enter_context(closing(self._client.open(Mode(frozenset(), timed=mode.timed))))
            self._stack = stack.pop_all()

    def run(self, requests: Sequence[Inputs]) -> Iterator[Run]:
        if self._bypass:
            self._bypass.begin(len(requests))
        for number, inputs in enumerate(requests, 1):
            request = self._client.prepare(inputs)
            self._endpoint.wait_for_turn()
            with self._relay.capturing() as passed, self._departures.watching() if self._departures else nullcontext():
                threads, started = set(threading.enumerate()), perf_counter_ns()
                (outcome,) = self._session.run([request])
                _wait_for(set(threading.enumerate()) - threads, self._settle)
            self._session.nanoseconds.clear()
            channels = channels_of(passed, self._phases.randrange(TICK_NANOSECONDS))
            if not CLIENT_HELLO.match(contents := as_text(channels[CONTENTS])):
                announce_in(contents)
            self._require_success(outcome)
            if self._departures:
                self._departures.require_none()
            if self._bypass and number == len(requests):  # The caller need not ask for more after the last run.
                self._bypass.require_none()
            self.nanoseconds.append(max(passed[-1].nanoseconds - started if passed else 0, 1))
            yield Run.of(Ending.REPLIED, channels)

    def _require_success(self, outcome: Run) -> None:
        """The traffic of a client that fails is alike for all secrets, and says nothing of one that works."""
        if outcome.ending is Ending.RETURNED:
            return
        if RETURNED in outcome.channels:
            normal = outcome.is_response and outcome.exit in (*OK_STATUSES, *OK_REDIRECTS)
            advice = "It takes the secret and the port. If this is normal, have it return nothing and raise nothing."
        else:
            normal = outcome.ending is Ending.EXITED and outcome.exit in self._client.traits.ok_exits
            advice = "If that is normal, give its Command ok_exits=."
        if not normal:
            self._endpoint.require_alive(after_trouble=True)
            raise self._endpoint.error(f"the client failed ({outcome.summary()}). {advice}")

    def finish(self) -> None:
        self._relay.require_quiet(min(self._settle, STRAGGLER_SECONDS))
        self._session.finish()
        self._endpoint.require_alive()

    def close(self) -> None:
        self._stack.close()


def _wait_for(threads: set[threading.Thread], seconds: float) -> None:
    """What a thread of the client sends after the call is a part of that run."""
    deadline = monotonic() + seconds
    for thread in threads:
        with suppress(RuntimeError, AssertionError):  # It has yet to start, or Python did not start it.
            thread.join(max(deadline - monotonic(), 0))


def _client_target(client: Callable[..., Any] | Command, port: int) -> Target:
    """The client as a target of its own, which talks to this port."""
    if not isinstance(client, Command):

        def call(*inputs: Any) -> Any:
            returned = client(*inputs, port)
            if isinstance(returned, subprocess.CompletedProcess) and returned.returncode:
                raise ChildProcessError(f"its process ended with status {returned.returncode}")
            return returned if is_unfinished(returned) or read_response(returned) else None

        return Function(call)

    command = copy.copy(client)
    command.argv = [text_with_port(word, port) for word in client.argv]
    command.env = {name: text_with_port(value, port) for name, value in client.env.items()}
    return command
