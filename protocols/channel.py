"""An exact channel: the probability of each output for each secret."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.stats.capacity import as_channel

MAX_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Channel:
    """An exact channel: the probability of each output for each secret.

    Args:
        secrets: The secrets, one for each row.
        outputs: The outputs, one for each column.
        matrix: `matrix[i][j]` is the probability that `secrets[i]` gives `outputs[j]`.

    Examples:
        >>> Channel(["yes", "no"], ["0", "1"], [[0.25, 0.75], [0.75, 0.25]]).row("yes")
        {'0': 0.25, '1': 0.75}
    """

    secrets: tuple[Hashable, ...]
    outputs: tuple[Hashable, ...]
    matrix: NDArray[np.float64]

    def __init__(self, secrets: Iterable[Hashable], outputs: Iterable[Hashable], matrix: ArrayLike) -> None:
        rows = as_channel(matrix)
        rows.flags.writeable = False
        for name, given, size in zip(("secrets", "outputs"), (secrets, outputs), rows.shape, strict=True):
            labels = tuple(given)
            if not len(labels) == len(set(labels)) == size:
                raise LeakageError(f"a {rows.shape[0]} by {rows.shape[1]} matrix needs {size} different {name}.")
            object.__setattr__(self, name, labels)
        object.__setattr__(self, "matrix", rows)

    @classmethod
    def from_cases(cls, cases: Mapping[Any, Iterable[tuple[Any, float]]]) -> Self:
        """Build from each secret's (output, probability) pairs. An output that comes twice adds up."""
        columns: dict[Hashable, int] = {}
        rows = []
        for pairs in cases.values():
            row: dict[int, float] = defaultdict(float)
            for output, probability in pairs:
                if probability:
                    row[columns.setdefault(output, len(columns))] += probability
            rows.append(row)
            if len(cases) * len(columns) > MAX_CELLS:
                raise LeakageError(f"the channel has more than {MAX_CELLS:,} cells. Use a smaller model.")
        matrix = np.zeros((len(rows), len(columns)))
        for filled, row in zip(matrix, rows, strict=True):
            filled[list(row)] = list(row.values())
        return cls(cases, columns, matrix)

    def row(self, secret: Hashable) -> dict[Hashable, float]:
        """The outputs that a secret can give, with their probabilities."""
        (chances,) = self.restricted_to([secret]).matrix.tolist()
        return {output: chance for output, chance in zip(self.outputs, chances, strict=True) if chance}

    def anonymity(self) -> float:
        """The largest k such that no output makes any of the equally likely secrets likelier than 1 in k."""
        likeliest = self.matrix.max(axis=0)
        return float((self.matrix.sum(axis=0)[likeliest > 0] / likeliest[likeliest > 0]).min())

    def restricted_to(self, secrets: Iterable[Hashable]) -> Self:
        """The rows of these secrets only, in this order."""
        chosen, position = tuple(secrets), {secret: index for index, secret in enumerate(self.secrets)}
        if not all(secret in position for secret in chosen):
            raise LeakageError(f"a secret is not among the model's {len(position)}. Use the model's `.secrets`.")
        return type(self)(chosen, self.outputs, self.matrix[[position[secret] for secret in chosen]])

    def lined_up_with(self, secrets: Iterable[Any]) -> Self:
        """A row for each of a check's secrets.

        The first of these rules that fits all the secrets is used, and `1` matches `"1"`.

        1. The secrets, or a mapping's labels, are secrets of the model, as in `{0: "alice", 2: "carol"}`.
        2. A mapping's values are, as in `{"alice": 0, "carol": 2}`.
        3. There is one secret for each row, and they are taken in order.
        """
        labels = list(secrets)
        by_text = {str(secret): secret for secret in self.secrets}
        for names in (labels, secrets.values() if isinstance(secrets, Mapping) else labels):
            texts = list(map(str, names))
            if len(by_text.keys() & texts) == len(texts):
                return self.restricted_to(by_text[text] for text in texts)
        if len(labels) != len(self.secrets):
            raise LeakageError(
                f"cannot match {len(labels)} secrets to the model's {len(self.secrets)} rows. "
                "Give one secret for each row, or a mapping from the model's secrets to the program's."
            )
        return self

    def seen_through(self, observe: Callable[[Any], Hashable]) -> Self:
        """The channel of an observer who sees only `observe(output)`."""
        seen = [observe(output) for output in self.outputs]
        rows = zip(self.secrets, self.matrix.tolist(), strict=True)
        return self.from_cases({secret: zip(seen, row, strict=True) for secret, row in rows})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.matrix, dtype=dtype, copy=copy)


def channel_of(model: Any) -> Channel:
    """The channel of a protocol, a channel, or a matrix, whose secrets and outputs are numbered from 0."""
    if isinstance(model, type):
        raise LeakageError(f"the model is the class {model.__name__}. Call it, as in {model.__name__}().")
    if hasattr(model, "channel"):
        model = model.channel()
    if isinstance(model, Channel):
        return model
    matrix = as_channel(model)
    return Channel(range(matrix.shape[0]), range(matrix.shape[1]), matrix)
