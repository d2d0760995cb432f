"""Reading the options, and refusing bad ones before any test runs."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.option_kinds import PATH, PATHS, SWITCH, VALUES
from pytest_leakage.harness.options import (
    CHECKS,
    FLAGS,
    GROUPS,
    OPTIONS,
    SETTINGS,
    STARTERS,
    Option,
    Settings,
    Use,
    suggestion,
)

OUR_KEY = re.compile(rb"(?<![\w-])(?:leakage[\w-]*|[leakg]{5,8}[_-][\w-]+)\W{0,2}[=:]", re.IGNORECASE)
"""A key that starts with "leakage", even with letters missing, doubled or swapped."""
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
    """Add a flag and an ini key for every option that can be typed."""
    for title, options in GROUPS.items():
        group = parser.getgroup(f"leakage: {title.lower()}")
        for option in (option for option in options if option.name in FLAGS):
            kind = option.kind
            how: dict[str, Any] = {"action": "store_true"} if kind is SWITCH else {"metavar": kind.metavar}
            group.addoption(option.flag, default=None, help=option.described, **how)
            parser.addini(option.ini_key, f"as {option.flag}", type=kind.ini_type, default=None)


class ChosenOptions:
    """The options that are set, from the command line or else the configuration file."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._spelled: dict[str, str] = {}
        self.values: dict[str, Any] = {}
        self.on_command_line: set[str] = set()
        words = Counter(str(word).partition("=")[0] for word in config.invocation_params.args)
        self.typed = {name: words[option.flag] for name, option in FLAGS.items() if words[option.flag]}
        """How often each was really typed, as against added by addopts."""
        try:
            for option in (*CHECKS, OPTIONS["observe"], OPTIONS["ignore"]):
                if self.typed.get(option.name, 0) > 1:
                    raise LeakageError(
                        f"{option.flag} was given twice, and only the last would count. Join lists with commas, "
                        "and put several checks in a spec file."
                    )
            _refuse_misspelt_keys(config)
            _refuse_lost_configuration(config)
            for option in FLAGS.values():
                self._read(option)
            for option in CHECKS:
                needs = option.needs or [name for name, use in STARTERS.items() if use & option.use]
                if option.name in self.values and self.values.keys().isdisjoint(needs):
                    raise LeakageError(f"{option.flag} needs {' or '.join(OPTIONS[name].flag for name in needs)}.")
        except LeakageError as error:
            raise pytest.UsageError(str(error)) from None
        self.settings = Settings(**{o.name: self.values[o.name] for o in SETTINGS if o.name in self.values})

    def _read(self, option: Option) -> None:
        value, where = self._config.getoption(option.ini_key), option.flag
        if value is not None:
            self.on_command_line.add(option.name)
        else:
            where = f"the ini key {option.ini_key}"
            try:
                value = self._config.getini(option.ini_key)
            except (TypeError, ValueError, pytest.UsageError):
                raise LeakageError(f"{where} must be {option.kind.wanted}.") from None
        if value is None or (value is False and option.kind is SWITCH):
            return
        if isinstance(value, list):  # A TOML array.
            quoted = option.kind.metavar.endswith((VALUES.metavar, PATHS.metavar, "VALUE,..."))
            value = ",".join('"' + str(item).replace('"', '""') + '"' if quoted else str(item) for item in value)
        self._spelled[option.name] = str(value)
        value = value if option.kind is SWITCH else option.parsed(str(value), where)
        self.values[option.name] = _under(self.folder(option.name), value) if option.kind.names_files else value

    def folder(self, name: str) -> Path:
        """What a relative path in this option starts from."""
        return self._config.invocation_params.dir if name in self.on_command_line else self._config.rootpath

    def arguments(self, use: Use) -> dict[str, Any]:
        """The options that describe a check, as keyword arguments. Settings reach it through the scope."""
        return {o.keyword: self.values[o.name] for o in CHECKS if o.use & use and o.name in self.values}

    def flags(self, names: Iterable[str]) -> list[str]:
        """These options as they would be typed."""
        return [
            option.flag if option.kind is SWITCH else f"{option.flag}={shlex.quote(self._shown(option))}"
            for name in names
            if name in self._spelled
            for option in [OPTIONS[name]]
        ]

    def _shown(self, option: Option) -> str:
        """What was typed, less the credentials in a request."""
        if not (option.use is Use.HTTP or option.name == "serve"):
            return self._spelled[option.name]
        from pytest_leakage.harness.targets.credentials import hidden_in

        if option.name == "cookies":
            return ",".join(f"{name}=<hidden>" for name in self.values["cookies"])
        return hidden_in(self._spelled[option.name])

    def settings_for(self, item: pytest.Item) -> Settings:
        """The settings of one test. The closest marker wins."""
        values = dict(vars(self.settings))
        for mark in reversed(list(item.iter_markers("leakage"))):
            if len(mark.args) > 1:
                raise LeakageError("the leakage marker takes a bound, and all else by name.")
            for name, value in (dict(zip(["bound"], mark.args, strict=False)) | dict(mark.kwargs)).items():
                values[name] = self._from_marker(name, value)
        return Settings(**values)

    def _from_marker(self, name: str, value: Any) -> Any:
        names = [option.name for option in SETTINGS]
        if name not in names:
            raise LeakageError(f"the leakage marker has no argument {name!r}.{suggestion(name, names)}")
        option, where = OPTIONS[name], f"the leakage marker's {name}"
        value = option.parsed(value, where) if isinstance(value, str) else option.checked(value, where)
        return self._config.rootpath / value if option.kind is PATH else value


def _under(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_under(folder, item) for item in value]
    return folder / Path(value).expanduser() if isinstance(value, str) else value


def _refuse_misspelt_keys(config: pytest.Config) -> None:
    """pytest only warns of them, and a bound that is silently not applied is a wrong pass."""
    overrides = " ".join(config.getoption("override_ini", None) or ()).encode(errors="replace")
    if not OUR_KEY.search(overrides + b" " + (config.inipath.read_bytes() if config.inipath else b"")):
        return  # pytest lists unknown keys only privately, and a suite that has none like ours must not depend on that.
    keys = [option.ini_key for option in FLAGS.values()]
    for key in sorted(config._get_unknown_ini_keys()):
        if key.lower().startswith("leakage") or suggestion(key, keys, 0.85):
            raise LeakageError(f"unknown ini key {key}.{suggestion(key, keys) or ' pytest --help lists the keys.'}")


def _refuse_lost_configuration(config: pytest.Config) -> None:
    """pytest picks its configuration before it knows our options, and takes a value after a space for a test path."""
    here = config.invocation_params.dir
    flags = {option.flag for option in FLAGS.values() if option.kind is not SWITCH}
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
