"""Small servers that speak over a socket, plainly or in TLS."""

import socketserver
import ssl
import threading
from contextlib import contextmanager

import trustme


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, *_):
        pass


@contextmanager
def listening(talk):
    """Gives the address of a server that calls `talk` with each connection."""
    with _Server(("127.0.0.1", 0), lambda connection, *_: talk(connection)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address
        finally:
            server.shutdown()


def tls_contexts(version=ssl.TLSVersion.TLSv1_3):
    """Those of a server for 127.0.0.1, and of a client that trusts it."""
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("127.0.0.1", "yes.test", "nay.test").configure_cert(server)
    authority.configure_trust(client)
    server.maximum_version = version
    return server, client
