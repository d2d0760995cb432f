"""The types of the arguments that several checks take."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

from numpy.typing import ArrayLike

from pytest_leakage.harness.checks.design import Design
from pytest_leakage.harness.sampling.secrets import AnyOf
from pytest_leakage.harness.targets.base import Target
from pytest_leakage.protocols import base
from pytest_leakage.protocols.channel import Channel

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class DaskClient(Protocol):
    """What is used of Dask's client, which need not be installed."""

    def get_executor(self) -> Executor:
        """An executor that runs jobs on the cluster."""


Runnable: TypeAlias = Target | Callable[..., object]
"""A `Command` or another target, or a function of the secret."""
SecretValues: TypeAlias = Union[Iterable[object], "SearchStrategy[object]"]
"""A sequence, a mapping from label to value, or a Hypothesis strategy."""
Bound: TypeAlias = float | Design | base.Protocol | Channel | ArrayLike | None
"""Bits, or a design to take them from."""
PublicValues: TypeAlias = Iterable[object] | AnyOf | None
Expectation: TypeAlias = Callable[[Any], object] | str | None
Setup: TypeAlias = Callable[[Any], object] | None
Where: TypeAlias = Executor | DaskClient | str | None
"""An executor, a Dask client, or the address of a Dask scheduler."""
FilePath: TypeAlias = str | os.PathLike[str]
