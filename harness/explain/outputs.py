"""Which outputs tell most, and about which secrets."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from pytest_leakage.harness.analysis.observations import PUBLIC, WINDOW, Numbering, Observations
from pytest_leakage.harness.analysis.redaction import WITHHELD, Redactor
from pytest_leakage.harness.stats.capacity import BIT, Floats
from pytest_leakage.harness.stats.counts import Counts, Ints
from pytest_leakage.harness.values import Frozen, as_text
from pytest_leakage.reports.results.leakage import ALL_OTHERS, ExposedSecret, HeatMap, TellingOutput
from pytest_leakage.reports.text.escaping import printable

LISTED = 5
MAP_SECRETS = 32
MAP_OUTPUTS = 31
SHOWN_CHARACTERS = 80
COMPARED_OUTPUTS = 2000
COMPARED_CELLS = 200_000
COMPARED_STARTS = 32
INSIDE_A_CHARACTER = bytes(range(0x80, 0xC0))
SHOWN_COLUMNS = 8
SEARCHED_BYTES = 4096
"""Far more than is shown, even once long secrets have become short labels."""


def without_windows(
    counts: Counts, observations: Observations, secret: Ints, output: Ints
) -> tuple[Counts, Observations]:
    """Time windows matter to the limits, but would only split what a reader wants to see together."""
    if observations.names[-1] != WINDOW:
        return counts, observations
    numbers = Numbering()
    merged = np.array([numbers[values[:-1]] for values in observations.values])
    return Counts.of(counts.secrets, secret, merged[output]), Observations(observations.names[:-1], numbers.listed)


def namer(counts: Counts, observations: Observations, redactor: Redactor) -> Callable[[int], str]:
    """Shows an observation by the parts of it that are not the same in all."""
    values = observations.values
    columns = range(len(observations.names))
    cells = slice(None, None, 1 + len(counts.keys) // min(COMPARED_OUTPUTS, 1 + COMPARED_CELLS // len(columns)))
    sample = [values[code] for code in counts.output[cells].tolist()]
    varying = [index for index in columns if len({row[index] for row in sample}) > 1] or columns[:1]
    if redactor.withholds:
        rows = zip(counts.secret[cells].tolist(), sample, strict=True)
        redactor.learn((secret, as_text(value)) for secret, row in rows for value in row)
    # A final line break is left out only if every output has it, as it may be the very leak.
    lines = {i for i in varying if all(isinstance(v := row[i], bytes) and v[-1:] == b"\n" for row in sample)}

    @cache
    def shared_start(index: int) -> bytes:
        some = sample[:: 1 + len(sample) // COMPARED_STARTS]
        texts = [redactor.hide_output(as_text(row[index])[:SEARCHED_BYTES]) for row in some]
        return os.path.commonprefix(texts) or b""  # noqa: RUF071

    def name(code: int) -> str:
        parts, row = [], values[code]
        for index in varying[:SHOWN_COLUMNS]:
            source = observations.names[index]
            shown = _shown(source, row[index], redactor, line=index in lines, shared=partial(shared_start, index))
            bare = len(varying) == 1 and (
                source == "stdout" or (len(columns) == 1 and not source.startswith("time in"))
            )
            parts.append(shown if bare else f"{redactor.hide_text(source)}: {shown}")
        return ", ".join(parts) + ", …" * (len(varying) > SHOWN_COLUMNS) or "(nothing)"

    return name


def _shown(
    source: str, value: Frozen, redactor: Redactor, *, line: bool = False, shared: Callable[[], bytes] = bytes
) -> str:
    """A long text is shown from just before the end of what `shared` gives, which is how all such texts start."""
    text = as_text(value).removesuffix(b"\n" * line)
    measured = isinstance(value, int) and (source.startswith("time in") or source.endswith(" length"))
    text = text if measured else redactor.hide_output(text[:SEARCHED_BYTES])
    if len(text) > SHOWN_CHARACTERS and text.startswith(start := shared()) and len(start) > SHOWN_CHARACTERS / 2:
        text = "…".encode() + text[len(start) - SHOWN_CHARACTERS // 4 :].lstrip(INSIDE_A_CHARACTER)
    shown = printable(text, SHOWN_CHARACTERS)
    return shown if shown and shown == shown.strip() else f'"{shown}"'


def is_withheld(shown: str) -> bool:
    """Whether a word was left out of an output as it is shown."""
    return WITHHELD.decode() in shown


def only_output(counts: Counts, observations: Observations, redactor: Redactor) -> str | None:
    """What every run gave, apart from time and the public input, if all gave the same."""
    kept = [at for at, name in enumerate(observations.names) if name != PUBLIC and not name.startswith("time in")]
    first = observations.values[int(counts.output[0])]
    rows = map(observations.values.__getitem__, counts.output.tolist())
    if not kept or any(row[at] != first[at] for row in rows for at in kept):
        return None
    # Of a program, what is empty goes without saying.
    named = [at for at in kept if first[at] or len(kept) == 1] or kept[:1]
    parts = [
        (redactor.hide_text(observations.names[at]), _shown(observations.names[at], first[at], redactor))
        for at in named
    ]
    return parts[0][1] if len(kept) == 1 else ", ".join(f"{name}: {shown}" for name, shown in parts[:SHOWN_COLUMNS])


def _divergence_terms(counts: Counts) -> tuple[Floats, Floats]:
    """Each cell's part of its secret's divergence from the average, and the average's share of its output."""
    average = counts.by_output(counts.frequency)[counts.output] / counts.secrets
    return counts.frequency * np.log(counts.frequency / average), average


