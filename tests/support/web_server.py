"""A small web server with one route for each way of leaking or failing. Run it with a port, or use `serving`."""

import gzip
import os
import random
import secrets
import socket
import struct
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
HINTS = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
PAGE = """<form action="/search"><input name="q"><input type="hidden" name="from" value="top"></form>
<form method="post" action="/login"><input type="hidden" name="csrf" value="{}"><input name="user" required>
<input type="password" name="password" required></form>"""


def whole(body=b"same", headers=b"", line=OK):
    return line + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


def zipped(level):
    body = gzip.compress(b"same" * 100, level, mtime=0)
    return OK + b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


DIFFERENCES = {
    "status": (whole(), whole(line=b"HTTP/1.1 201 OK\r\n")),
    "reason": (whole(), whole(line=b"HTTP/1.1 200 Ok\r\n")),
    "version": (whole(), whole(line=b"HTTP/1.0 200 OK\r\n")),
    "body": (whole(), whole(b"sane")),
    "header order": (whole(headers=b"A: 1\r\nB: 2\r\n"), whole(headers=b"B: 2\r\nA: 1\r\n")),
    "header case": (whole(headers=b"Vary: 1\r\n"), whole(headers=b"vary: 1\r\n")),
    "header spacing": (whole(headers=b"Vary: 1\r\n"), whole(headers=b"Vary:1\r\n")),
    "line ends": (whole(headers=b"Vary: 1\r\n"), whole(headers=b"Vary: 1\n")),
    "cookie value": (whole(headers=b"Set-Cookie: a=1\r\n"), whole(headers=b"Set-Cookie: a=2\r\n")),
    "cookie place": (whole(headers=b"Set-Cookie: a=1\r\nB: 2\r\n"), whole(headers=b"B: 2\r\nSet-Cookie: a=1\r\n")),
    "compressed length": (zipped(0), zipped(9)),
    "chunks": (CHUNKED + b"1\r\ns\r\n3\r\name\r\n0\r\n\r\n", CHUNKED + b"2\r\nsa\r\n2\r\nme\r\n0\r\n\r\n"),
    "chunk extension": (CHUNKED + b"1;a\r\ns\r\n0\r\n\r\n", CHUNKED + b"1;b\r\ns\r\n0\r\n\r\n"),
    "last chunk extension": (CHUNKED + b"1\r\ns\r\n0\r\n\r\n", CHUNKED + b"1\r\ns\r\n0;b\r\n\r\n"),
    "chunk size padding": (CHUNKED + b"1\r\ns\r\n0\r\n\r\n", CHUNKED + b"01\r\ns\r\n0\r\n\r\n"),
    "chunk size case": (CHUNKED + b"a\r\n0123456789\r\n0\r\n\r\n", CHUNKED + b"A\r\n0123456789\r\n0\r\n\r\n"),
    "trailer spacing": (CHUNKED + b"0\r\nA: 1\r\n\r\n", CHUNKED + b"0\r\nA:1\r\n\r\n"),
    "spacing after early hints": (HINTS + whole(headers=b"Vary: 1\r\n"), HINTS + whole(headers=b"Vary:1\r\n")),
    "trailer": (CHUNKED + b"0\r\nA: 1\r\n\r\n", CHUNKED + b"0\r\nA: 2\r\n\r\n"),
    "early hints": (whole(), HINTS + whole()),
    "bytes after the end": (whole(), whole() + b"more"),
    "cut short": (CHUNKED + b"4\r\nsame\r\n0\r\n\r\n", CHUNKED + b"4\r\nsame\r\n"),
    "closed": (whole(), b""),
    "reset": (whole(), "reset"),
    "stalled": (whole(), "stall"),
    "not http": (whole(), b"what?\r\n\r\n"),
}
"""For each thing that a client can see, two responses that differ in it alone."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        address = urlsplit(self.path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers, self.body))
        fields = dict(parse_qsl(address.query) + parse_qsl(self.body.decode("latin-1")))
        route = getattr(self, "at_" + address.path.split("/")[1], None)
        reply = route(fields) if route else self.at_status({"is": "404"})
        if reply == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())
        elif reply == "stall":
            self.rfile.read()
        else:
            self.wfile.write(reply)
        self.close_connection |= reply in ("reset", "stall", b"", DIFFERENCES["cut short"][1]) or "hang_up" in fields

    do_GET = do_POST = answer

    def at_early_head(self, fields):
        """Both secrets wait as long for the last byte, but one gets the first bytes at once."""
        reply, early = whole(), 8 * (fields["s"] == "a")
        self.wfile.write(reply[:early])
        time.sleep(0.02)
        return reply[early:]

    def at_same(self, fields):
        return whole()

    def at_echo(self, fields):
        return whole(fields["s"].encode())

    def at_differ(self, fields):
        return DIFFERENCES[fields["in"]][fields["s"] == "b"]

    def at_status(self, fields):
        print("the handler gave up", file=sys.stderr)
        moved = b"Location: /elsewhere/\r\n" * fields["is"].startswith("3")
        return whole(b"<h1>Not today</h1>", moved, b"HTTP/1.1 %s No\r\n" % fields["is"].encode())

    def at_moved(self, fields):
        return whole(b"", b"Location: %s\r\n" % fields["to"].encode(), b"HTTP/1.1 302 Found\r\n")

    def at_busy(self, fields):
        return self.at_status({"is": "503"}) if random.random() < 0.8 else whole()

    def at_slow(self, fields):
        self.wfile.write(whole()[:-1])
        time.sleep(0.02 * (fields["s"] == "b"))
        return whole()[-1:]

    def at_overrun(self, fields):
        self.wfile.write(whole())
        time.sleep(0.02)
        return b"more"

    def at_coin(self, fields):
        return whole(b"%d" % self.server.coins.getrandbits(1))

    def at_die(self, fields):
        if len(self.server.requests) > 10:
            print("out of memory", file=sys.stderr)
            os._exit(3)
        return whole()

    def at_join(self, fields):
        self.server.accounts.add(fields["s"])
        return whole()

    def at_member(self, fields):
        return whole(b"%d" % (fields["s"] in self.server.accounts))

    def at_login(self, fields):
        if self.command == "GET":
            token = secrets.token_hex(16)
            return whole(PAGE.format(token).encode(), b"Set-Cookie: guard=%s; Path=/\r\n" % token.encode())
        if f"guard={fields.get('csrf')}" not in self.headers.get("Cookie", ""):
            return self.at_status({"is": "403"})
        return whole(
            b"Wrong password" if "tells" in fields and fields.get("user") == "a" else b"Wrong user or password"
        )

    def at_mirror(self, fields):
        """Shows every credential that it was sent, and sets a cookie that gives the secret away."""
        cookie = fields["s"].encode().hex().encode() + b"c00k1e5ecret"
        shown = [self.path, self.body.decode(), *self.headers.values()]
        print(*shown, cookie, file=sys.stderr)
        given = b'{"access_token": "Cred8given%s"}' % fields["s"].encode()
        body = b" ".join([given, cookie, *(word.encode() for text in shown for word in text.split() if "Cred" in word)])
        return whole(body, b"Set-Cookie: id=%s; HttpOnly\r\n" % cookie, b"HTTP/1.1 %s OK\r\n" % fields["is"].encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, port=0, seed=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.accounts, self.coins = [], set(), random.Random(seed)

    def handle_error(self, *_):
        pass


@contextmanager
def serving(tls=None):
    with Server() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


if __name__ == "__main__":
    Server(int(sys.argv[1]), {"fixed": 1, "clock": int(time.time())}.get(sys.argv[-1])).serve_forever()
