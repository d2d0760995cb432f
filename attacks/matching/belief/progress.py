"""Progress of a stage as a part of the whole."""

from collections.abc import Callable

Progress = Callable[[float], None]


def between(progress: Progress, low: float, high: float) -> Progress:
    return lambda fraction: progress(low + (high - low) * fraction)


def part(progress: Progress, index: int, parts: int) -> Progress:
    return between(progress, index / parts, (index + 1) / parts)
