"""An echo changes a compressed length, and only the server's own compressor could say by how much."""

import zlib

from pytest_leakage import Http, measure_leakage

NAMES = ["a" * 16, "q7Zk2LmXw9RbT4vN"]


def app(environ, start_response):
    body = b"Sorry, %s." % environ["PATH_INFO"][1:].encode() + b"".join(b"<li>%d" % n for n in range(200))
    if "gzip" not in environ["HTTP_ACCEPT_ENCODING"]:
        start_response("200 OK", [])
        return [body]
    start_response("200 OK", [("Content-Encoding", "gzip")])
    compressor = zlib.compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
    return [compressor.compress(body) + compressor.flush()]


def test_an_honest_server_with_another_compressor_passes_unless_the_length_is_asked_for():
    def check(observe=None, setup=None, **options):
        target = Http("GET", "/{secret}", app=app, **options)
        return measure_leakage(target, NAMES, observe=observe, setup=setup, ignore="echo,time", bound=0.3, seed=0)

    for result in (check(), check(setup=id)):
        assert result.passed
        assert any("uncompressed" in note for note in result.notes)
    assert check(observe="length").verdict == "fail"
    assert check(headers={"Accept-Encoding": "gzip"}).verdict == "fail"
