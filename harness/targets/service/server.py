"""A server that the harness starts, waits for and always ends."""

import copy
import errno
import os
import random
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any, Self

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.base import ClockUse, CodeSigns
from pytest_leakage.harness.targets.credentials import Credentials, credentials_in
from pytest_leakage.harness.targets.process.children import Children
from pytest_leakage.harness.targets.process.command import Command
from pytest_leakage.harness.targets.process.program import Argv, refuse_nul
from pytest_leakage.harness.targets.process.templates import Template, as_bytes, mentions
from pytest_leakage.reports.text.escaping import printable

PORT = b"{port}"
LOOPBACK = ("127.0.0.1", "::1")
START_SECONDS = 30.0
STOP_SECONDS = 2.0
POLL_SECONDS = 0.01
PORTS = range(20_000, 30_000)
"""Below those that the system hands out, so that none is given away while the server starts."""
PORT_ATTEMPTS = 100
LOG_LINES, LOG_BYTES, LOG_LINE_BYTES = 20, 2**14, 400

_running: dict[int, "Service"] = {}


def service_at(port: int) -> "Service | None":
    """The service of this process that was given this loopback port, and has not been closed."""
    return _running.get(port)


class Service:
    """A server that runs on a free loopback port for the length of a `with` block. No shell is involved.

    Entering waits until the port accepts a connection, so the server must survive one on which nothing is sent. It must
    also stay in the foreground. Leaving sends SIGTERM to its process group, and SIGKILL after two seconds; a helper
    process ends it if pytest is killed. A server that never listens, or that ends during a check, is an error that
    shows the end of its log. To share one between tests, yield it from a fixture. Each xdist worker then has its own.

    Args:
        argv: The command, as a list or as a string to split. `{port}` stands for the port.
        env: Variables to add to the current ones. Their values may hold `{port}` too.
        cwd: The directory to run in.
        port: The port of a server that cannot be told which to use. No copies of such a server are started.
        timeout: How many seconds it may take to start listening.
        build: A command to run once beforehand.
        on_start: A function of the service that is called once it listens, to make accounts for instance. It is called
            for each copy too.
        copies: Whether the replay guard may start two copies on other ports, to see if they toss the same coins. The
            server itself is never restarted. Without copies, the result says that the guard did not apply.

    Attributes:
        host: The loopback address at which it listens.

    Examples:
        >>> import sys
        >>> with Service([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "{port}"]) as files:
        ...     files.url
        'http://127.0.0.1:...'
    """

    def __init__(
        self,
        argv: Argv,
        *,
        env: Mapping[str, Template] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        port: int | None = None,
        timeout: float = START_SECONDS,
        build: Argv | None = None,
        on_start: Callable[["Service"], Any] | None = None,
        copies: bool = True,
    ) -> None:
        self._command = Command(argv, env=env, cwd=cwd, timeout=timeout, build=build)
        words = [*self._command.argv, *self._command.env.values()]
        if any(mentions(word, name) for word in words for name in ("secret", "secret_file", "public")):
            raise LeakageError("a service is started once for all secrets, so its only placeholder is {port}.")
        refuse_nul(map(as_bytes, words))
        if port is None and not any(PORT in as_bytes(word) for word in words):
            raise LeakageError(
                "the server is never told its port. Put {port} in an argument or in env= or, if it always uses the "
                "same one, pass port=."
            )
        self._fixed_port = port if port is None else checked_port(port)
        self._on_start = on_start
        self.copies = copies and port is None
        self._forget()

    def _forget(self) -> None:
        self.host, self._port, self._pid = LOOPBACK[0], 0, 0
        self._status: int | None = None
        self._shown_from = 0
        self._spare: Service | None = None
        self._stack = ExitStack()

    @property
    def port(self) -> int:
        """The port that it listens on."""
        if not self._port:
            raise LeakageError("the service is not running. Use it inside its with block, or yield it from a fixture.")
        return self._port

    @property
    def url(self) -> str:
        """Such as "http://127.0.0.1:21234"."""
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @property
    def log(self) -> str:
        """All that the server has written to stdout and stderr so far."""
        return self._read_log(2**62).decode(errors="replace")

    def __enter__(self) -> Self:
        if self._port:
            raise LeakageError("the service is running already. Enter it once, or make a second Service.")
        self._command.set_up()
        self._launch()
        self._wait_until_ready()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _launch(self) -> None:
        command = self._command
        if self._fixed_port and _accepting(self._fixed_port):
            raise LeakageError(f"another program listens on port {self._fixed_port}. End it, or use {{port}}.")
        with ExitStack() as stack, open(os.devnull, "rb") as nothing:  # noqa: PTH123
            self._reservation = stack.enter_context(ExitStack())
            port = self._fixed_port or _free_port(self._reservation)
            self._credentials = Credentials(credentials_in(command.env.items()))
            stack.enter_context(self._credentials.listening())  # The log outlasts the check that sent them.
            self._log = stack.enter_context(tempfile.TemporaryFile("a+b"))
            self._children = stack.enter_context(closing(Children(signals=False)))
            streams = nothing.fileno(), self._log.fileno(), self._log.fileno()
            argv = [with_port(word, port) for word in command.argv]
            env = {b"PYTHONUNBUFFERED": b"1", **os.environb}
            env |= {os.fsencode(name): with_port(value, port) for name, value in command.env.items()}
            self._pid = self._children.start(command.path, argv, env, command.directory(), streams)
            self._port, self._stack = port, stack.pop_all()

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + self._command.timeout
        try:
            while not (host := _accepting(self.port)) and self._alive(POLL_SECONDS):
                if time.monotonic() > deadline:
                    raise self.error(
                        f"the server did not listen on port {self.port} within {self._command.timeout:g} s. See "
                        "that it uses the port that {port} gives it, or raise timeout=."
                    )
            if not self._alive(0):
                hint = "" if self._status else " It must stay in the foreground."
                raise self.error(f"the server {self._ending()} before it listened.{hint}")
            self._reservation.close()
            self.host, _running[self.port] = host, self
            if self._on_start:
                self._on_start(self)
        except BaseException:
            self.close()
            raise

    def _alive(self, seconds: float) -> bool:
        if self._status is None:
            self._status = self._children.wait(self._pid, seconds)
        return self._status is None

    def _ending(self) -> str:
        status = self._status or 0
        return f"was killed ({signal.strsignal(-status)})" if status < 0 else f"ended with exit status {status}"

    def require_alive(self, within: float = 0) -> None:
        """Raise, with the end of its log, if the server has ended or does so within some seconds."""
        if self.port and not self._alive(within):
            raise self.error(f"the server {self._ending()} while it was in use, so there is no verdict.")

    def error(self, problem: str) -> LeakageError:
        """An error that states a problem, and shows the end of the server's log."""
        log = self._read_log(LOG_BYTES, self._shown_from)
        # Whole lines only: half of a secret would not be recognised, and so not be redacted.
        lines = self._credentials.hide(log).splitlines()[len(log) == LOG_BYTES :][-LOG_LINES:]
        shown = [printable(line) if len(line) <= LOG_LINE_BYTES else "(a long line)" for line in lines]
        problem += f" The server's log {'ends:' if shown else 'shows nothing.'}"
        return LeakageError("\n    ".join([problem, *shown]))

    def _read_log(self, most: int, start: int = 0) -> bytes:
        size = self._log_size()
        start = max(size - most, start)
        return os.pread(self._log.fileno(), size - start, start) if size > start else b""

    def _log_size(self) -> int:
        return os.fstat(self._log.fileno()).st_size if self._port else 0

    def begin_check(self) -> None:
        """Raise if it has ended. Errors show no more of the log so far, which may hold another check's secrets."""
        self.require_alive()
        self._close_spare()
        self._shown_from = self._log_size()

    def code_signs(self) -> CodeSigns:
        """What its command suggests. A server may well read the clock, whatever its file shows."""
        return CodeSigns(max(self._command.code_signs([]).clock, ClockUse.UNKNOWN))

    def fresh_copy(self) -> "Service":
        """A new process of the same server on another port, for the caller to close.

        This one is never restarted, as it would forget the accounts that a test has made, and later checks would
        pass for want of them. Copies start in pairs, so that two that seed their coins from the clock agree.
        """
        if spare := self._spare:
            self._spare = None
            return spare
        pair = copy.copy(self), copy.copy(self)
        with ExitStack() as stack:
            try:
                for one in pair:
                    one._forget()
                    stack.enter_context(closing(one))._launch()
                for one in pair:
                    one._wait_until_ready()
            except LeakageError as error:
                raise LeakageError(
                    "the replay guard could not start a copy of the server. If only one can run at a time, pass "
                    f"copies=False. For the copy, {error}"
                ) from None
            stack.pop_all()
        first, self._spare = pair
        return first

    def _close_spare(self) -> None:
        if spare := self._spare:
            self._spare = None
            spare.close()

    def close(self) -> None:
        """Ask the server to end, and then kill whatever is left of it. This may be called again."""
        if _running.get(self._port) is self:
            del _running[self._port]
        try:
            with self._stack, suppress(LeakageError, OSError):
                self._close_spare()
                if self._port and self._alive(0):
                    os.killpg(self._pid, signal.SIGTERM)
                    self._alive(STOP_SECONDS)
        finally:
            self._forget()


