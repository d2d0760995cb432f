"""Which original column a published one was made from, and how much noise lies between them.

On a common scale, noise of any bell shape is a mixture of boxes: with chance w, the source of a value x is one
of the original values within a radius r of it. Equal categories are the box of radius 0. The likelihood ratio of a
source in the box is w over the share of all original values that are in it, so rare values count for more.

Every published column is tried against every column of the original, whatever their names, and against what `tables`
works out from it. Besides the `scales`, a link may be by equal values, the interval since a person's first or previous
row, the gap between two columns that kept their names, shared runs of letters, or which values are missing. Cells that
are built alike from several numbers or words are also taken apart.

A link must gain 12 nats over up to 2,000 examples, and twice what it gains on mismatched ones. A scale that could learn
its examples by heart is judged on others. Node columns that each gain less are used if together they gain clearly more
than on mismatched examples.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.columns import FEWEST_TEXTS, ColumnReadings, Keys
from pytest_leakage.attacks.matching.learning import scales
from pytest_leakage.attacks.matching.learning.examples import Examples
from pytest_leakage.attacks.matching.learning.mixture import fit_mixture

RADIUS_QUANTILES = (0.02, 0.1, 0.25, 0.45, 0.65, 0.8, 0.9, 0.97, 1.0)
LEAST_WEIGHT, LEAST_STRAY = 0.005, 0.005
SIGNIFICANT = 12.0
"""The log-likelihood, in nats over all examples, that a link must gain. Chance gains a few."""
WORTH_A_FIT = 4.0
"""What a more elaborate scale must gain beyond a simpler one."""
CLEARLY_BETTER = 1.2
"""The factor by which a less likely source must beat a plain one."""
CHANCE_SPREAD = 4.0
"""About four standard deviations of the difference between two gains that chance gives one column."""
SEVERAL = "several columns together"
ROUNDING = 1e-13
FEWEST_EXAMPLES = 4
NEARBY_COLUMNS = 8
BUSY_NATS = 0.5
"""A node with many rows has small steps between any values, so a weak link of steps shows only its degree."""


@dataclass(frozen=True, eq=False)
class Link:
    published: Keys
    original: Keys
    radii: NDArray[np.float64]
    """Rising."""
    weights: NDArray[np.float64]
    """The chance of each box. What is left of 1 is the chance that the source is anywhere."""
    gain: float
    """The log-likelihood gained over all examples, in nats."""
    examples: int
    column: str = ""
    source: str = ""

    @property
    def stray(self) -> float:
        return float(1 - self.weights.sum())

    @property
    def nats(self) -> float:
        """What one value says about its source, on average."""
        return self.gain / self.examples

    def among(self, items: NDArray[np.integer]) -> "Link":
        """The same link, for these published items only."""
        return replace(self, published=self.published[items])

    def ratios(self) -> NDArray[np.float32]:
        """For each published item and box, the likelihood ratio of a source that is in no smaller box."""
        order = np.argsort(self.published)
        ratios = np.empty((len(order), len(self.radii)), np.float32)
        parts = self.weights / _shares(self.published[order], self.original, self.radii)
        ratios[order] = self.stray + np.cumsum(parts[:, ::-1], axis=1)[:, ::-1]
        return ratios


def find_links(
    name: str, column: ColumnReadings, sources: Mapping[str, ColumnReadings], examples: Examples
) -> list[Link]:
    """The links from the source that best predicts this column, or from those that best predict each part of it."""
    sources = {**sources} | {
        f"part {at} of {source}": part for source, whole in sources.items() for at, part in enumerate(whole.parts, 1)
    }
    whole = _best_links(name, column, sources, examples)
    parts = [_best_links(name, part, sources, examples) for part in column.parts]
    if sum(map(joint_gain, parts)) > joint_gain(whole) + WORTH_A_FIT:
        return sorted((link for links in parts for link in links), key=lambda link: -link.gain)
    return whole


def faint_links(
    columns: Mapping[str, ColumnReadings], sources: Mapping[str, ColumnReadings], examples: Examples
) -> list[Link]:
    """Links that are each too weak to be told from chance, if together they are not."""
    if len(examples) < FEWEST_EXAMPLES or len(columns) < 2 or not sources:
        return []

    def strongest(name: str, examples: Examples) -> Link:
        ours, fits = columns[name], []
        for source in [source for source in sources if same_names(source, name)] or sources:
            theirs = sources[source]
            exact = not (ours.numbers and theirs.numbers)
            keys = (ours.codes, theirs.codes) if exact else (ours.numbers[0], theirs.numbers[0])
            fits.append(replace(_fit(*keys, examples, exact), column=name, source=source))
        return max(fits, key=lambda link: link.gain)

    links = [link for name in columns if (link := strongest(name, examples)).gain > 0]
    margin = SIGNIFICANT + CHANCE_SPREAD * len(columns) ** 0.5
    if (gain := sum(link.gain for link in links)) <= margin:
        return []
    by_chance = sum(max(strongest(name, _mismatched(examples)).gain, 0) for name in columns)
    return links if gain > by_chance + margin else []


def difference_links(
    columns: Mapping[str, ColumnReadings], sources: Mapping[str, ColumnReadings], examples: Examples, found: list[Link]
) -> list[Link]:
    """For columns that were moved together, as a start and an end often are, so that the gap between them survives."""
    if len(examples) < FEWEST_EXAMPLES:
        return []
    pairs = [
        (name, source)
        for name, source in product(columns, sources)
        if same_names(name, source) and _have_many_values(columns[name], sources[source], examples)
    ]
    nats = {name: joint_gain([link for link in found if link.column == name]) for name, _ in pairs}
    links = []
    for at, (name, source) in enumerate(pairs):
        fits = []
        for other, other_source in pairs[max(at - NEARBY_COLUMNS, 0) : at]:
            ours = columns[name].numbers[-1] - columns[other].numbers[-1]
            link = _fit(ours, sources[source].numbers[-1] - sources[other_source].numbers[-1], examples)
            if link.gain > nats[name] + nats[other] + SIGNIFICANT and _beats_a_shuffle(link, examples):
                fits.append(replace(link, column=name, source=f"{source} less {other_source}"))
        links += sorted(fits, key=lambda link: link.gain)[-1:]
    return links


def _best_links(
    name: str, column: ColumnReadings, sources: Mapping[str, ColumnReadings], examples: Examples
) -> list[Link]:
    """One link, several for text, or none."""
    best: list[Link] = []
    if len(examples) < FEWEST_EXAMPLES or not column.varies:
        return best
    for source, links in _from_all(column, sources, examples):
        to_beat = (CLEARLY_BETTER if source == SEVERAL else 1) * joint_gain(best) + WORTH_A_FIT
        if joint_gain(links) > max(SIGNIFICANT, to_beat) and _beats_a_shuffle(links[0], examples):
            best = [replace(link, column=name, source=source) for link in links]
    return best


def _from_all(
    column: ColumnReadings, sources: Mapping[str, ColumnReadings], examples: Examples
) -> Iterator[tuple[str, list[Link]]]:
    for source, readings in sources.items():
        yield from ((source, links) for links in _candidates(column, readings, examples))
    amounts = [readings.numbers[0] for readings in sources.values() if readings.numbers]
    if column.numbers and len(amounts) > 1:
        blend = scales.blended(np.column_stack(amounts))
        yield SEVERAL, [_fit_held_out(blend, column.numbers[0], amounts[0], examples, exact=False)]


def joint_gain(links: list[Link]) -> float:
    """The gain of one column's links together. The fragments of one text, which share a source, say much the same."""
    repeats = Counter(link.source for link in links)
    return float(sum(link.gain / repeats[link.source] ** 0.75 for link in links))


