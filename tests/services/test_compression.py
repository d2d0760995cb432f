"""With `ignore="echo"`, compression is still seen as a browser sees it, and the echo alone is taken out."""

import gzip
import io
import random
import time
import zlib

import brotli
import pytest

from pytest_leakage import Http, LeakageError, Mask, measure_leakage
from pytest_leakage.harness.targets.body_figures import HeadAndBody
from pytest_leakage.harness.targets.compression import (
    NAMED,
    OTHER_COMPRESSOR,
    REPEATS_THE_PAGE,
    Compressor,
    zstd_module,
)
from pytest_leakage.harness.targets.echo import IN_A_COOKIE
from pytest_leakage.harness.values.responses import coded_length

NAMES = KNOWN, UNKNOWN = ["a" * 16, "q7Zk2LmXw9RbT4vN"]
LIST = b"".join(b"<li>%d" % (n * n) for n in range(200))
zstd = zstd_module()


def site(compress, stored=b"", coding="gzip"):
    """`compress` gets the name and the two halves of the page, and gives the chunks, or None to send it plain."""

    def app(environ, start_response):
        user = environ["PATH_INFO"][1:]
        halves = [b"<p>%s</p>Sorry, %s." % (stored, user.encode()), LIST]
        chunks = compress(user, halves) if coding in environ["HTTP_ACCEPT_ENCODING"] else None
        start_response("200 OK", [("Content-Encoding", coding)] if chunks else [])
        return chunks or halves

    return app


def at_once(halves, window=15, **options):
    compressor = zlib.compressobj(wbits=16 + window, **options)
    return [compressor.compress(b"".join(halves)) + compressor.flush()]


def flushed(halves):
    compressor = zlib.compressobj(9, wbits=31)
    return [compressor.compress(half) + compressor.flush(zlib.Z_SYNC_FLUSH) for half in halves] + [compressor.flush()]


def as_file(halves, name="", date=None):
    with gzip.GzipFile(name, "wb", fileobj=(coded := io.BytesIO()), mtime=date) as file:
        file.write(b"".join(halves))
    return [coded.getvalue()]


def check(app, secrets=NAMES, path="/{secret}", headers=None, **options):
    target = Http("GET", path, app=app, headers=headers)
    return measure_leakage(target, secrets, ignore="echo,time", bound=0.3, seed=0, **options)


