"""The terminal summary and the report files. Imported only if a check ran or a file is wanted."""

import platform
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_leakage.errors import LeakageError
from pytest_leakage.files import is_special, replacing
from pytest_leakage.harness.options import CHECKS, OPTIONS
from pytest_leakage.harness.plugin.options import ChosenOptions
from pytest_leakage.reports import summary
from pytest_leakage.reports.compare import moved_apart
from pytest_leakage.reports.json_file import check_from_data, read_audit, render_json
from pytest_leakage.reports.results.audit import Audit
from pytest_leakage.reports.results.base import CheckResult
from pytest_leakage.reports.text import describe
from pytest_leakage.reports.text.escaping import printable

LIBRARIES = ("pytest-leakage", "pytest", "numpy", "scipy", "scikit-learn", "networkx", "numba", "hypothesis")
DETAILED_PASSES = 10
UNFINISHED = "The run began and has not ended. If it is not running now, it was killed."


class Publisher:
    """The files and the summary of one pytest run."""

    def __init__(self, config: pytest.Config, chosen: ChosenOptions) -> None:
        self._root = config.rootpath
        self._compare: Path | None = chosen.values.get("compare")
        self._paths: dict[str, Path] = {
            n: chosen.values[n] for n in ("json", "report", "markdown") if n in chosen.values
        }
        self._written: list[Path] = []
        self._audit = Audit()
        taken = {
            path.resolve(): option.name
            for option in CHECKS
            for value in [chosen.values.get(option.name)]
            for path in (value if isinstance(value, list) else [value])
            if isinstance(path, Path)
        }
        try:
            for name, path in self._paths.items():
                if path.is_dir():
                    raise LeakageError(f"{OPTIONS[name].flag} names the folder {path}. Name a file.")
                if (other := taken.setdefault(path.resolve(), name)) != name:
                    raise LeakageError(f"{OPTIONS[name].flag} would overwrite the file of {OPTIONS[other].flag}.")
            # Read now: the same path may be about to take this run's results.
            self._earlier = read_audit(self._compare) if self._compare else None
        except LeakageError as error:
            raise pytest.UsageError(str(error)) from None

    def begin(self) -> None:
        """Replace the last run's files now, so that none looks current if this run is killed."""
        created = datetime.now(UTC).isoformat(timespec="seconds")
        for name, path in self._paths.items():
            audit = Audit(incomplete=UNFINISHED, created=created)
            if self._earlier and self._compare and self._compare.resolve() == path.resolve():
                # The next run must still have something to be compared with.
                audit = msgspec.structs.replace(self._earlier, incomplete=f"{UNFINISHED} These checks are older.")
            if not is_special(path):
                _write(name, path, audit)

    def publish(self, data: list[dict[str, Any]], incomplete: str) -> None:
        """Write every file that was asked for."""
        checks = tuple(map(check_from_data, data))
        self._audit = Audit(
            checks=checks,
            incomplete=incomplete,
            compared_with=self._compare.name if self._compare else "",
            changes=moved_apart(self._earlier, checks) if self._earlier else (),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            commit=_commit(self._root) if self._paths else "",
            versions=_versions() if self._paths else {},
        )
        problems = []
        for name, path in self._paths.items():
            try:
                _write(name, path, self._audit)
                self._written.append(path)
            except LeakageError as error:
                problems.append(str(error))
        if problems:
            raise LeakageError(" ".join(problems))

    def summarize(self, terminal: pytest.TerminalReporter, failed_tests: set[str]) -> None:
        """Show every verdict in the terminal."""
        audit = self._audit
        if audit.checks or self._written:
            terminal.section("leakage")
        explained = terminal.config.getoption("tbstyle") not in ("no", "line")
        crowded = len(audit.checks) > DETAILED_PASSES and terminal.config.get_verbosity() < 1
        for check in audit.checks:
            headline, *details = describe(check).split("\n")
            terminal.line(headline, green=check.passed, red=not check.passed)
            # A failure has been shown in full above.
            brief = crowded if check.passed else explained and check.id in failed_tests
            for line in _in_brief(check, headline) if brief else details:
                terminal.line(line)
        for change in audit.changes:
            terminal.line(printable(f"MOVED {change.id}{' (worse)' * change.worse}: {change.detail}"), yellow=True)
        for path in self._written:
            terminal.line(printable(f"wrote {path}"))


def _in_brief(check: CheckResult, headline: str) -> list[str]:
    """What a summary must say even when it has no room for details."""
    proven = [check.reason] if check.passed and " is proven" in check.reason and check.reason not in headline else []
    sentences = [*proven, *summary.small_print(check)]
    return [printable("  " + " ".join(sentences))] if sentences else []


def _write(name: str, path: Path, audit: Audit) -> None:
    with replacing(path) as file:
        file.write(_render(name, audit).encode(errors="backslashreplace"))


def _render(name: str, audit: Audit) -> str:
    if name == "report":
        from pytest_leakage.reports.html import render_html

        return render_html(audit)
    if name == "markdown":
        from pytest_leakage.reports.markdown import render_markdown

        return render_markdown(audit)
    return render_json(audit)


def _commit(folder: Path) -> str:
    argv = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=10).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}
    return versions | {found.name: found.version for name in LIBRARIES for found in metadata.distributions(name=name)}
