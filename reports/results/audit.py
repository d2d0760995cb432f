"""All the checks of one pytest run, and where they came from."""

from pytest_leakage.reports.results.base import CheckResult, Record

FORMAT = 1


class Change(Record, frozen=True):
    """A check that has changed since an earlier run.

    Attributes:
        id: The id of the check.
        worse: Whether it changed for the worse.
        detail: What changed, in words.
    """

    id: str
    worse: bool
    detail: str


class Audit(Record, frozen=True, kw_only=True):
    """The checks of one pytest run. This is the JSON file's outer object, and what `read_audit` returns.

    Attributes:
        format: The version of the JSON format, which is 1.
        created: When the run ended, in ISO 8601 and UTC.
        commit: The git commit of the project under test. It ends in `-dirty` if tracked files were changed, and is
            empty outside git.
        versions: The versions of Python, the system and the main libraries, by name.
        incomplete: Why checks may be missing, such as an interrupt. It is empty if the run is complete.
        compared_with: The name of the file that `--leakage-compare` gave. It is empty if none was given.
        changes: The checks that have changed since that file, with those that became worse first.
        checks: The result of each check, in the order of the tests.
    """

    format: int = FORMAT
    created: str = ""
    commit: str = ""
    versions: dict[str, str] = {}  # noqa: RUF012
    incomplete: str = ""
    compared_with: str = ""
    changes: tuple[Change, ...] = ()
    checks: tuple[CheckResult, ...] = ()
