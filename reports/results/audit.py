"""All the checks of one pytest run, and where they came from."""

from pytest_leakage.reports.results.base import CheckResult, Record

FORMAT = 1


class Change(Record, frozen=True):
    """A check whose figures have moved apart from those in an earlier run."""

    id: str
    worse: bool
    detail: str


class Audit(Record, frozen=True, kw_only=True):
    format: int = FORMAT
    created: str = ""
    """ISO 8601, in UTC."""
    commit: str = ""
    """The git commit of the project under test, with "-dirty" if tracked files were changed."""
    versions: dict[str, str] = {}  # noqa: RUF012
    incomplete: str = ""
    """Why the run does not vouch for every check, such as an interrupt. Empty if it does."""
    compared_with: str = ""
    changes: tuple[Change, ...] = ()
    checks: tuple[CheckResult, ...] = ()
