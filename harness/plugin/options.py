"""Reading the options, and refusing bad ones before any test runs."""

import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.plugin.option_table import BITS, CHECKS, OPTIONS, PATH, SETTINGS, SWITCH, Option
from pytest_leakage.harness.scope import Settings

CONFIG_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


def declare(parser: pytest.Parser) -> None:
    group = parser.getgroup("leakage", "privacy claims as tests (each option is also an ini key: leakage_bound)")
    for option in OPTIONS.values():
        how: dict[str, Any] = {"action": "store_true"} if option.kind is SWITCH else {"metavar": option.metavar}
        group.addoption(option.flag, default=None, help=option.help, **how)
        parser.addini(option.key, f"as {option.flag}", type=option.kind.ini_type, default=None)


def parse(option: Option, value: Any, where: str) -> Any:
    try:
        if option.kind.accept(parsed := option.kind.convert(value)):
            return parsed
    except (TypeError, ValueError):
        pass
    raise LeakageError(f"{where} must be {option.kind.wanted}, not {value!r}.")


class Chosen:
    """The options that are set, from the command line or else the configuration file."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._spelled: dict[str, Any] = {}
        self.values: dict[str, Any] = {}
        self.on_command_line: set[str] = set()
        words = Counter(str(word).partition("=")[0] for word in config.invocation_params.args)
        self.typed = {name: words[option.flag] for name, option in OPTIONS.items() if words[option.flag]}
        """How often each was really typed, as against added by addopts."""
        try:
            for option in (*CHECKS, OPTIONS["observe"]):
                if self.typed.get(option.name, 0) > 1:
                    raise LeakageError(
                        f"{option.flag} was given twice, and only the last would count. Join lists with commas, "
                        "and put several checks in a spec file."
                    )
            _refuse_misspelt_keys(config)
            _refuse_lost_configuration(config)
            for option in OPTIONS.values():
                self._read(option)
            for option in CHECKS:
                if option.needs and option.name in self.values and option.needs not in self.values:
                    raise LeakageError(f"{option.flag} needs {OPTIONS[option.needs].flag}.")
        except LeakageError as error:
            raise pytest.UsageError(str(error)) from None
        self.settings = Settings(**{o.name: self.values[o.name] for o in SETTINGS if o.name in self.values})

    def _read(self, option: Option) -> None:
        value, where = self._config.getoption(option.key), option.flag
        if value is not None:
            self.on_command_line.add(option.name)
        else:
            where = f"the ini key {option.key}"
            try:
                value = self._config.getini(option.key)
            except (TypeError, ValueError, pytest.UsageError):
                raise LeakageError(f"{where} must be {option.kind.wanted}.") from None
        if value is None or value is False:
            return
        if isinstance(value, list):  # A TOML array.
            value = ",".join(
                '"' + str(item).replace('"', '""') + '"' if option.name == "secrets" else str(item) for item in value
            )
        self._spelled[option.name] = value
        value = parse(option, value, where)
        self.values[option.name] = self.folder(option.name) / Path(value).expanduser() if option.kind is PATH else value

    def folder(self, name: str) -> Path:
        """What a relative path in this option starts from."""
        return self._config.invocation_params.dir if name in self.on_command_line else self._config.rootpath

    def flags(self, names: Iterable[str]) -> list[str]:
        """These options as they would be typed."""
        return [
            option.flag if option.kind is SWITCH else f"{option.flag}={shlex.quote(str(self._spelled[name]))}"
            for name in names
            if name in self._spelled
            for option in [OPTIONS[name]]
        ]

    def settings_for(self, item: pytest.Item) -> Settings:
        """The closest marker wins."""
        settings = self.settings
        for mark in reversed(list(item.iter_markers("leakage"))):
            if len(mark.args) > 1:
                raise LeakageError("the leakage marker takes a bound, and all else by name.")
            for name, value in (dict(zip(["bound"], mark.args, strict=False)) | dict(mark.kwargs)).items():
                settings = replace(settings, **{name: self._from_marker(name, value)})
        return settings

    def _from_marker(self, name: str, value: Any) -> Any:
        names = [option.name for option in SETTINGS]
        if name not in names:
            raise LeakageError(f"the leakage marker has no argument {name!r}.{_near(name, names)}")
        option = OPTIONS[name]
        if name == "observe" or (option.kind is BITS and not isinstance(value, int | float | str | None)):
            return value  # An observer or a design, which the check itself examines.
        value = parse(option, value, f"the leakage marker's {name}")
        return self._config.rootpath / value if option.kind is PATH else value


def _near(name: str, names: Iterable[str], cutoff: float = 0.6) -> str:
    import difflib

    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, list(names), 1, cutoff))


def _refuse_misspelt_keys(config: pytest.Config) -> None:
    """pytest only warns of them, and a bound that is silently not applied is a wrong pass."""
    keys = [option.key for option in OPTIONS.values()]
    for key in sorted(config._get_unknown_ini_keys()):
        if key.lower().startswith("leakage") or _near(key, keys, 0.85):
            raise LeakageError(f"unknown ini key {key}.{_near(key, keys) or ' pytest --help lists the keys.'}")


def _refuse_lost_configuration(config: pytest.Config) -> None:
    """pytest picks its configuration before it knows our options, and takes a value after a space for a test path."""
    here = config.invocation_params.dir
    flags = {option.flag for option in OPTIONS.values() if option.kind is not SWITCH}
    for flag, value in pairwise(map(str, config.invocation_params.args)):
        if flag in flags and not config.getoption("inifilename") and _exists(here / value):
            files = (folder / name for folder in (here, *here.parents) for name in CONFIG_FILES)
            ours = next((file for file in files if file.is_file() and b"leakage_" in file.read_bytes()), None)
            if ours and ours != config.inipath:
                raise LeakageError(
                    f"write {flag}={shlex.quote(value)}, with an equals sign. After a space, pytest takes the path "
                    f"for a test and skips the settings in {ours}."
                )


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # A long command is too long for a file name.
        return False
