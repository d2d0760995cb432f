"""Readings that are a scikit-learn model's guess, for leaks that are spread over several features."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from pytest_leakage.attacks.decoders.survey import Finding
from pytest_leakage.attacks.decoders.symbols import Ints, SymbolReading
from pytest_leakage.attacks.decoders.table import Feature, FeatureKind, Floats, OutputTable

PREDICTED_CELLS = 2**21
MAX_WEIGHTS = 200_000
FOREST_FEATURES = 64


def forest(table: OutputTable, secret: Ints, features: Mapping[Feature, Finding]) -> SymbolReading:
    """Finds thresholds and interactions."""
    chosen = list(features)[:FOREST_FEATURES]
    model = RandomForestClassifier(
        24, min_samples_leaf=8, max_leaf_nodes=128, max_samples=min(len(secret), 4000), random_state=0
    )
    return _guess(model, lambda runs: np.column_stack([runs.values(feature) for feature in chosen]), table, secret)


def logistic(table: OutputTable, secret: Ints, features: Mapping[Feature, Finding]) -> SymbolReading:
    """Adds up many weak hints, such as a slight bias in every byte."""
    parts = [finding.reading for finding in features.values()]
    offsets = np.cumsum([0] + [part.size for part in parts])
    used = max(1, int(np.searchsorted(offsets * (int(secret.max()) + 1), MAX_WEIGHTS)) - 1)

    def one_hot(runs: OutputTable) -> Any:
        columns = np.column_stack([part.read(runs) for part in parts[:used]]) + offsets[:used]
        starts = np.arange(0, columns.size + 1, used)
        return csr_matrix((np.ones(columns.size), columns.ravel(), starts), (len(columns), offsets[used]))

    return _guess(LogisticRegression(C=0.05, max_iter=30), one_hot, table, secret)


def linear(table: OutputTable, secret: Ints, features: Mapping[Feature, Finding]) -> SymbolReading:
    """The same for numbers, which need one weight each and so far fewer runs."""
    numbers = [feature for feature in features if feature.kind is FeatureKind.NUMBER] or list(features)
    chosen = numbers[: MAX_WEIGHTS // (int(secret.max()) + 1)]
    ordered = [np.sort(table.values(feature)) for feature in chosen]

    def ranks(runs: OutputTable) -> Floats:
        columns = [seen.searchsorted(runs.values(feature)) for feature, seen in zip(chosen, ordered, strict=True)]
        return np.column_stack(columns) / len(secret) - 0.5

    return _guess(LogisticRegression(C=0.3, max_iter=30), ranks, table, secret)


def _guess(model: Any, inputs: Callable[[OutputTable], Any], table: OutputTable, secret: Ints) -> SymbolReading:
    """The symbol is the likeliest secret, and how sure the model is of it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A model that has not converged is a weaker decoder, and still a valid one.
        model.fit(
            inputs(table),
            secret,
            sample_weight=len(secret) / (secret.max() + 1) / np.bincount(secret)[secret],
        )
    classes = len(model.classes_)

    def predict(runs: OutputTable) -> tuple[Ints, Floats]:
        rows, step = inputs(runs), max(1, PREDICTED_CELLS // classes)
        chances = (model.predict_proba(rows[start : start + step]) for start in range(0, rows.shape[0], step))
        best, sure = zip(*((part.argmax(axis=1), part.max(axis=1)) for part in chances), strict=True)
        return np.concatenate(best), np.concatenate(sure)

    levels = 8 if classes <= 4 else 3
    edges = np.quantile(predict(table)[1], np.arange(1, levels) / levels)

    def read(runs: OutputTable) -> Ints:
        best, sure = predict(runs)
        return best * levels + np.searchsorted(edges, sure)

    return SymbolReading((), classes * levels, read)
