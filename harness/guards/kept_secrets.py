"""The guard on secrets that a target keeps from run to run, and that show in what is watched.

A watch asks what one run's logs or files tell of that run's secret. It reads next to nothing in a text that holds the
secrets of a hundred earlier runs, or in one that comes only once. So the alarm is raised on any of these signs:

- Secrets pile up, as in a database or a buffer that is flushed now and then. Several texts each hold many secrets, in
  an order or a number that no other run gave.
- The first run of a secret printed or logged one, and no later run did so again.
- The first run of a secret gave a text that never came again, as a warning does that is given once, while those of all
  later rounds did. The very first run is excused, as any library may speak up when it is first used, and so are the
  first runs of the public inputs if each gave such a text.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from pytest_leakage.harness.analysis.observations import PUBLIC
from pytest_leakage.harness.analysis.sample import Series
from pytest_leakage.harness.guards.secret_texts import SecretTexts
from pytest_leakage.harness.values.form import texts_in
from pytest_leakage.reports.results.leakage import Guard

KEPT_SECRETS = "kept secrets"
MANY_SECRETS = 8
SEVERAL_TEXTS = 3
LEAST_ROUNDS = 32
WATCHED_TEXTS = {"printed": "what it prints", "logs": "its logs"}
PILED_UP = "the secrets of many runs pile up in {}"
SAID_ONCE = "a secret shows in {} in its first run, and never again"
ODD_ONCE = "the first run of one secret put something in {} that never came again"
WAY_OUT = ': leave that out or, if no observer can read it, pass ignore="{}"'


class Piles:
    """Counts the texts that hold many secrets, by where they were written and by the secrets' order."""

    def __init__(self, secrets: SecretTexts) -> None:
        self._secrets = secrets
        self._counts: Counter[tuple[str, int]] = Counter()

    def add(self, place: str, written: bytes, runs: int = 1, *, only_mixed: bool = False) -> None:
        """So many runs wrote this text there. With `only_mixed`, many copies of one secret make no pile."""
        found = self._secrets.found_in(written)
        if len(found) >= MANY_SECRETS and not (only_mixed and len(set(found)) == 1):
            self._counts[place, hash(found)] += runs

    def guards(self, watched: str) -> list[Guard]:
        """An alarm if secrets pile up in one of the places, which belong to the watched thing of this name."""
        unique = Counter(place for (place, _), runs in self._counts.items() if runs == 1)
        return [_alarm(PILED_UP, place, watched) for place, texts in unique.most_common(1) if texts >= SEVERAL_TEXTS]


def kept_secrets_guards(watched: Mapping[str, Series], secrets: SecretTexts) -> list[Guard]:
    """The alarms on what was printed and logged. To find none clears nothing."""
    return [alarm for name in WATCHED_TEXTS if name in watched for alarm in _alarms(name, watched[name], secrets)]


def _alarms(name: str, series: Series, secrets: SecretTexts) -> list[Guard]:
    place, texts = WATCHED_TEXTS[name], [b" ".join(texts_in(values[0])) for values in series.observations.values]
    runs_of: Counter[bytes] = Counter()
    for text, runs in zip(texts, np.bincount(series.output, minlength=len(texts)).tolist(), strict=True):
        runs_of[text] += runs
    first_runs = np.sort(np.unique(series.secret, return_index=True)[1])
    first_texts = [texts[number] for number in series.output[first_runs].tolist()]
    lone = {text for text, runs in runs_of.items() if runs == 1}
    excused = on_first_use if (on_first_use := _first_of_each_public(series, texts)) <= lone else set()
    odd = lone - excused - {first_texts[0]}
    if odd and odd <= set(first_texts) and len(series.secret) >= LEAST_ROUNDS * len(first_runs):
        return [_alarm(ODD_ONCE, place, name)]
    if not secrets.are_in(b" ".join(runs_of)):
        return []
    piles, runs_holding = Piles(secrets), Counter[frozenset[bytes]]()
    for text, runs in runs_of.items():
        piles.add(place, text, runs)
        runs_holding[frozenset(secrets.found_in(text))] += runs
    if any(held and runs_holding[frozenset(held)] == 1 for held in map(secrets.found_in, first_texts)):
        return [_alarm(SAID_ONCE, place, name)]
    return piles.guards(name)


def _first_of_each_public(series: Series, texts: list[bytes]) -> set[bytes]:
    if series.observations.names[-1] != PUBLIC:
        return set()
    values, outputs = series.observations.values, dict.fromkeys(series.output.tolist())
    return set({values[output][-1]: texts[output] for output in reversed(outputs)}.values())


def _alarm(sign: str, place: str, watched: str) -> Guard:
    return Guard(KEPT_SECRETS, True, sign.format(place) + WAY_OUT.format(watched))