def with_port(word: Template, port: int) -> bytes:
    """An argument with the port in place of its placeholder."""
    return as_bytes(word).replace(PORT, b"%d" % port)


def text_with_port(word: Template, port: int) -> Template:
    """The same as text, for a target that fills in further placeholders. A function stays as it is."""
    return word if callable(word) else os.fsdecode(with_port(word, port))


def checked_port(port: object) -> int:
    """The port, if it is one."""
    if type(port) is not int or not 0 < port < 2**16:
        raise LeakageError(f"a port is a whole number from 1 to 65535, not {port!r}.")
    return port


def _free_port(reservation: ExitStack) -> int:
    """A free TCP port, which no `Service` of any process will pick until `reservation` is closed."""
    for port in random.SystemRandom().sample(PORTS, PORT_ATTEMPTS):
        with suppress(OSError), ExitStack() as stack, socket.socket() as probe:
            # The lock is a UDP port. It has another number, as the server may want its own for UDP too.
            stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((LOOPBACK[0], port - len(PORTS)))
            probe.bind((LOOPBACK[0], port))
            if _is_taken_on_ipv6(port):  # Whatever listens there would be taken for the server.
                continue
            reservation.push(stack.pop_all())
            return port
    raise LeakageError(f"found no free loopback port from {PORTS[0]} to {PORTS[-1]}. Pass port=.")


def _is_taken_on_ipv6(port: int) -> bool:
    try:
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind((LOOPBACK[1], port))
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


def _accepting(port: int) -> str:
    """The loopback address at which this port accepts a connection, or nothing."""
    for host in LOOPBACK:
        with suppress(OSError), socket.create_connection((host, port), 1):
            return host
    return ""
