"""The readings worth trying as decoders, learned from one set of runs."""

import numpy as np

from pytest_leakage.attacks.decoders.survey import Survey
from pytest_leakage.attacks.decoders.symbols import Ints, Reading
from pytest_leakage.attacks.decoders.table import Table

MODEL_RUNS = 200
"""Below this a model learns less than single features do, and is not worth importing scikit-learn for."""
MODEL_SECRETS = 500


def candidates(table: Table, secret: Ints, *, with_models: bool) -> list[Reading]:
    survey = Survey(table, secret)
    strongest = survey.strongest(12)
    if not strongest:
        return [Reading((), 1, lambda runs: np.zeros(len(runs.rows), np.int64))]
    starts = [strongest[0], *survey.sets(list(survey.fields))[:1]]
    found = [finding.reading for finding in [*strongest[:3], *(survey.grow(start, strongest) for start in starts)]]
    if with_models and len(secret) >= MODEL_RUNS and 2 <= len(np.unique(secret)) <= MODEL_SECRETS:
        from pytest_leakage.attacks.decoders import models

        ranked = dict(sorted(survey.features.items(), key=lambda item: -item[1].evidence))
        found += [fit(table, secret, ranked) for fit in (models.forest, models.logistic, models.linear)]
    return found
