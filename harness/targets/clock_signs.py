"""Signs that a program seeds its coins from the clock. They only decide how long the clock guard watches it."""

import re
from collections.abc import Iterable
from pathlib import Path

MAX_BYTES = 2**17
"""Larger programs, such as interpreters, name these functions whether or not they use them."""
SEEDS = re.compile(rb"\0_?(?:srand|srandom|srand48)\0")
READS_CLOCK = re.compile(rb"\0_?(?:time|__time64|gettimeofday|clock_gettime)\0")
IN_SOURCE = re.compile(rb"(?:seed|srand|Random|_rng|RandomState) ?\([^\n]{0,40}?(?:time|now)|RANDOM=\S*date", re.I)


def seeds_from_clock(words: Iterable[bytes], files: Iterable[Path]) -> bool:
    texts = [*words, *map(_read, files)]
    return any(IN_SOURCE.search(text) or (SEEDS.search(text) and READS_CLOCK.search(text)) for text in texts)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_BYTES else b""
    except (OSError, ValueError):
        return b""
