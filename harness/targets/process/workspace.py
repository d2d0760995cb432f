"""The private files of one run: its fresh directory, and the file that holds its secret."""

import os
import shutil
from pathlib import Path

from pytest_leakage.errors import LeakageError
from pytest_leakage.harness.targets.run import FILE_MODES, FILES
from pytest_leakage.harness.values import Frozen, freeze

REMOVED = " (removed)"
MARKS = (REMOVED, "@", "/")
"""What follows the name of a file that was removed, of a symbolic link and of a directory."""


class Workspace:
    """Runs take turns at the same paths, so that a program that prints them does not look random."""

    def __init__(self, root: Path) -> None:
        root.mkdir()
        self.secret_file = root / "secret"
        self.directory = root / "run"
        self._given: dict[str, bytes] = {}

    def write_secret(self, secret: bytes) -> bytes:
        self.secret_file.unlink(missing_ok=True)
        self.secret_file.write_bytes(secret)
        return bytes(self.secret_file)

    def enter(self, files: tuple[tuple[str, bytes], ...]) -> str:
        self.directory.mkdir()
        self._given = {os.path.normpath(name): content for name, content in files}
        for name, content in files:
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / name).write_bytes(content)
        return str(self.directory)

    def leave(self, max_bytes: int) -> dict[str, Frozen]:
        """The channels that hold what the run made, changed or removed. The directory is gone afterwards."""
        found, modes = {}, {}
        try:
            for path in sorted(self.directory.rglob("*")):
                name = str(path.relative_to(self.directory))
                modes[name] = f"{path.lstat().st_mode:o}"
                if path.is_symlink():
                    found[name + "@"] = bytes(path.readlink())
                elif path.is_file():
                    max_bytes -= path.stat().st_size
                    if max_bytes < 0:
                        raise LeakageError("one run's files are larger than max_output=. Raise it if that is meant.")
                    found[name] = path.read_bytes()
                elif not any(given.startswith(name + "/") for given in self._given):
                    found[name + "/"] = b""
            shutil.rmtree(self.directory)
        except OSError as error:
            raise LeakageError(f"cannot collect the files that a run left: {error}.") from None
        written = {name: content for name, content in found.items() if self._given.get(name) != content}
        written.update({name + REMOVED: b"" for name in self._given if name not in found})
        return {FILES: freeze(written), FILE_MODES: freeze(modes)}
