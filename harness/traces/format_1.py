"""Format 1 of saved traces, which is read as the present format.

Its first line has `ok_exits` in place of `traits`. It lacks `labelled`, `kept`, `warm_up`, `ignore`, `metric`,
`confidence` and `repeats`. A `run` has `stdout` in base64. It also has `stderr`, `exit`, `ending` and `files` (pairs of
a name and contents), unless they are the default. What a function returned is a `value`, in which an array has the
shape `array` with a nested list, and a set is sorted. Rounds have times only if time was observed.
"""

import os
from typing import Any

import msgspec

from pytest_leakage.harness.guards.base import CLOCK, REPLAY, does_not_apply
from pytest_leakage.harness.targets.base import Traits
from pytest_leakage.harness.targets.run import FILES, PROCESS, RETURNED, Ending, Run
from pytest_leakage.harness.traces.format import Definition, EndLine, Round, ValueLine


class Format1RunLine(Definition, tag="run", kw_only=True):
    """A run with the four channels that format 1 knows."""

    stdout: bytes
    stderr: bytes = b""
    exit: int = 0
    ending: Ending = Ending.EXITED
    files: list[tuple[bytes, bytes]] | None = None

    def as_run(self, traits: Traits) -> Run:
        """The run. For a function, it is an exception or a finished process."""
        if self.ending is Ending.RAISED:
            return Run.of(self.ending, {RETURNED: self.stderr.decode(errors="backslashreplace")})
        files = None if self.files is None else {os.fsdecode(name): data for name, data in self.files}
        run = Run(self.stdout, self.stderr, self.exit, self.ending, files)
        return Run.returning(run) if RETURNED in traits.channels else run


Line = Round | Format1RunLine | ValueLine | EndLine


def migrated_header(header: dict[str, Any]) -> dict[str, Any]:
    """The first line, with what format 1 left to be inferred from the kind of subject."""
    kind = header["subject"]["kind"]
    traits = Traits(
        channels=(RETURNED,) if kind == "callable" else PROCESS,
        side_channels=(FILES,),
        ok_exits=tuple(header["ok_exits"]),
        long_lived=kind != "command",
        restartable=kind != "callable",
    )
    # It does not say whether the secrets had labels, and secrets that are numbers seldom do.
    labelled = not all(label.lstrip("-").isdecimal() for label in header["secrets"])
    return header | {"traits": msgspec.to_builtins(traits), "kept": [], "labelled": labelled}


def migrated_end(end: EndLine) -> EndLine:
    """The last line. Format 1 lists only the guards that had something to test."""
    missing = [name for name in (REPLAY, CLOCK) if all(guard.name != name for guard in end.guards)]
    because = "the check that saved the runs had no use for it"
    return msgspec.structs.replace(end, guards=[*end.guards, *(does_not_apply(name, because) for name in missing)])
