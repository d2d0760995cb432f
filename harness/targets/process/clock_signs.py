"""Signs of whether a program reads the clock, or seeds its coins from it. They decide how long the clock guard waits.

Only a small binary that links to the C library alone, and names no function that leads to the clock, is known not to
read it. A script or a binary under 128 KiB shows signs of seeding if it has, say, `srand` beside `time`.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_leakage.harness.targets.base import ClockUse

MAX_BYTES = 2**17
"""Larger programs, such as interpreters, name these functions whether or not they use them."""
SEEDS = re.compile(rb"\0_?(?:srand|srandom|srand48)\0")
READS_CLOCK = re.compile(rb"\0_?(?:time|__time64|gettimeofday|clock_gettime)\0")
IN_SOURCE = re.compile(rb"(?:seed|srand|Random|_rng|RandomState) ?\([^\n]{0,40}?(?:time|now)|RANDOM=\S*date", re.I)
REACHES_CLOCK = re.compile(
    rb"\0\w*(?:time|clock|exec[lv]|spawn|system|popen|dlopen|dlsym|syscall|sysinfo|rusage|connect|stat)\w*\0|/proc/"
)
"""The C library's ways to the clock, to other programs, and to files whose times or contents follow the clock."""
LIBRARY = re.compile(rb"\0(lib[\w+-]+)[\w.+-]*\.so[.\d]*(?=\0)")


def clock_use(program: Path, arguments: Sequence[str], cwd: str | None) -> ClockUse:
    """What the program's file, its arguments and the files that they name suggest."""
    binary = _read(program)
    texts = [binary, *map(os.fsencode, arguments), *(_read(Path(cwd or "", word)) for word in arguments)]
    if any(IN_SOURCE.search(text) or (SEEDS.search(text) and READS_CLOCK.search(text)) for text in texts):
        return ClockUse.SEEDS
    # A small binary that links to the C library alone names every function of it that it can call.
    plain_c = binary.startswith(b"\x7fELF") and set(LIBRARY.findall(binary)) in ({b"libc"}, {b"libc", b"libm"})
    return ClockUse.NEVER if plain_c and not REACHES_CLOCK.search(binary) else ClockUse.UNKNOWN


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_BYTES else b""
    except (OSError, ValueError):
        return b""
