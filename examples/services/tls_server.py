"""A TLS server that acknowledges one message a connection. Run it with a port and a file of key and certificate."""

import socketserver
import ssl
import sys

context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[2])


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with context.wrap_socket(self.request, server_side=True) as connection:
            connection.recv(1024)
            connection.sendall(b"ok")


socketserver.TCPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