def _candidates(ours: ColumnReadings, theirs: ColumnReadings, examples: Examples) -> Iterator[list[Link]]:
    """From the simplest explanation to the most elaborate."""
    yield [equal := _fit(ours.codes, theirs.codes, examples, exact=True)]
    if equal.stray < 2 * LEAST_STRAY and equal.gain > SIGNIFICANT and np.isnan(ours.codes).mean() < 0.05:
        return
    for published in ours.numbers:
        for original in theirs.numbers:
            yield [_fit(published, original, examples)]
            by_rank = _fit(*scales.ranked(published, original, examples), examples)
            # Whatever the other scales could find shows in the ranks, or in the shifted values.
            if (
                by_shift := _fit(*scales.shifted(published, original, examples), examples)
            ).gain + by_rank.gain < WORTH_A_FIT:
                continue
            yield [by_shift]
            for scale in (scales.logarithmic(scales.unchanged), scales.linear, scales.logarithmic(scales.linear)):
                yield [_fit(*scale(published, original, examples), examples)]
            yield [by_rank]
            yield [_fit_held_out(scales.monotone, published, original, examples, exact=False)]
    if _have_many_values(ours, theirs, examples):
        for published, original in product(ours.numbers, theirs.numbers):
            yield from ([_fit(*pair, examples)] for pair in scales.remainders(published, original))
    yield from ([link] for link in _between_rows(ours, ours.intervals, theirs.intervals, examples))
    yield from ([link] for link in _between_rows(ours, ours.steps, theirs.steps, examples) if link.nats > BUSY_NATS)
    if len(np.unique(ours.codes[examples.items])) < 0.8 * len(examples):
        for scale in (scales.recoded, scales.split):
            yield [_fit_held_out(scale, ours.codes, theirs.codes, examples, exact=True)]
    if ours.fragments and theirs.fragments:
        fits = (_fit(*pair, examples, exact=True) for pair in zip(ours.fragments, theirs.fragments, strict=True))
        yield sorted((link for link in fits if link.gain > WORTH_A_FIT), key=lambda link: -link.gain)
    if np.isnan(ours.codes).any() and np.isnan(theirs.codes).any():
        yield [_fit(np.isnan(ours.codes) * 1.0, np.isnan(theirs.codes) * 1.0, examples, exact=True)]


