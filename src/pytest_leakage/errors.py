"""The two exceptions that users see. Under pytest both are shown without a traceback."""


class LeakageError(ValueError):
    """A check could not be carried out. The message names the cause and the fix.

    Examples:
        >>> try:
        ...     measure_leakage(str, ["only one"], bound=0.1)
        ... except LeakageError as error:
        ...     print(error)
        a check needs at least two different secrets to tell apart, and has 1.
    """


class CheckFailed(AssertionError):
    """A check was carried out and its verdict was not a pass. The message explains the verdict.

    Examples:
        >>> try:
        ...     assert_leakage(str, [0, 1], bound=0.1)
        ... except CheckFailed as failure:
        ...     print(failure)
        LEAK ...
    """
