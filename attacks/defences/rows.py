"""Carrying the original's rows, and so its edge columns, over to the edges of a release."""

import numpy as np
from numpy.typing import NDArray

from pytest_leakage.attacks.defences.pairs import Edges, encode
from pytest_leakage.attacks.picking import unfold


def carry_rows(original: Edges, edges: Edges, rng: np.random.Generator) -> tuple[Edges, NDArray[np.int64]]:
    """The rows to publish for the simple graph `edges`, and for each the original row whose values it shows.

    A pair that was kept has its own rows. A new pair takes over all the rows of one that was removed, so that
    its values do not mark it as false. Loops are left out.
    """
    proper = np.flatnonzero(original[:, 0] != original[:, 1])
    by_pair = proper[np.argsort(encode(original[proper]), kind="stable")]
    pairs, starts, sizes = np.unique(encode(original[by_pair]), return_index=True, return_counts=True)
    wanted = encode(edges)
    donor = np.searchsorted(pairs, wanted).clip(max=len(pairs) - 1)
    new = pairs[donor] != wanted
    removed = rng.permutation(np.setdiff1d(np.arange(len(pairs)), donor[~new]))
    donor[new] = np.append(removed, rng.integers(len(pairs), size=int(new.sum())))[: int(new.sum())]
    rows = by_pair[unfold(starts[donor], sizes[donor])]
    moved = np.repeat(rng.permuted(edges, axis=1), sizes[donor], axis=0)
    # The rows of a new pair run with or against each other as those of its donor did.
    moved = np.where((original[rows, 0] < original[rows, 1])[:, None], moved, moved[:, ::-1])
    return np.where(np.repeat(new, sizes[donor])[:, None], moved, original[rows]), rows
