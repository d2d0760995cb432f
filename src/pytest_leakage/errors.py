"""The two exceptions that users see. Under pytest both are shown without a traceback."""


class LeakageError(ValueError):
    """A check could not be carried out. The message names the cause and the fix."""


class CheckFailed(AssertionError):
    """A check was carried out and its verdict was not a pass."""