HONEST = {
    "at once": lambda user, halves: at_once(halves, level=1),
    "flushed": lambda user, halves: flushed(halves),
    "dated by the clock": lambda user, halves: as_file(halves),
    "the trailer apart": lambda user, halves: [at_once(halves)[0][:-8], at_once(halves)[0][-8:]],
}
LEAKY = {
    "only for known users": lambda user, halves: at_once(halves) if user == KNOWN else None,
    "harder for known users": lambda user, halves: at_once(halves, level=4 if user == KNOWN else 2),
    "one byte of padding": lambda user, halves: [at_once(halves)[0] + b"\0" * (user == KNOWN)],
    "flushed elsewhere": lambda user, halves: flushed([halves[0] + b"<", LIST[1:]] if user == KNOWN else halves),
    "cut elsewhere": lambda user, halves: [b"".join(flushed(halves))] if user == KNOWN else flushed(halves),
    "the date of a stored file": lambda user, halves: as_file(halves, date=10**9 + (user == KNOWN)),
    "stored a second ago": lambda user, halves: as_file(halves, date=time.time() - (user == KNOWN)),
    "the name of a stored file": lambda user, halves: as_file(halves, name="user" if user == KNOWN else "none"),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_server_passes(name):
    result = check(site(HONEST[name]))
    assert result.passed
    assert {OTHER_COMPRESSOR, REPEATS_THE_PAGE}.isdisjoint(result.notes)


@pytest.mark.parametrize("name", LEAKY)
def test_compression_that_tells_fails(name):
    assert check(site(LEAKY[name])).verdict == "fail"


def test_a_server_that_has_stored_the_body_for_everyone_passes():
    stored_at = time.time() - 2
    assert check(site(lambda user, halves: as_file(halves, date=stored_at))).passed


def test_a_guess_that_compresses_against_a_stored_value_fails():
    result = check(site(HONEST["at once"], stored=b"key=" + UNKNOWN[:12].encode()), ["Xw9RbT4vNq7Zk2Lm"[::-1], UNKNOWN])
    assert (result.verdict, REPEATS_THE_PAGE in result.notes) == ("fail", True)


def test_settings_are_not_changed_to_cancel_a_difference():
    compressor, body = Compressor(b"gzip"), b"".join(b"<p>%d</p>" % number**2 for number in range(200))
    sizes = [len(gzip.compress(body, level)) for level in (1, 6, 1)]
    figures = [compressor.figures(HeadAndBody(coded_length(b"gzip", size), body), []) for size in sizes]
    assert [b" in +0 " in b"".join(one.texts.values()) for one in figures] == [True, False, True]


def test_another_compressor_is_named_and_both_ways_out_work():
    def other(user, halves):
        return at_once(halves, strategy=zlib.Z_HUFFMAN_ONLY)

    result = check(site(other))
    assert (result.verdict, OTHER_COMPRESSOR in result.notes) == ("fail", True)
    assert check(site(other), headers={"Accept-Encoding": "identity"}).passed
    exists = []
    assert check(site(other), [False, True], "/ann", setup=exists.append).passed
    leaky = site(lambda user, halves: other(user, halves) if exists[-1] else at_once(halves))
    assert check(leaky, [False, True], "/ann", setup=exists.append).verdict == "fail"


@pytest.mark.parametrize(("more", "verdict"), [(0, "pass"), (100, "fail")])
def test_padding_in_the_file_name_can_be_masked_and_is_still_watched(more, verdict):
    rng = random.Random(0)
    app = site(lambda user, halves: as_file(halves, name="a" * (rng.randrange(1, 100) + more * (user == KNOWN))))
    result = check(app, observe=Mask("a name of (.*)", stream="transfer", keep_length=False))
    assert (result.verdict, NAMED in result.notes, result.distinct_outputs) == (verdict, True, 1)


def gaps(responses):
    """How far each of these coded bodies, with what it holds, is from the length that is expected of it."""
    compressor = Compressor(b"gzip")
    messages = (HeadAndBody(b"coded as gzip in %d bytes" % len(coded), body) for coded, body in responses)
    return [int(next(iter(compressor.figures(one, []).texts.values())).split()[1]) for one in messages]


def test_no_level_is_chosen_because_it_cancels_a_difference():
    responses = [(gzip.compress(body, 1) + bytes(500), body) for body in (LIST, LIST + LIST[::2])]
    assert gaps(responses) == [len(coded) - len(gzip.compress(body, 6)) for coded, body in responses]


def test_a_level_is_not_settled_by_a_response_that_fits_several():
    assert gaps((gzip.compress(body, 9), body) for body in (b"short", bytes(10**5) + LIST * 9 + LIST[::2])) == [0, 0]


@pytest.mark.parametrize("count", [60, 300, 700])
def test_the_settings_of_nginx_are_found(count):
    def as_nginx(body):
        window, memory = 15, 8
        while len(body) < 1 << (window - 1):
            window, memory = window - 1, memory - 1
        return at_once([body], level=1, window=window, memLevel=memory)[0], body

    assert gaps(as_nginx(b"".join(b"<li>%d" % (n**power) for n in range(count))) for power in (2, 3, 4)) == [0, 0, 0]


def in_brotli(pieces, level=5):
    compressor = brotli.Compressor(quality=level)
    chunks = [compressor.process(piece) + compressor.flush() for piece in pieces[:-1]]
    return [*chunks, compressor.process(pieces[-1]) + compressor.finish()]


def in_zstd(pieces, level=5):
    compressor = zstd.ZstdCompressor(level)
    chunks = [compressor.compress(piece, compressor.FLUSH_BLOCK) for piece in pieces[:-1]]
    return [*chunks, compressor.compress(pieces[-1], compressor.FLUSH_FRAME)]


def in_gzip(pieces):
    return at_once(pieces)


CODERS = {"br": in_brotli, "zstd": in_zstd}
NEWER = {
    "at once": ("pass", lambda code, known, halves: code([b"".join(halves)])),
    "flushed": ("pass", lambda code, known, halves: code([halves[0], LIST * 40, LIST])),
    "flushed before the end": ("pass", lambda code, known, halves: [b"".join(code([b"".join(halves), b""]))]),
    "another message": ("fail", lambda code, known, halves: code([b"".join(halves) + b"%d" % known])),
    "only for known users": ("fail", lambda code, known, halves: code(halves) if known else None),
    "harder for known users": ("fail", lambda code, known, halves: code([b"".join(halves)], 11 if known else 1)),
    "flushed elsewhere": ("fail", lambda code, known, halves: code([halves[0] + LIST[:known], LIST[known:]])),
    "padded": ("fail", lambda code, known, halves: [*code(halves)[:-1], code(halves)[-1] + bytes(known)]),
}


@pytest.mark.parametrize("coding", CODERS)
@pytest.mark.parametrize("name", NEWER)
def test_brotli_and_zstd_are_seen_as_gzip_is(name, coding):
    verdict, compress = NEWER[name]
    app = site(lambda user, halves: compress(CODERS[coding], user == KNOWN, halves), coding=coding)
    assert check(app).verdict == verdict


@pytest.mark.parametrize(("coding", "code"), [("gzip", in_gzip), ("zstd", in_zstd)])
def test_what_follows_the_first_stream_is_seen(coding, code):
    def followed_by(more):
        return site(lambda user, halves: code([LIST]) + more(b"%d" % (user == KNOWN)), coding=coding)

    assert check(followed_by(lambda bit: code([b"end"])), expect="39601end").passed
    assert check(followed_by(lambda bit: code([bit]))).verdict == "fail"
    assert check(followed_by(lambda bit: [bit])).verdict == "fail"


@pytest.mark.parametrize(("coding", "code"), [("gzip", in_gzip), *CODERS.items()])
def test_a_huge_body_is_refused_and_a_broken_one_is_seen_whole(coding, code):
    target = Http("GET", "/{secret}", app=site(lambda *_: code([bytes(2**22)]), coding=coding), max_output=10**5)
    with pytest.raises(LeakageError, match="max_output"):
        measure_leakage(target, NAMES, bound=0.3)
    cut_short = site(lambda user, halves: [code([LIST])[0][:-20] + b"%d" % (user == KNOWN)], coding=coding)
    assert check(cut_short).verdict == "fail"


@pytest.mark.parametrize(("more", "verdict"), [(0, "pass"), (1, "fail")])
def test_a_header_that_gives_the_coded_length_says_so(more, verdict):
    def app(environ, start_response):
        coded = gzip.compress(environ["PATH_INFO"].encode() + LIST)
        length = len(coded) + more * (KNOWN in environ["PATH_INFO"])
        start_response("200 OK", [("Content-Encoding", "gzip"), ("Content-Length", str(length))])
        return [coded]

    seen = set()
    assert check(app, expect=lambda reply: not seen.add(reply.headers["content-length"])).verdict == verdict
    assert "<the coded length>" in seen


def test_an_echo_that_a_cookie_carries_in_code_is_named():
    def app(environ, start_response):
        if environ["PATH_INFO"] == "/":
            start_response("200 OK", [])
            return [b"Sorry, %s." % bytes.fromhex(environ["HTTP_COOKIE"].removeprefix("flash="))]
        flash = environ["PATH_INFO"][1:].encode().hex()
        start_response("302 Found", [("Location", "/"), ("Set-Cookie", f"flash={flash}")])
        return []

    result = check(app, expect="Sorry")
    assert (result.verdict, IN_A_COOKIE in result.notes) == ("fail", True)
