"""Cleaning up even if this process is killed outright, when no handler of ours can run."""

import mmap
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

PREFIX = "leakage-"
SLOTS = 512
SLOT_BYTES = 12
# `read` returns when the last writer of the pipe is gone, which is when we are.
SCRIPT = """
read _
while read group; do [ -z "$group" ] || kill -s KILL -- "-$group" "$group"; done <"$0/groups"
rm -rf "$0"
"""


class CleanupProcess:
    """A private folder, and a shell that outlives us to kill the process groups on record and remove that folder."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=PREFIX))
        self._slots: dict[int, int] = {}
        self._free = list(range(SLOTS))
        # Mapped into memory, so that noting a child takes no call to the system.
        with (self.folder / "groups").open("w+b") as file:
            file.write(_entry("") * SLOTS)
            file.flush()
            self._groups = mmap.mmap(file.fileno(), 0)
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", SCRIPT, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )

    def remember(self, group: int) -> None:
        """Put a process group on record."""
        self._slots[group] = slot = self._free.pop()
        self._groups[slot * SLOT_BYTES : (slot + 1) * SLOT_BYTES] = _entry(group)

    def forget(self, group: int) -> None:
        """Take a group that has ended off the record, as its number may be given to another."""
        if (slot := self._slots.pop(group, None)) is not None:
            self._groups[slot * SLOT_BYTES : (slot + 1) * SLOT_BYTES] = _entry("")
            self._free.append(slot)

    def close(self) -> None:
        """Remove the folder and dismiss the shell. This may be called again."""
        shutil.rmtree(self.folder, ignore_errors=True)
        if not self._groups.closed:
            self._groups.close()
            with self._shell:
                self._shell.kill()


def _entry(group: int | str) -> bytes:
    return f"{group:<{SLOT_BYTES - 1}}\n".encode()
