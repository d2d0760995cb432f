"""The secrets of a check, with the labels by which they appear."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import Any

import numpy as np

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness import scope
from pytest_leakage.harness.analysis.criteria import MAX_SECRETS, check_secret_count
from pytest_leakage.harness.analysis.redaction import Redactor
from pytest_leakage.harness.values import freeze
from pytest_leakage.reports.text.escaping import printable

LABEL_CHARACTERS = 60
MOST_EXAMPLES = 256
MAX_LISTED = 10_000_000


class AnyOf:
    """A class of values, from which each run draws one afresh.

    As a secret it needs a label, and the check measures what a run tells about the class, not about the value within
    it. It can also be the public input.

    Args:
        values: A list or a range, from which each value is drawn with equal odds; or a function that takes a numpy
            `Generator` and returns one value.

    Examples:
        >>> ages = {"child": AnyOf(range(18)), "adult": AnyOf(lambda rng: int(rng.integers(18, 90)))}
        >>> measure_leakage(lambda age: age > 12, ages, bound=0.1).verdict.value
        'fail'
    """

    def __init__(self, values: Iterable[Any] | Callable[[np.random.Generator], Any]) -> None:
        self._generate = values if callable(values) else None
        self._values = values if isinstance(values, Sequence) and not isinstance(values, str | bytes) else []
        if not callable(values) and not self._values:
            self._values = listed(values, "what is drawn from", MAX_LISTED)
            if not 0 < len(self._values) <= MAX_LISTED:
                raise LeakageError(f"give 1 to {MAX_LISTED:,} values to draw from, or a range, or a function.")

    def draw(self, rng: np.random.Generator) -> Any:
        """One value of the class."""
        try:
            return self._generate(rng) if self._generate else self._values[int(rng.integers(len(self._values)))]
        except Exception as error:
            raise LeakageError(
                f"drawing a value raised {type(error).__name__}: {error}. AnyOf takes a list of up to 2**63 values, "
                "or a function of one argument, a numpy Generator."
            ) from None


class RandomBytes(AnyOf):
    """All strings of so many bytes. What is drawn is nobody's secret, so it need not be hidden in reports."""

    def __init__(self, size: int) -> None:
        super().__init__(lambda rng: rng.bytes(size))


class Secrets:
    """The secrets as given, checked and labelled."""

    def __init__(self, secrets: Any) -> None:
        self.labelled = isinstance(secrets, Mapping)
        self.values = list(secrets.values()) if self.labelled else listed(secrets, "secrets", MAX_SECRETS)
        check_secret_count(len(self.values))
        self.drawn = any(isinstance(value, AnyOf) for value in self.values)
        if self.drawn and not self.labelled:
            raise LeakageError('a class of secrets needs a label: secrets={"known": AnyOf(...), "unknown": ...}.')
        self.labels = labels_for(list(secrets) if self.labelled else self.values)
        self.given = dict(secrets) if self.labelled else self.values
        self.redactor = Redactor()
        self._first_drawn: list[Any] = []
        scope.current().redact_with(self.redactor.hide_text)
        if self.labelled:
            for label, value in zip(self.labels, self.values, strict=True):
                self.redactor.add(value, label)
        self.require_distinct(list(map(identity, self.values)), "are the same")

    def note_drawn(self, index: int, value: Any) -> None:
        """Take a value that was drawn from one of the classes, so that it is hidden as the class is."""
        self.redactor.add(value, self.labels[index])
        if len(self._first_drawn) < MOST_EXAMPLES:
            self._first_drawn.append(value)

    def examples(self) -> list[Any]:
        """Some of the values that runs were given: the first that are fixed, and the first that were drawn."""
        return [value for value in self.values[:MOST_EXAMPLES] if not isinstance(value, AnyOf)] + self._first_drawn

    def require_distinct(self, keys: list[Any], problem: str) -> None:
        """Raise if two secrets have equal keys. `problem` says what that means."""
        first: dict[Any, int] = {}
        for index, key in enumerate(keys):
            if (earlier := first.setdefault(key, index)) != index:
                raise LeakageError(
                    f"a secret is repeated: {self.labels[earlier]} and {self.labels[index]} {problem}. "
                    "Give each secret once."
                )

    def parts(self) -> dict[str, list[int]]:
        """For secrets that are dicts, tuples or dataclasses: each part that varies, its values numbered."""
        split = [_parts(value) for value in self.values]
        parts = {}
        for name in split[0] if all(each.keys() == split[0].keys() for each in split) else ():
            numbers: dict[Any, int] = {}
            numbered = [numbers.setdefault(identity(each[name]), len(numbers)) for each in split]
            if len(numbers) > 1:
                parts[f"secret.{printable(str(name))}"] = numbered
        return parts


def listed(values: Any, name: str, most: int) -> list[Any]:
    """One more than `most` is kept, for the caller to refuse."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise LeakageError(f"{name} must be a list of values, not a single {type(values).__name__}.")
    if isinstance(values, Set):
        values = sorted(values, key=repr)  # The order of a set changes from one process to the next.
    return list(islice(values.tolist() if isinstance(values, np.ndarray) else values, most + 1))


def labels_for(values: list[Any]) -> list[str]:
    """A short, printable and distinct label for each value."""
    labels = [printable(value if isinstance(value, str | bytes) else str(value), LABEL_CHARACTERS) for value in values]
    labels = [label if label and label == label.strip() else f'"{label}"' for label in labels]
    if len(set(labels)) < len(labels):
        return [f"{label} (#{number})" for number, label in enumerate(labels, 1)]
    return labels


def identity(value: Any) -> Any:
    """A key that is equal for two secrets only if they are the same."""
    try:
        return freeze(value)
    except LeakageError:
        return "object", id(value)


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple | list):
        return dict(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    return {}
