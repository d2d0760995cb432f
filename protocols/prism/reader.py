"""The exact channel of a model in the PRISM language."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pytest_leakage.errors import LeakageError
from pytest_leakage.protocols.channel import Channel
from pytest_leakage.protocols.prism.chain import endings

if TYPE_CHECKING:
    from pytest_leakage.protocols.prism.storm import Model

Row = dict[str, float]

SAME_ROW_TOLERANCE = 1e-11


def prism_channel(
    path: str | os.PathLike[str],
    *,
    observe: str | Sequence[str],
    secret: str | None = None,
    secrets: Iterable[Any] | None = None,
    constants: Mapping[str, Any] | None = None,
    given: str = "true",
) -> Channel:
    """Work out what a `dtmc` or `mdp` shows, once it has stopped, for each value of a secret.

    `secret` is an unset constant, which takes each of `secrets` in turn, or a variable that the model's
    `init ... endinit` block leaves open. Without one, the channel has a single row, for the secret None.
    `observe` lists variables, labels or conditions; an output is their final values joined by spaces, with
    true as 1. Only runs that end where the label or condition `given` holds are counted.
    """
    from pytest_leakage.protocols.prism.storm import Model  # stormpy is optional.

    model, constants = Model(path), constants or {}
    names = [observe] if isinstance(observe, str) else list(observe)
    if not names:
        raise LeakageError("observe= is empty. Name the variables that the observer sees.")
    if secret is None:
        if secrets is not None:
            raise LeakageError("secrets= needs secret=, the name of the constant or variable that takes them.")
        return _channel((None, row) for _, row in _rows(model, constants, "true", given, names))
    if secret in model.variables:
        channel = _channel(sorted(_rows(model, constants, secret, given, names), key=lambda found: found[0]))
        if len(channel.secrets) < 2:
            raise LeakageError(
                f"the secret {secret} starts with the same value in every run. "
                "Make it an unset constant, or leave it open in an init ... endinit block."
            )
        return channel if secrets is None else channel.restricted_to(secrets)
    if secret not in model.unset_constants:
        raise LeakageError(f"the secret {secret!r} is neither an unset constant nor a variable of {model.path}.")
    values = [] if secrets is None else list(secrets)
    if not values or secret in constants:
        raise LeakageError(f"list the values of the secret {secret} in secrets=, and not in constants=.")
    return _channel(
        (value, row) for value in values for _, row in _rows(model, {**constants, secret: value}, "true", given, names)
    )


def _rows(
    model: "Model", constants: Mapping[str, Any], tag: str, given: str, names: list[str]
) -> Iterator[tuple[int, Row]]:
    """For each initial state, the value that `tag` starts with and the odds of each output."""
    space = model.explore(constants, [tag, given, *names])
    outcomes, odds = endings(space, space.values[:, 1:] * space.values[:, 1:2].astype(bool))
    counted = outcomes[:, 0] != 0
    outputs = [" ".join(map(str, values)) for values in outcomes[counted, 1:].tolist()]
    for start, row in zip(space.starts, odds[:, counted], strict=True):
        if not row.any():
            raise LeakageError(f"for one secret, no run of {model.path} ends where {given!r} holds.")
        yield int(space.values[start, 0]), dict(zip(outputs, (row / row.sum()).tolist(), strict=True))


def _channel(rows: Iterable[tuple[Hashable, Row]]) -> Channel:
    kept: dict[Hashable, Row] = {}
    for secret, row in rows:
        first = kept.setdefault(secret, row)
        if any(abs(first[output] - chance) > SAME_ROW_TOLERANCE for output, chance in row.items()):
            raise LeakageError(
                "the model has unresolved nondeterminism: initial states with the same secret lead to "
                "different observations. Fix the other variables in its init ... endinit block."
            )
    return Channel.from_cases({secret: row.items() for secret, row in kept.items()})