def telling_outputs(counts: Counts, labels: Sequence[str], name: Callable[[int], str]) -> tuple[TellingOutput, ...]:
    terms, average = _divergence_terms(counts)
    frequency = counts.frequency
    # Half the G statistic of each cell against the rest. Among so many cells, a small one is chance.
    deviance = counts.per_secret[counts.secret] * (terms - frequency + average) / (1 - 1 / counts.secrets)
    terms[deviance < np.log(len(terms)) + 1] = 0
    return tuple(
        TellingOutput(
            output=name(int(counts.output[cell])),
            secret=labels[counts.secret[cell]],
            share=float(frequency[cell]),
            share_otherwise=max(0.0, float(average[cell] * counts.secrets - frequency[cell]) / (counts.secrets - 1)),
        )
        for cell in _largest(terms, LISTED)
        if terms[cell] > 1e-12
    )


def exposed_secrets(counts: Counts, labels: Sequence[str]) -> tuple[ExposedSecret, ...]:
    """Each divergence less Miller and Madow's bias. On few runs none can be estimated."""
    if counts.sparse:
        return ()
    terms, average = _divergence_terms(counts)
    bias = counts.by_secret((1 - counts.frequency) * (1 - counts.frequency / (counts.secrets * average)))
    bits = (counts.by_secret(terms) - bias / (2 * counts.per_secret)) / BIT
    return tuple(ExposedSecret(labels[s], float(bits[s])) for s in _largest(bits, LISTED) if bits[s] > 1e-12)


def heat_map(counts: Counts, labels: Sequence[str], name: Callable[[int], str]) -> HeatMap:
    terms = _divergence_terms(counts)[0]
    secrets = np.sort(_largest(counts.by_secret(terms), MAP_SECRETS))
    shown = np.isin(counts.secret, secrets)
    weight = counts.by_output(counts.frequency * shown)
    named = sorted((name(code), code) for code in _largest(weight, MAP_OUTPUTS) if weight[code])
    named.sort(key=lambda both: len(both[0]))  # So that 2 comes before 10.
    column = np.full(len(weight), len(named))
    column[[code for _, code in named]] = np.arange(len(named))
    shares = np.zeros((len(secrets), len(named) + 1))
    cells = np.searchsorted(secrets, counts.secret[shown]), column[counts.output[shown]]
    np.add.at(shares, cells, counts.frequency[shown])
    outputs = [text for text, _ in named] + ([ALL_OTHERS] if shares[:, -1].any() else [])
    rows = "all" if len(secrets) == len(labels) else f"the {len(secrets)} most exposed of"
    columns = "all" if len(named) == len(weight) else f"the {len(named)} most frequent of"
    caption = f"The table shows {rows} {len(labels):,} secrets, and {columns} {len(weight):,} distinct outputs."
    return HeatMap([labels[s] for s in secrets], outputs, shares[:, : len(outputs)].round(4).tolist(), caption)


def _largest(values: Floats, count: int) -> list[int]:
    top = np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
    return sorted(top.tolist(), key=lambda index: (-values[index], index))
