"""Finding where two runs differ, so that a person can see what varies in a long output."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, zip_longest

import numpy as np

from pytest_leakage.harness.analysis.observations import PUBLIC, WINDOW, Observations
from pytest_leakage.harness.analysis.redaction import WITHHELD, Redactor
from pytest_leakage.harness.analysis.sample import Origin, Sample
from pytest_leakage.harness.observers.mask import maskable_texts
from pytest_leakage.harness.stats.counts import Counts
from pytest_leakage.harness.values import Frozen, as_text
from pytest_leakage.reports.results.base import Verdict
from pytest_leakage.reports.results.contrast import Contrast, Excerpt
from pytest_leakage.reports.text.escaping import printable

LISTED = 4
COMPARED_RUNS = 100_000
LEAST_SINGLES = 16
CONTEXT_BYTES, DIFFERING_BYTES = 32, 40
COMPARED_LINES, COMPARED_BYTES = 500, 1500
"""So much is compared from the first difference on. An excerpt is cut from the middle of that, far from a torn word."""
SHORT_BYTES = 60
"""Outputs so short are shown whole elsewhere."""
TOKEN = re.compile(re.escape(WITHHELD) + rb"|[\w\x80-\xff]+|.", re.DOTALL)


def contrasts(sample: Sample, verdict: Verdict, *, alarm: bool) -> tuple[Contrast, ...]:
    """Runs of two secrets for a leak; runs of one secret if its output never repeats, or a guard raised an `alarm`."""
    if verdict is Verdict.PASS:
        return ()
    observations, secret, output, _ = sample.untimed.rows(slice(COMPARED_RUNS))
    counts = Counts.of(len(sample.origin.labels), secret, output)
    if verdict is Verdict.FAIL:
        return _between_secrets(counts, observations, sample.origin)
    seldom_repeats = (counts.count == 1).sum() >= max(LEAST_SINGLES, len(counts.count) / 2)
    return _within_a_secret(counts, observations, sample.origin) if alarm or seldom_repeats else ()


def _within_a_secret(counts: Counts, observations: Observations, origin: Origin) -> tuple[Contrast, ...]:
    """The first and the last distinct output of the secret that has most."""
    secret = int(np.bincount(counts.secret).argmax())
    outputs = counts.output[counts.secret == secret]
    pair = observations.values[outputs.min()], observations.values[outputs.max()]
    return _contrasts(observations.names, pair, (origin.labels[secret],) * 2, origin.redactor)


def _between_secrets(counts: Counts, observations: Observations, origin: Origin) -> tuple[Contrast, ...]:
    """The output that most favours one secret, and the one that most favours another over it, if they are long."""
    excess = counts.frequency - counts.by_output(counts.frequency)[counts.output] / counts.secrets
    first = int(excess.argmax())
    others = np.flatnonzero((counts.secret != counts.secret[first]) & (counts.output != counts.output[first]))
    if not len(others) or counts.count[first] == 1:
        return ()
    second = others[excess[others].argmax()]
    pair = observations.values[counts.output[first]], observations.values[counts.output[second]]
    if all(len(as_text(one)) <= SHORT_BYTES for one, other in zip(*pair, strict=True) if one != other):
        return ()
    labels = origin.labels[counts.secret[first]], origin.labels[counts.secret[second]]
    return _contrasts(observations.names, pair, labels, origin.redactor)


def _contrasts(
    names: Sequence[str], pair: tuple[Sequence[Frozen], Sequence[Frozen]], labels: tuple[str, str], redactor: Redactor
) -> tuple[Contrast, ...]:
    found = (
        Contrast(
            printable(redactor.hide_text(name + path), 80),
            (_excerpt(labels[0], *spans[0]), _excerpt(labels[1], *spans[1])),
        )
        for name, one, other in zip(names, *pair, strict=True)
        if one != other and name not in (PUBLIC, WINDOW)
        for path, *texts in _texts(one, other)
        for lines in _lines(*texts)
        for spans in _differences(*map(redactor.hide_output, lines))
    )
    return tuple(islice(found, LISTED))


def _texts(one: Frozen, other: Frozen) -> list[tuple[str, bytes, bytes]]:
    """The texts inside two values that differ, each with the way to it; or else both values as they print."""
    ours, theirs = dict(maskable_texts(one)), dict(maskable_texts(other))
    differing = [path for path in ours | theirs if ours.get(path) != theirs.get(path)]
    found = [("".join(f".{step}" for step in path), ours.get(path, b""), theirs.get(path, b"")) for path in differing]
    return found or [("", as_text(one), as_text(other))]


def _lines(one: bytes, other: bytes) -> Iterator[tuple[bytes, bytes]]:
    ours, theirs = one.splitlines(keepends=True), other.splitlines(keepends=True)
    same = _shared(ours, theirs)
    ours, theirs = ours[same : same + COMPARED_LINES], theirs[same : same + COMPARED_LINES]
    for kind, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        if kind != "equal":
            for a, b in zip_longest(ours[start:end], theirs[other_start:other_end], fillvalue=b""):
                first = max(_shared(a, b) - COMPARED_BYTES // 2, 0)
                ending = b"\n" if a.endswith(b"\n") and b.endswith(b"\n") else b""
                yield a.removesuffix(ending)[first:][:COMPARED_BYTES], b.removesuffix(ending)[first:][:COMPARED_BYTES]


def _shared(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items two sequences share at their start."""
    return next((at for at, (a, b) in enumerate(zip_longest(one, other)) if a != b), 0)


def _differences(one: bytes, other: bytes) -> Iterator[tuple[tuple[bytes, bytes, bytes], tuple[bytes, bytes, bytes]]]:
    """Each line in three parts, for each place at which they differ. Withheld words are taken to differ."""
    ours, theirs = TOKEN.findall(one), TOKEN.findall(other)
    matcher = SequenceMatcher(None, ours, [None if word == WITHHELD else word for word in theirs], autojunk=False)
    places: list[list[int]] = []
    for kind, start, end, other_start, other_end in matcher.get_opcodes():
        if kind != "equal" and places and len(b"".join(ours[places[-1][1] : start])) <= 1:
            places[-1][1::2] = end, other_end  # One token, with a separator inside.
        elif kind != "equal":
            places.append([start, end, other_start, other_end])
    for start, end, other_start, other_end in places or [[0, len(ours), 0, len(theirs)]]:
        if len(b"".join(ours[:start])) < COMPARED_BYTES - 4 * CONTEXT_BYTES:
            yield _in_three(ours, start, end), _in_three(theirs, other_start, other_end)


def _in_three(words: list[bytes], start: int, end: int) -> tuple[bytes, bytes, bytes]:
    return b"".join(words[:start]), b"".join(words[start:end]), b"".join(words[end:])


def _excerpt(label: str, before: bytes, differing: bytes, after: bytes) -> Excerpt:
    before = before.lstrip()
    shown = "…" * (len(before) > CONTEXT_BYTES) + printable(before[-CONTEXT_BYTES:])
    return Excerpt(printable(label, 24), shown, printable(differing, DIFFERING_BYTES), printable(after, CONTEXT_BYTES))
