"""From an attack's answer to each node's chance of being named."""

import numpy as np
import scipy.sparse as sp

from pytest_leakage.attacks.hashing import Hashes
from pytest_leakage.attacks.inputs import Positions
from pytest_leakage.attacks.risk.groups import Risks


def score(left: Positions, right: Positions, truth: Positions, partner: Positions) -> Risks:
    """Each node's chance of being matched rightly, over all the ways to order the twins of both graphs.

    `left` and `right` number the classes of twins. After a shuffle every such order is as likely, so this has
    the mean of a plain count without its luck.
    """
    matched, common = np.flatnonzero(partner >= 0), np.flatnonzero(truth >= 0)
    made = np.sort(left[matched] * len(right) + right[partner[matched]])
    own, true = left[common], right[truth[common]]
    wanted = own * len(right) + true
    hits = np.searchsorted(made, wanted, side="right") - np.searchsorted(made, wanted)
    risks = np.full(len(left), np.nan)
    risks[common] = hits / (np.bincount(left)[own] * np.bincount(right)[true])
    return risks


def classes_of(fingerprints: Hashes, apart: Positions) -> Positions:
    """A number from 0 for each node, shared by those with the same fingerprint. The nodes in `apart` are alone."""
    keys = fingerprints.copy()
    keys[apart] = apart
    return np.unique(keys, return_inverse=True)[1]


def is_copy(published: sp.csr_array, held: sp.csr_array, partner: Positions) -> bool:
    if published.shape != held.shape or published.nnz != held.nnz or partner.min() < 0:
        return False
    return bool((held[partner][:, partner] != published).nnz == 0)