def _between_rows(
    column: ColumnReadings, ours: Sequence[Keys], theirs: Sequence[Keys], examples: Examples
) -> Iterator[Link]:
    for own, original in zip(ours, theirs, strict=False):
        # The column may hold the intervals themselves, such as the days since the first visit.
        for published in (own, column.numbers[0]):
            yield _fit(published, original, examples)
            if _fit(*scales.ranked(published, original, examples), examples).gain > SIGNIFICANT:
                yield from (_fit(published * unit, original, examples) for unit in scales.TIME_UNITS)
                yield _fit(*scales.linear(published, original, examples), examples)


def _have_many_values(ours: ColumnReadings, theirs: ColumnReadings, examples: Examples) -> bool:
    """Whether both have so many values that a part of each could still tell items apart."""
    shown, held = ours.codes[examples.items], theirs.codes[examples.sources]
    return bool(ours.numbers and theirs.numbers) and min(len(np.unique(shown)), len(np.unique(held))) >= FEWEST_TEXTS


def _fit_held_out(scale: scales.Scale, published: Keys, original: Keys, examples: Examples, exact: bool) -> Link:
    """A scale that could learn its examples by heart is judged on others."""
    # Examples with the same sources, as the rows of one pair are, stay on one side.
    taught = np.unique(np.minimum.reduceat(examples.sources, examples.starts), return_inverse=True)[1] % 2 == 0
    if taught.all():
        taught = np.arange(len(examples)) % 2 == 0
    link = _fit(*scale(published, original, examples.where(taught)), examples.where(~taught), exact)
    if link.gain < SIGNIFICANT:
        return link
    published, original = scale(published, original, examples)
    return replace(link, published=published, original=original, gain=2 * link.gain, examples=len(examples))


def _beats_a_shuffle(link: Link, examples: Examples) -> bool:
    """The examples are no fair sample of the rows, and that alone must not pass for a link."""
    return _fit(link.published, link.original, _mismatched(examples), not link.radii.any()).gain < link.gain / 2


def _mismatched(examples: Examples) -> Examples:
    return replace(examples, items=np.roll(examples.items, len(examples) // 2))


def _fit(published: Keys, original: Keys, examples: Examples, exact: bool = False) -> Link:
    values = published[examples.items]
    gaps = abs(values[examples.owners] - original[examples.sources])
    nearest = np.fmin.reduceat(gaps, examples.starts)
    known, radii = ~np.isnan(nearest), np.zeros(1)
    if not exact and known.any():
        radii = np.quantile(nearest[known], RADIUS_QUANTILES, method="higher")
        radii = np.unique(np.append(radii, 2 * radii[-2])) + ROUNDING * np.nanmax(abs(values))
    inside = np.add.reduceat(gaps[:, None] <= radii, examples.starts, dtype=np.int64)[known]
    if not inside.any():
        return Link(published, original, radii, np.zeros(len(radii)), 0.0, len(examples))
    ratios = inside / examples.sizes[known, None] / _shares(values[known], original, radii)
    weights, gain = fit_mixture(np.column_stack([ratios, np.ones(len(ratios))]))
    used = weights[:-1] >= min(LEAST_WEIGHT, weights[:-1].max())
    return Link(published, original, radii[used], (1 - LEAST_STRAY) * weights[:-1][used], gain, len(examples))


def _shares(values: Keys, original: Keys, radii: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each value and radius, the share of the original's values that are so near; at least one of them."""
    ordered = np.sort(original[~np.isnan(original)])
    counts = [np.searchsorted(ordered, values + r, "right") - np.searchsorted(ordered, values - r) for r in radii]
    return np.asarray(np.maximum(np.column_stack(counts), 1) / max(len(ordered), 1))


def same_names(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()


def comparable(name: str, ours: ColumnReadings, sources: Mapping[str, ColumnReadings]) -> bool:
    """Whether the original has values like these, so that finding no link shows that there is none."""
    shown = ours.codes[~np.isnan(ours.codes)]
    for source, theirs in sources.items():
        same_name = same_names(source, name)
        distinct = len(np.unique(shown)), len(np.unique(theirs.codes))
        # Under another name, a few small numbers are among those of nearly any column by accident.
        telling = 2 * distinct[0] >= distinct[1] and (distinct[0] >= FEWEST_TEXTS or not ours.numbers)
        if np.isin(shown, theirs.codes).mean() >= 0.9 and (same_name or telling):
            return True
        if same_name and ours.numbers and theirs.numbers and not ours.fragments:
            return True
        if same_name and max(distinct) ** 2 <= len(shown):
            return True
    return False
