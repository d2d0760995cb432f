"""HTTP/1.1 over a socket, on h11, which is httpx's own parser.

httpx's client would drop interim responses, trailers, chunk sizes and whatever it cannot parse. It would also add
several times the work of a quick server to the time of each run.
"""

import select
import socket
import ssl
from functools import lru_cache
from time import monotonic, perf_counter_ns

import h11

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.service.endpoint import Endpoint, acknowledge_at_once
from pytest_leakage.harness.targets.service.messages import Arrival, HttpRequest, too_large
from pytest_leakage.harness.values.responses import head_of, parts_of

READ_BYTES = 2**16
HEAD_BYTES = 2**20
CLOSING_MILLISECONDS = 20
IDLE_SECONDS = 1.0
"""A connection that ends later than this after a response has merely been idle for too long."""
END = h11.EndOfMessage()
SENT_AGAIN = (
    "The server closed a connection that it had left open, so one request was sent again, and each later one had a "
    "connection of its own."
)


class Connection:
    """A `Client` that keeps its connection open for as long as the server does."""

    def __init__(
        self, endpoint: Endpoint, tls: ssl.SSLContext | None, timeout: float, max_bytes: int, notes: list[str]
    ) -> None:
        self._endpoint, self._tls, self._timeout, self._max_bytes = endpoint, tls, timeout, max_bytes
        self._notes = notes
        self._socket: socket.socket | None = None
        self._keeps_open = True
        self._answered = 0.0
        self.error = endpoint.error

    def exchange(self, request: HttpRequest) -> Arrival:
        endpoint = self._endpoint
        endpoint.wait_for_turn()
        self._was_closed(0)
        reused = self._socket is not None
        arrival, raw = self._exchange(self._socket or self._connect(), request)
        if arrival.complete and self._parser.our_state is self._parser.their_state is h11.DONE:
            self._parser.start_next_cycle()
            self._answered = monotonic()
            if not endpoint.closes_unannounced:
                endpoint.has_kept_open |= reused
            elif self._was_closed(CLOSING_MILLISECONDS) == endpoint.has_kept_open:
                # Only what is unusual for this server is noted, as the earlier runs were not waited for.
                arrival.transfer.append(b"then closed" if endpoint.has_kept_open else b"then left open")
            if self._keeps_open:
                return arrival
        self.close()
        if arrival.complete:
            return arrival
        if reused and not raw and not arrival.timed_out:
            # It may have closed before this request came. To retry every time would thin out real resets.
            self._keeps_open = False
            self._note_closing()
            self._notes += [SENT_AGAIN] * (SENT_AGAIN not in self._notes)
            return self.exchange(request)
        endpoint.require_alive()
        return arrival

    def _was_closed(self, milliseconds: int) -> bool:
        """Wait so long for what comes after a response, which should be no more than the end of the connection."""
        if not (self._socket and self._events.poll(milliseconds)):
            return False
        self._socket.setblocking(False)
        try:
            more = self._socket.recv(1)
        except (BlockingIOError, ssl.SSLWantReadError):  # A record of TLS's own.
            return False
        except OSError:
            more = b""
        if more:
            raise self.error(
                "the server went on sending after a response had ended, which cannot be credited to a run. "
                "Correct its Content-Length."
            )
        self.close()
        self._note_closing()
        return True

    def _note_closing(self) -> None:
        """Whether it closes may depend on the secret, so from now on each run waits to see."""
        self._endpoint.closes_unannounced |= monotonic() - self._answered < IDLE_SECONDS

    def _connect(self) -> socket.socket:
        connection = self._endpoint.connect(self._timeout)
        try:
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_hostname=self._endpoint.host)
        except OSError as error:
            raise self.error(
                f"the TLS handshake failed ({error}). For a certificate of your own, pass verify= the path of its "
                "authority; for a server without TLS, write http://."
            ) from None
        self._socket, self._parser, self._events = connection, h11.Connection(h11.CLIENT, HEAD_BYTES), select.poll()
        self._events.register(connection, select.POLLIN)
        return connection

    def _exchange(self, connection: socket.socket, request: HttpRequest) -> tuple[Arrival, bytearray]:
        parser, arrival, raw = self._parser, Arrival(), bytearray()
        chunks: list[int] = []
        events = _head(request), *([h11.Data(request.body)] if request.body else []), END
        message = b"".join([parser.send(event) or b"" for event in events])
        connection.settimeout(self._timeout)
        started = first = latest = perf_counter_ns()
        try:
            try:
                connection.sendall(message)
            except ConnectionError:  # A server may answer and close before it has read a long request.
                parser.send_failed()
            while not arrival.complete:
                event = parser.next_event() if raw else h11.NEED_DATA
                if event is h11.NEED_DATA:
                    if raw:
                        connection.settimeout(max(self._timeout - (perf_counter_ns() - started) / 1e9, 1e-9))
                        acknowledge_at_once(connection)
                        if latest - started > self._timeout * 1e9:
                            raise TimeoutError
                    data = connection.recv(READ_BYTES)
                    latest = perf_counter_ns()
                    first = first if raw else latest
                    raw += data
                    if not raw:
                        raise EOFError
                    if len(raw) > self._max_bytes + HEAD_BYTES:
                        raise too_large(self._max_bytes)
                    parser.receive_data(data)
                else:
                    _note(event, arrival, chunks)
            if extra := parser.trailing_data[0]:
                arrival.transfer.append(b"followed by " + extra)
                parser.send_failed()
        except (OSError, EOFError, h11.RemoteProtocolError) as error:
            latest, arrival.timed_out = perf_counter_ns(), isinstance(error, TimeoutError)
            unread = parser.trailing_data[0] if arrival.status else bytes(raw)
            arrival.transfer.append(_trouble(error, closed=parser.trailing_data[1]) + b": " * bool(unread) + unread)
        arrival.note_chunks(chunks)
        chunked = bool(arrival.header(b"transfer-encoding"))
        if arrival.status:
            arrival.transfer += self._endpoint.framing.oddities(bytes(raw), arrival.heads, [*chunks, 0] * chunked)
        arrival.nanoseconds, arrival.pause = latest - started, latest - first if raw else 0
        return arrival, raw

    def rest(self) -> None:
        self._was_closed(1)
        self.close()

    def close(self) -> None:
        """End the connection, if there is one."""
        if self._socket:
            self._socket.close()
            self._socket = None


