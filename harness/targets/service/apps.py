"""Calling a WSGI or ASGI application in this process, as a server would.

httpx's own transports drop the reason phrase and what `write` is given, skip an application's start-up, and count
its background tasks as part of the response.
"""

import asyncio
import inspect
import io
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine
from contextlib import suppress
from time import perf_counter_ns
from typing import Any, TypeVar
from urllib.parse import unquote, unquote_to_bytes

import httpx

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.service.messages import Arrival, HttpRequest, too_large
from pytest_leakage.reports.text.escaping import printable

T = TypeVar("T")
AsgiEvent = dict[str, Any]

CLIENT = ("127.0.0.1", 50000)
SHOWN_FRAMES = 3


def is_asgi(app: Any) -> bool:
    """Whether it is an ASGI application, and not a WSGI one."""
    if inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(type(app).__call__):
        return True
    with suppress(TypeError, ValueError):
        return list(inspect.signature(app).parameters)[:1] == ["scope"]
    return False


class _Application:
    def __init__(self, app: Any, origin: httpx.URL, timeout: float, max_bytes: int) -> None:
        self._app, self._origin, self._timeout, self._max_bytes = app, origin, timeout, max_bytes
        self._port = origin.port or (443 if origin.scheme == "https" else 80)
        self._raised: Exception | None = None

    def _failed(self, arrival: Arrival, error: Exception) -> None:
        """A server answers 500 if it still can, and otherwise drops the connection."""
        self._raised = error
        if not arrival.pieces:
            arrival.status, arrival.headers, arrival.transfer, arrival.complete = 500, (), [], True
        elif not arrival.complete:
            arrival.transfer.append(b"the connection was closed early")

    def _sent_on(self, arrival: Arrival) -> Arrival:
        """With no length given, a server sends each piece as a chunk."""
        if not arrival.header(b"content-length"):
            arrival.note_chunks([len(piece) for piece in arrival.pieces if piece])
        return arrival

    def error(self, problem: str) -> LeakageError:
        if self._raised is None:
            return LeakageError(problem)
        lines = "".join(traceback.format_exception(self._raised, limit=-SHOWN_FRAMES, chain=False)).splitlines()
        return LeakageError("\n    ".join([f"{problem} The application raised:", *map(printable, lines)]))

    def rest(self) -> None:
        pass

    def close(self) -> None:
        pass


class Wsgi(_Application):
    """A `Client` of a WSGI application."""

    def exchange(self, request: HttpRequest) -> Arrival:
        arrival, environ, size = Arrival(), self._environ(request), 0

        def start_response(status: str, headers: list[tuple[str, str]], _: Any = None) -> Callable[[bytes], None]:
            code, _, reason = status.partition(" ")
            arrival.status, arrival.transfer = int(code), [reason.encode("latin-1")]
            arrival.headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]
            return arrival.pieces.append

        started, body = perf_counter_ns(), None
        try:
            for piece in (body := self._app(environ, start_response)):
                arrival.pieces.append(bytes(memoryview(piece)))
                if (size := size + len(piece)) > self._max_bytes:
                    break
            arrival.complete = True
        except Exception as error:
            self._failed(arrival, error)
        arrival.nanoseconds = perf_counter_ns() - started
        if close := getattr(body, "close", None):
            close()
        return self._sent_on(arrival)

    def _environ(self, request: HttpRequest) -> dict[str, Any]:
        path, _, query = request.target.partition(b"?")
        environ = {
            "REQUEST_METHOD": request.method.decode(),
            "SCRIPT_NAME": "",
            "PATH_INFO": unquote_to_bytes(path).decode("latin-1"),
            "QUERY_STRING": query.decode(),
            "SERVER_NAME": self._origin.host,
            "SERVER_PORT": str(self._port),
            "SERVER_PROTOCOL": "HTTP/1.1",
            "REMOTE_ADDR": CLIENT[0],
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": self._origin.scheme,
            "wsgi.input": io.BytesIO(request.body),
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": True,
            "wsgi.multiprocess": False,
            "wsgi.run_once": False,
        }
        for name, value in request.headers:
            key, text = name.decode("latin-1").upper().replace("-", "_"), value.decode("latin-1")
            key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
            environ[key] = f"{environ[key]},{text}" if key in environ else text
        return environ


