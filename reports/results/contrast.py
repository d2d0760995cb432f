"""Two runs side by side, where they differ."""

import msgspec


class Excerpt(msgspec.Struct, frozen=True):
    """A short stretch of one run's output, around the place where it differs from another run's.

    Attributes:
        secret: The secret of the run.
        before: The text just before the difference.
        differing: The text that differs.
        after: The text just after it.
    """

    secret: str
    before: str
    differing: str
    after: str


class Contrast(msgspec.Struct, frozen=True):
    """One place at which two runs differ.

    Attributes:
        where: The part of the run, such as `stdout` or `headers`.
        runs: An excerpt of each run. Both have the same secret if the output changes by itself.
    """

    where: str
    runs: tuple[Excerpt, Excerpt]
