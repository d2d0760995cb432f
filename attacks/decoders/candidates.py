"""The readings worth trying as decoders. Each comes with symbols of runs that it was not fitted on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.decoders.adding import added_up
from pytest_leakage.attacks.decoders.constants import constants
from pytest_leakage.attacks.decoders.screen import Screen
from pytest_leakage.attacks.decoders.survey import Survey
from pytest_leakage.attacks.decoders.symbols import Ints, SymbolReading
from pytest_leakage.attacks.decoders.table import FeatureKind, OutputTable

MAX_TRAINING_RUNS = 8_000
MODEL_RUNS = 200
"""Below this a model learns less than single features do, and is not worth importing scikit-learn for."""
BLIND_MODEL_RUNS = 600
"""From here on, models look for an interplay of numbers even if none of them shows anything alone."""
MODEL_SECRETS = 500


class CandidateReading(NamedTuple):
    reading: SymbolReading
    secret: Ints
    symbols: Ints
    adds_up: bool = False


def candidates(table: OutputTable, secret: Ints, screen: Screen, *, with_models: bool) -> Iterator[CandidateReading]:
    """Cheapest first, from runs in random order. There is always at least one."""
    train, test = np.split(np.arange(len(secret)), [min(len(secret) // 2, MAX_TRAINING_RUNS)])
    training, testing = table.part(train), table.part(test)

    def judged(reading: SymbolReading) -> CandidateReading:
        return CandidateReading(reading, secret[test], reading.read(testing))

    survey = Survey(training, secret[train], screen)
    if strongest := survey.strongest(12):
        starts = [strongest[0], *survey.sets(list(survey.fields))[:1]]
        for finding in [*strongest[:3], *(survey.grow(start, strongest) for start in starts)]:
            yield judged(finding.reading)
    else:
        yield judged(SymbolReading((), 1, lambda runs: np.zeros(len(runs.rows), np.int64)))
    yield from map(judged, constants(training, secret[train]))
    for grain, tilt in screen.tilts.items():
        # A faint sign among very many columns is dear to fit, and would not yet be worth a bet.
        if tilt.evidence > math.log(screen.sheet.width):
            reading, symbols = added_up(table, screen, grain)
            yield CandidateReading(reading, secret, symbols, adds_up=True)
    if with_models and _models_may_help(survey, secret[train]):
        from pytest_leakage.attacks.decoders import models

        ranked = dict(sorted(survey.features.items(), key=lambda item: -item[1].evidence))
        for fit in (models.forest, models.logistic, models.linear):
            yield judged(fit(training, secret[train], ranked))


def _models_may_help(survey: Survey, secret: Ints) -> bool:
    """They sharpen and combine features, so one must tell something, or there must be numbers to act together."""
    if len(secret) < MODEL_RUNS or not 2 <= len(np.unique(secret)) <= MODEL_SECRETS:
        return False
    telling = any(finding.evidence > survey.threshold for finding in survey.features.values())
    numbers = sum(feature.kind is FeatureKind.NUMBER for feature in survey.features)
    return telling or (numbers > 1 and len(secret) >= BLIND_MODEL_RUNS)
