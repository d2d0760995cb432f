"""A bound taken from a specification: the program leaks no more than this design should."""

import math
import typing
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.metrics import Metric
from pytest_leakage.protocols.base import Protocol
from pytest_leakage.protocols.channel import Channel, channel_of

# A correct program sits exactly at its design's leakage, where no number of runs gives a verdict. The upper
# limit also keeps a margin in proportion to the leakage, so the default tolerance has both parts.
TOLERANCE_BITS = 0.005
TOLERANCE_SHARE = 0.05


class HasChannel(typing.Protocol):
    """A protocol, or any other model that can work out its channel."""

    def channel(self) -> Channel: ...


Model: TypeAlias = HasChannel | Channel | ArrayLike
"""A protocol, its channel, or a matrix with a row of the outputs' chances for each secret."""


@dataclass(frozen=True)
class Design:
    """A bound that says that the program leaks no more than this design does. Pass it as `bound=`.

    Leaking no more than a design does not mean behaving like it, which is what `assert_conformance` tests.

    Args:
        model: A protocol, a `Channel`, or a matrix with a row of the outputs' chances for each secret. A matrix's
            secrets and outputs are numbered from 0.
        tolerance: The bits that are allowed on top of the design's leakage. By default it is 0.005 bit plus 5% of that
            leakage. It must be above 0, as a correct program could otherwise never pass.

    Examples:
        >>> three_in_four = Design([[0.75, 0.25], [0.25, 0.75]], tolerance=0.01)
        >>> result = measure_leakage(lambda secret: secret, [0, 1], bound=three_in_four)
        >>> round(result.bound, 3), result.verdict.value
        (0.199, 'fail')
    """

    model: Model
    tolerance: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        tolerance: object = self.tolerance
        if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < math.inf):
            raise LeakageError(
                f"a design's tolerance must be a number of bits above 0, not {tolerance!r}. "
                "With none at all, even a correct program could never pass."
            )


def resolve_bound(bound: Any, metric: Metric, secrets: Iterable[Any] | None = None) -> tuple[float, str]:
    """The bound in bits, and where it came from. Only the design's rows for `secrets` count."""
    design = bound if isinstance(bound, Design) else Design(bound)
    channel = channel_of(design.model)
    if secrets is not None:
        channel = channel.lined_up_with(secrets)
    bits = metric.exact(channel.matrix)[0]
    tolerance = TOLERANCE_BITS + TOLERANCE_SHARE * bits if design.tolerance is None else float(design.tolerance)
    source = f"{name_of(design.model, channel)}, which leaks {bits:.4f} bits, plus a tolerance of {tolerance:.3g}"
    return bits + tolerance, source


def name_of(model: Any, channel: Channel) -> str:
    """A model as reports name it. A channel's own secrets stay out of it."""
    if isinstance(model, Protocol):
        return repr(model)
    return f"a channel of {len(channel.secrets)} secrets and {len(channel.outputs)} outputs"
