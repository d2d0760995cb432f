"""Checks that need no test function: those from options, and those in spec files."""

from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.options import CHECKS, STARTERS
from pytest_leakage.harness.plugin.options import ChosenOptions

SPEC_SUFFIX = ".leakage.toml"


class CheckItem(pytest.Item):
    def __init__(self, *, check: Callable[[], object], flags: list[str] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.check = check
        self.flags = flags
        """The options that select it, in place of its node id."""
        self.add_marker("leakage")

    def runtest(self) -> None:
        self.check()

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class SpecFile(pytest.File):
    def collect(self) -> Iterator[CheckItem]:
        from pytest_leakage.harness.specs import load_spec

        try:
            checks = load_spec(self.path)
        except LeakageError as error:
            raise self.CollectError(inert(str(error))) from None
        for name, check in checks.items():
            yield CheckItem.from_parent(self, name=name, check=check)


def inert(message: str) -> str:
    from pytest_leakage.reports.text.escaping import printable

    return "\n".join(map(printable, message.split("\n")))


class Collection:
    def __init__(self, chosen: ChosenOptions) -> None:
        self._chosen = chosen

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> SpecFile | None:
        return SpecFile.from_parent(parent, path=file_path) if file_path.name.endswith(SPEC_SUFFIX) else None

    def pytest_ignore_collect(self, config: pytest.Config) -> bool | None:
        return self._alone(config) or None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            items = [self._item(collector, name) for name in self._starters(collector.config)]
            report.result[:] = items if self._alone(collector.config) else [*items, *report.result]
        return report

    def _starters(self, config: pytest.Config) -> list[str]:
        """A check in the configuration file joins the whole suite, and no narrower call."""
        typed = [name for name in STARTERS if name in self._chosen.on_command_line]
        if typed or config.args_source is pytest.Config.ArgsSource.ARGS:
            return typed
        return [name for name in STARTERS if name in self._chosen.values]

    def _alone(self, config: pytest.Config) -> bool:
        """A check in addopts must not switch the suite off, so this looks at what was really typed."""
        return config.args_source is not pytest.Config.ArgsSource.ARGS and any(map(self._chosen.typed.get, STARTERS))

    def _item(self, session: pytest.Session, starter: str) -> CheckItem:
        def check() -> None:
            from pytest_leakage.harness.plugin import command_line

            if starter == "graph":
                command_line.check_graph(self._chosen, session.config)
            else:
                command_line.check_claims(starter, self._chosen, session.config)

        flags = self._chosen.flags(option.name for option in CHECKS if option.use & STARTERS[starter])
        name = f"leakage-{starter}"
        return CheckItem.from_parent(session, name=name, nodeid=name, check=check, flags=flags)
