"""What a response says of its own body: its digest and its compressed length. An echo in the body changes both.

Whoever sees the whole body can work them out, so each is put in a form that holds only what the body does not tell.
"""

import base64
import gzip
import hashlib
import re
from collections.abc import Iterable

from pytest_leakage.harness.targets.run import HEADERS, TRANSFER, Run
from pytest_leakage.harness.values import as_text
from pytest_leakage.harness.values.responses import CODED_LENGTH, RELATIVE_LENGTH

LEVELS = (6, 1, 9, 2, 3, 4, 5, 7, 8)
"""Those of zlib, the usual ones first."""
HAS_DIGEST = re.compile(rb"^(?:etag|[\w-]*digest|content-md5):", re.I | re.MULTILINE)


def compression_level(runs: Iterable[Run]) -> int:
    """The level at which zlib comes closest to the server's own compression of these responses."""
    coded = [(run.stdout, length) for run in runs if run.is_response and (length := _coded_length(run))]

    def misfit(level: int) -> tuple[int, int]:
        gaps = [length - len(gzip.compress(body, level)) for body, length in coded] or [0]
        # Random padding, such as Django adds, hides the level, and then the usual one will do.
        return min(max(gaps) - min(gaps), 1), abs(gaps[0]) * (len(set(gaps)) == 1)

    return min(LEVELS, key=misfit)


def body_figures(run: Run, level: int) -> tuple[dict[int, int], dict[bytes, bytes]]:
    """For one response, what to put in place of a Content-Length, and in place of some other texts."""
    body, lengths, texts = run.stdout, {}, {}
    if length := _coded_length(run):
        lengths[length] = gap = length - len(gzip.compress(body, level))
        texts[b" in %d bytes" % length] = b" in %+d%s" % (gap, RELATIVE_LENGTH)
    for name in ("md5", "sha1", "sha256") if HAS_DIGEST.search(as_text(run.channel(HEADERS))) else ():
        digest = hashlib.new(name, body, usedforsecurity=False).digest()
        in_hex, in_base64 = digest.hex().encode(), base64.b64encode(digest).rstrip(b"=")
        # Express puts the length first, and Rails keeps 32 digits.
        forms = b"%x-%s" % (len(body), in_base64), in_base64, in_hex, in_hex[:32]
        texts |= {form: b"<%s of the body, form %d>" % (name.encode(), at) for at, form in enumerate(forms, 1)}
    return lengths, texts


def _coded_length(run: Run) -> int:
    return next(map(int, CODED_LENGTH.findall(as_text(run.channel(TRANSFER)))), 0)
