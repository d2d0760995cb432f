"""Names from the original in what a release says about itself, such as a key that was left in its metadata."""

import re
from collections.abc import Iterator, Mapping

from pytest_leakage.attacks.graph import Graph

FEWEST_NAMES, FEWEST_NUMBERS = 5, 20
"""Prose can hold a few of the original's ids by accident, and more if they are numbers or single letters."""
MOST_WORDS = 12
"""A longer value is known by its first words. A UUID has five, and an email address can have more."""

_WORD = re.compile(r"[^\W_]+")


def lists_people(release: Graph, original: Graph) -> bool:
    """Whether the comments and graph attributes hold many ids or unique values of the original's nodes."""
    words = [word for text in _texts(release.graph_attributes) for word in _WORD.findall(text.casefold())]
    if len(words) < FEWEST_NAMES:
        return False
    for values in (original.plain_ids, *original.node_attributes.values()):
        spelt = {tuple(_WORD.findall(str(value).casefold())[:MOST_WORDS]) for value in values}
        # Values that many share are categories, which a legend may list.
        if 2 * len(spelt) > len(values):
            said = (tuple(words[at : at + length]) for length in set(map(len, spelt)) - {0} for at in range(len(words)))
            found = list(map(" ".join, spelt.intersection(said)))
            if (
                len(found) >= FEWEST_NUMBERS
                or sum(len(name) > 2 and not name.isdecimal() for name in found) >= FEWEST_NAMES
            ):
                return True
    return False


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _texts(item)
    # As text, numpy and pandas shorten a long list.
    elif hasattr(value, "to_dict"):
        yield from _texts(value.to_dict())
    elif hasattr(value, "tolist"):
        yield from _texts(value.tolist())
    else:
        yield value.decode(errors="replace") if isinstance(value, bytes) else str(value)
