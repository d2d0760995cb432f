"""Names from the original in what a release says about itself, such as a key that was left in its metadata."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from pytest_leakage.attacks.graph import Graph

FEWEST_NAMES, FEWEST_NUMBERS = 5, 20
"""Prose can hold a few of the original's ids by accident, and more if they are numbers or single letters."""
MOST_WORDS = 4

_WORD = re.compile(r"[^\W_]+")


def lists_people(release: Graph, original: Graph) -> bool:
    """Whether the comments and graph attributes hold many ids or unique values of the original's nodes."""
    words = [word for text in _texts(release.graph_attributes) for word in _WORD.findall(text.casefold())]
    if len(words) < FEWEST_NAMES:
        return False
    said = {" ".join(words[at : at + length]) for at in range(len(words)) for length in range(1, MOST_WORDS + 1)}
    for values in (original.plain_ids, *original.node_attributes.values()):
        spelt = [" ".join(_WORD.findall(str(value).casefold())) for value in values]
        # Values that many share are categories, which a legend may list.
        if 2 * len(set(spelt)) > len(spelt):
            found = said.intersection(spelt)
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
    elif hasattr(value, "to_dict"):
        yield from _texts(value.to_dict())
    else:
        # As text, numpy and pandas shorten a long list.
        yield from _texts(value.tolist()) if isinstance(value, np.ndarray) else [str(value)]
