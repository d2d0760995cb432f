"""Runs a command for subprocess-tee: relay.py SECONDS STDIN_FILE CI_PATTERN COMMAND...

subprocess-tee has no time-out, stops reading at a line that is not UTF-8, and leaves its child running when
interrupted. This script escapes what is not plain text, and kills the command's process group when its
time is up or our own stdin closes. It runs on its own, with the standard library alone.
"""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

LINE_BYTES = 2**16
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _copy(source: IO[bytes], sink: int, ci_command: str) -> None:
    with suppress(OSError), open(sink, "wb", closefd=False) as out:
        while line := source.readline(LINE_BYTES):
            text = line.removesuffix(b"\n").decode(errors="backslashreplace")
            text = CONTROL.sub(lambda char: ascii(char[0])[1:-1], text)
            text = re.sub(ci_command, lambda found: f"{found[0][:-1]}\\x{ord(found[0][-1]):x}", text)
            out.write(text.encode() + b"\n")
            out.flush()


def main(seconds: str, stdin_file: str, ci_command: str, *argv: str) -> int:
    signal.signal(signal.SIGINT, lambda *_: None)  # The parent decides, by closing our stdin.
    try:
        with Path(stdin_file).open("rb") as stdin:
            child = subprocess.Popen(argv, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0)
    except OSError as error:
        print(f"cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
        return 127

    def kill() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)

    def kill_with_parent() -> None:
        os.read(0, 1)
        kill()

    threading.Thread(target=kill_with_parent, daemon=True).start()
    pipes = (child.stdout, 1), (child.stderr, 2)
    copies = [threading.Thread(target=_copy, args=(*pipe, ci_command), daemon=True) for pipe in pipes]
    for copy in copies:
        copy.start()
    try:
        child.wait(float(seconds))
    except subprocess.TimeoutExpired:
        print(f"timed out after {float(seconds):g} s", file=sys.stderr)
    kill()
    for copy in copies:
        copy.join(1)
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
