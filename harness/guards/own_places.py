"""The guard on a file in which each secret has a place of its own, as in a table of counters or of last visits.

Such a file never repeats, and its contents say little of the latest run. Whoever sees it before and after that run
knows the secret. So each text that a run wrote is compared with the one before it, byte by byte. The alarm is raised if
some byte changes in at least half of one secret's runs, and in at most a twentieth of another's. A sign test, corrected
for the number of bytes and secrets, must also put that beyond chance.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from pytest_leakage.harness.stats.counts import Ints
from pytest_leakage.reports.results.leakage import Guard

OWN_PLACES = "own places"
OFTEN, SELDOM = 0.5, 0.05
LEAST_WRITES = 16
CHANCE = 1e-3
MOST_WRITES, MOST_BYTES = 4096, 1024
"""Of one file so many writes are compared, and of each so many changed bytes are kept."""
ALARM = (
    "the place at which a run changes {} depends on its secret: have all secrets make the same change or, if no "
    'observer can read the file, pass ignore="files"'
)


@dataclass
class _History:
    last: bytes = b""
    texts: set[int] = field(default_factory=set)
    writes: int = 0
    changed: defaultdict[int, list[Ints]] = field(default_factory=lambda: defaultdict(list))
    """For each secret, the bytes that each of its runs changed."""

    def has_own_places(self) -> bool:
        often = [runs for runs in self.changed.values() if len(runs) >= LEAST_WRITES]
        if len(often) < 2 or len(self.texts) < self.writes / 2:  # The watch itself measures texts that repeat.
            return False
        from scipy.special import bdtrc

        changed = list(map(np.concatenate, often))
        places = np.unique(np.concatenate(changed))
        counts = np.array([np.bincount(np.searchsorted(places, one), minlength=len(places)) for one in changed])
        runs = np.array(list(map(len, often)))
        shares, columns = counts / runs[:, None], np.arange(len(places))
        high, low = shares.argmax(axis=0), shares.argmin(axis=0)
        most, least = counts[high, columns], counts[low, columns]
        chance = bdtrc(most - 1, most + least, runs[high] / (runs[high] + runs[low])) * len(places) * len(often) ** 2
        return bool(((shares.max(axis=0) >= OFTEN) & (shares.min(axis=0) <= SELDOM) & (chance < CHANCE)).any())


class ChangedPlaces:
    """Where in each file the runs of each secret made their changes."""

    def __init__(self) -> None:
        self._files: defaultdict[str, _History] = defaultdict(_History)

    def add(self, name: str, written: bytes, secret: int) -> None:
        """A run of the secret with this number wrote this text: a file's new contents, or what it added to them."""
        history = self._files[name]
        if history.writes < MOST_WRITES and (size := min(len(written), len(history.last))):
            differ = np.frombuffer(written, np.uint8, size) != np.frombuffer(history.last, np.uint8, size)
            history.changed[secret].append(np.flatnonzero(differ)[:MOST_BYTES].copy())
            history.texts.add(hash(written))
            history.writes += 1
        history.last = written

    def guards(self) -> list[Guard]:
        """An alarm for the first file that shows the sign. To find none clears nothing."""
        telling = [name for name, history in self._files.items() if history.has_own_places()]
        return [Guard(OWN_PLACES, True, ALARM.format(name)) for name in telling[:1]]
