import functools
import subprocess
from pathlib import Path

import pytest

from pytest_leakage.harness.targets.native import Native, why_untraceable

SOURCE = Path(__file__).with_name("subjects.c")


def pytest_runtest_setup():
    if problem := why_untraceable():
        pytest.skip(problem)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles the subjects with these flags, once."""

    @functools.cache
    def built(*flags):
        library = tmp_path_factory.mktemp("native") / "subjects.so"
        subprocess.run(["cc", *flags, "-shared", "-fPIC", "-pthread", SOURCE, "-o", library], check=True)
        return library

    return built


@pytest.fixture(scope="session")
def subject(build):
    """A `Native` for one of the subjects."""
    return functools.partial(Native, build("-O1", "-g"))


@pytest.fixture(scope="session")
def marked():
    """Where the source says that a subject leaks."""
    lines = SOURCE.read_text().splitlines()
    return lambda name: next(f"subjects.c:{n}" for n, line in enumerate(lines, 1) if f"/* @{name} */" in line)
