"""With `ignore="echo"`, compression is still seen as a browser sees it, and the echo alone is taken out."""

import gzip
import io
import random
import zlib

import pytest

from pytest_leakage import Http, Mask, measure_leakage
from pytest_leakage.harness.targets.body_figures import HeadAndBody
from pytest_leakage.harness.targets.compression import NAMED, NOT_ZLIB, REPEATS_THE_PAGE, fitting_settings
from pytest_leakage.harness.targets.echo import IN_A_COOKIE

NAMES = KNOWN, UNKNOWN = ["a" * 16, "q7Zk2LmXw9RbT4vN"]
LIST = b"".join(b"<li>%d" % (n * n) for n in range(200))


def site(compress, stored=b""):
    """`compress` gets the name and the two halves of the page, and gives the chunks, or None to send it plain."""

    def app(environ, start_response):
        user = environ["PATH_INFO"][1:]
        halves = [b"<p>%s</p>Sorry, %s." % (stored, user.encode()), LIST]
        chunks = compress(user, halves) if "gzip" in environ["HTTP_ACCEPT_ENCODING"] else None
        start_response("200 OK", [("Content-Encoding", "gzip")] if chunks else [])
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
    "the name of a stored file": lambda user, halves: as_file(halves, name="user" if user == KNOWN else "none"),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_server_passes(name):
    result = check(site(HONEST[name]))
    assert result.passed
    assert {NOT_ZLIB, REPEATS_THE_PAGE}.isdisjoint(result.notes)


@pytest.mark.parametrize("name", LEAKY)
def test_compression_that_tells_fails(name):
    assert check(site(LEAKY[name])).verdict == "fail"


def test_a_guess_that_compresses_against_a_stored_value_fails():
    result = check(site(HONEST["at once"], stored=b"key=" + UNKNOWN[:12].encode()), ["Xw9RbT4vNq7Zk2Lm"[::-1], UNKNOWN])
    assert (result.verdict, REPEATS_THE_PAGE in result.notes) == ("fail", True)


def test_another_compressor_is_named_and_both_ways_out_work():
    def other(user, halves):
        return at_once(halves, strategy=zlib.Z_HUFFMAN_ONLY)

    result = check(site(other))
    assert (result.verdict, NOT_ZLIB in result.notes) == ("fail", True)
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


def test_no_level_is_chosen_because_it_cancels_a_difference():
    bodies = [LIST, LIST + LIST[::2]]
    coded = [HeadAndBody(b"coded as gzip in %d bytes" % (len(gzip.compress(body, 1)) + 500), body) for body in bodies]
    assert fitting_settings(coded) == (6, False)


@pytest.mark.parametrize("count", [60, 300, 700])
def test_the_settings_of_nginx_are_found(count):
    def as_nginx(body):
        window, memory = 15, 8
        while len(body) < 1 << (window - 1):
            window, memory = window - 1, memory - 1
        return HeadAndBody(
            b"coded as gzip in %d bytes" % len(at_once([body], level=1, window=window, memLevel=memory)[0]), body
        )

    coded = [as_nginx(b"".join(b"<li>%d" % (n**power) for n in range(count))) for power in (2, 3, 4)]
    settings = fitting_settings(coded)
    assert [settings.sizes(one) for one in coded] == [[one.coded_length] for one in coded]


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
