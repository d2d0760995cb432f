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
    """Work out the exact channel of a `dtmc` or an `mdp` in the PRISM language.

    It needs stormpy, which is large and under the GPL, so it comes with the extra `prism`. Storm builds the states, and
    one direct linear solve gives all the probabilities, with no iteration error.

    Values are read when a run has ended, which is when it enters a set of states that it cannot leave. The observer
    does not see the order of events, or values that were overwritten, unless the model records them in a variable. An
    `mdp` is accepted if its choices cannot change what is observed, as when they only interleave parties. A scheduler
    that never lets a run end is not considered. In a `dtmc`, commands that are enabled together are equally likely.

    `pytest_leakage.protocols.prism` has the paths of two models. `DINING_MODEL` has the secret `payer`, the constants
    `diners` and `heads`, and the announcements as a binary number in `said`. `CROWDS_MODEL` is shown below.

    Args:
        path: The model's file.
        observe: One or more variables, labels or conditions such as `"count > 1"`. An output is their final values
            joined by spaces, with true as `1`.
        secret: An unset constant, or a variable that an `init ... endinit` block leaves open, whose starting value
            counts. Without one, the channel has a single row, for the secret `None`.
        secrets: The values that the constant takes.
        constants: Values for the other unset constants.
        given: A label or a condition. Only runs that end where it holds are counted.

    Returns:
        The channel.

    Raises:
        LeakageError: A choice or an initial state changes the odds, a constant is unset, probabilities do not sum to 1,
            an update is out of range, the observation never stops changing, or there are over 3 million states.

    Examples:
        >>> from pytest_leakage.protocols.prism import CROWDS_MODEL
        >>> crowd = {"honest": 10, "corrupt": 2, "forward": 0.8}
        >>> channel = prism_channel(
        ...     CROWDS_MODEL, secret="sender", secrets=range(10), observe="holder", given="caught", constants=crowd
        ... )
        >>> round(channel.row(3)["3"], 4)
        0.4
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
