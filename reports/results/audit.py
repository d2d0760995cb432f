"""All the checks of one pytest run, and where they came from."""

from pytest_leakage.reports.results.base import CheckResult, Record

FORMAT = 1


class Change(Record, frozen=True):
    """A check whose figures have moved apart from those in an earlier run.

    Attributes:
        id: the id of the check.
        worse: whether it moved for the worse.
        detail: what moved, in words.
    """

    id: str
    worse: bool
    detail: str


class Audit(Record, frozen=True, kw_only=True):
    """The checks of one pytest run, as `read_audit` returns them.

    Attributes:
        format: the version of the JSON format.
        created: when the run ended, in ISO 8601 and UTC.
        commit: the git commit of the project under test, with "-dirty" if tracked files were changed.
        versions: the versions of Python, the system and the main libraries.
        incomplete: why the run does not vouch for every check, such as an interrupt. It is empty if the run does.
        compared_with: the name of the file that --leakage-compare gave, if any.
        changes: the checks that have moved since that file.
        checks: the result of each check, in the order of the tests.
    """

    format: int = FORMAT
    created: str = ""
    commit: str = ""
    versions: dict[str, str] = {}  # noqa: RUF012
    incomplete: str = ""
    compared_with: str = ""
    changes: tuple[Change, ...] = ()
    checks: tuple[CheckResult, ...] = ()
