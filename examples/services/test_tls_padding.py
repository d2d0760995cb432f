"""TLS hides what is said, but not how long it is. A vote shows in the size of its record until it is padded."""

import socket
import ssl
import sys
from pathlib import Path

import pytest
import trustme

from pytest_leakage import Service, Wire, measure_leakage

SERVER = [sys.executable, Path(__file__).with_name("tls_server.py"), "{port}"]


@pytest.mark.parametrize(("padded_to", "verdict"), [(0, "fail"), (16, "pass")])
def test_a_vote_over_tls(padded_to, verdict, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # An RSA signature has a fixed length. Those of other keys vary, which is noise that takes more runs.
    certificate = authority.issue_cert("localhost", key_type=trustme.KeyType.RSA)
    certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    authority.configure_trust(context)

    def vote(answer, port):
        with context.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname="localhost") as tls:
            tls.sendall(answer.encode().ljust(padded_to))
            tls.recv(2)

    with Service([*SERVER, tmp_path / "server.pem"]) as server:
        assert measure_leakage(Wire(vote, to=server), ["yes", "no"], bound=0.3).verdict == verdict