@lru_cache(maxsize=256)
def _head(request: HttpRequest) -> h11.Request:
    try:
        return h11.Request(method=request.method, target=request.target, headers=list(request.headers))
    except h11.LocalProtocolError:
        raise LeakageError("the method, the path or the name of a header has characters that HTTP forbids.") from None


def _note(event: object, arrival: Arrival, chunks: list[int]) -> None:
    """Add one of the parser's events to what has arrived."""
    if type(event) is h11.Data:
        arrival.pieces.append(event.data)
        if event.chunk_start:
            chunks.append(0)
        if chunks:
            chunks[-1] += len(event.data)
    elif type(event) is h11.EndOfMessage:
        arrival.complete = True
        arrival.transfer += [b"trailer %s: %s" % trailer for trailer in event.headers.raw_items()]
    elif isinstance(event, h11.Response | h11.InformationalResponse):
        line, headers = b"HTTP/%s %s" % (event.http_version, event.reason), event.headers.raw_items()
        arrival.heads += 1
        if type(event) is h11.Response:
            arrival.status, arrival.headers = event.status_code, headers
            arrival.transfer.insert(0, line)
        else:
            arrival.transfer.append(b"interim " + head_of(parts_of(event.status_code, headers, b"", [line])))
    else:
        raise EOFError  # The server closed the connection, or took it over for another protocol.


def _trouble(error: Exception, *, closed: bool) -> bytes:
    if isinstance(error, TimeoutError):
        return b"timed out"
    if isinstance(error, OSError):
        return b"the connection was reset" if isinstance(error, ConnectionError) else b"the connection broke"
    return b"the connection was closed early" if closed or isinstance(error, EOFError) else b"not HTTP"