class Asgi(_Application):
    """A `Client` of an ASGI application. Its event loop has a thread of its own, so a check may be in an async test."""

    def __init__(self, app: Any, origin: httpx.URL, timeout: float, max_bytes: int) -> None:
        super().__init__(app, origin, timeout, max_bytes)
        self._state: AsgiEvent = {}
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._orders: asyncio.Queue[AsgiEvent] = asyncio.Queue()
        self._answers: asyncio.Queue[AsgiEvent] = asyncio.Queue()
        self._life = asyncio.run_coroutine_threadsafe(self._lifespan(), self._loop)
        answer = self._call(self._order("lifespan.startup"))
        if answer["type"] == "lifespan.startup.failed":
            self.close()
            raise self.error("the application did not start.")

    def _call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _lifespan(self) -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}
        try:
            await self._app(scope, self._orders.get, self._answers.put)
        except Exception as error:  # Unless it has said that start-up failed, this means that it has none.
            self._raised = error if self._orders.empty() else None
        await self._answers.put({"type": "ended"})

    async def _order(self, kind: str) -> AsgiEvent:
        await self._orders.put({"type": kind})
        try:
            return await asyncio.wait_for(self._answers.get(), self._timeout)
        except TimeoutError:
            return {"type": f"{kind}.failed"}

    def exchange(self, request: HttpRequest) -> Arrival:
        arrival = self._call(self._exchange(request))
        if sum(map(len, arrival.pieces)) > self._max_bytes:
            raise too_large(self._max_bytes)
        return self._sent_on(arrival)

    async def _exchange(self, request: HttpRequest) -> Arrival:
        arrival, done, size = Arrival(), asyncio.Event(), 0
        waiting = [{"type": "http.request", "body": request.body, "more_body": False}]

        async def receive() -> AsgiEvent:
            if waiting:
                return waiting.pop()
            await done.wait()
            return {"type": "http.disconnect"}

        async def send(message: AsgiEvent) -> None:
            nonlocal size
            if message["type"] == "http.response.start":
                arrival.status, arrival.headers = int(message["status"]), list(message.get("headers", ()))
            elif message["type"] == "http.response.body":
                arrival.pieces.append(message.get("body", b""))
                if (size := size + len(arrival.pieces[-1])) > self._max_bytes:
                    raise ConnectionResetError
                if not message.get("more_body"):
                    arrival.complete, arrival.nanoseconds = True, perf_counter_ns() - started
                    done.set()

        scope, limit = self._scope(request), asyncio.timeout(self._timeout)
        started = perf_counter_ns()
        try:
            async with limit:
                await self._app(scope, receive, send)
            if not arrival.complete:
                raise RuntimeError("it returned before its response was complete")
        except Exception as error:
            if limit.expired() and not arrival.complete:
                arrival.timed_out, arrival.transfer = True, [b"timed out"]
            else:
                self._failed(arrival, error)
        if not done.is_set():
            arrival.nanoseconds = perf_counter_ns() - started
        return arrival

    def _scope(self, request: HttpRequest) -> AsgiEvent:
        path, _, query = request.target.partition(b"?")
        return {
            "type": "http",
            "asgi": {"version": "3.0"},
            "http_version": "1.1",
            "method": request.method.decode(),
            "scheme": self._origin.scheme,
            "path": unquote(path),
            "raw_path": path,
            "query_string": query,
            "root_path": "",
            "headers": [(name.lower(), value) for name, value in request.headers],
            "client": CLIENT,
            "server": (self._origin.host, self._port),
            "state": dict(self._state),
        }

    async def _shut_down(self) -> None:
        if not self._life.done():
            await self._order("lifespan.shutdown")
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=self._timeout)
        await self._loop.shutdown_asyncgens()

    def close(self) -> None:
        if not self._loop.is_closed():
            self._call(self._shut_down())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
