"""The surroundings of our own tests. The examples run without them, as a user's tests would."""

import gc

import pytest

from pytest_leakage.harness import scope

# The suite makes very many objects, and at Python's default threshold it spends much time collecting garbage.
gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _unreported_checks():
    """Most checks in this suite leak on purpose, and do not belong in its own summary."""
    with scope.entered(scope.Scope(folders=scope.current().folders)):
        yield


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path_factory, monkeypatch):
    """Checks watch the temporary folder for files, and other tests and programs write to the shared one."""
    folder = str(tmp_path_factory.mktemp("temporary"))
    monkeypatch.setenv("TMPDIR", folder)
    monkeypatch.setattr("tempfile.tempdir", folder)


@pytest.fixture(autouse=True)
def _no_waiting_for_the_clock(request, monkeypatch):
    """A deterministic program is held for two ticks of the clock. Only the tests of that need wait."""
    if not request.node.get_closest_marker("real_clock"):
        monkeypatch.setattr("pytest_leakage.harness.guards.clock.TICKS", 0)
        monkeypatch.setattr("pytest_leakage.harness.sampling.rehearsal.PAUSE_SECONDS", 0)
