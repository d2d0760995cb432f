"""The pytest plugin. Until a check runs, it imports only pytest and the standard library."""

import pytest

from pytest_leakage.harness.plugin import options
from pytest_leakage.harness.plugin.collection import Collection
from pytest_leakage.harness.plugin.gathering import ResultGatherer
from pytest_leakage.harness.plugin.recording import CheckRecorder


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "leakage(bound=..., ...): defaults for the leakage and graph checks of this test."
    )
    if config.getoption("help"):
        return
    chosen = options.ChosenOptions(config)
    recording = CheckRecorder(config, chosen)
    config.pluginmanager.register(recording, "leakage-recording")
    config.pluginmanager.register(Collection(chosen), "leakage-collection")
    if not hasattr(config, "workerinput"):  # Under xdist, only the controller writes.
        config.pluginmanager.register(ResultGatherer(config, chosen, recording.take), "leakage-gathering")
