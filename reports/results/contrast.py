"""Two runs side by side, where they differ."""

import msgspec


class Excerpt(msgspec.Struct, frozen=True):
    """A short stretch of one run's output, in three parts, of which the middle one differs from the other run's."""

    secret: str
    before: str
    differing: str
    after: str


class Contrast(msgspec.Struct, frozen=True):
    """One place at which two runs differ.

    Attributes:
        where: the part of the run, such as "stdout" or "headers".
        runs: an excerpt of each. They have the same secret if the output changes by itself.
    """

    where: str
    runs: tuple[Excerpt, Excerpt]
