"""Real services: starting a server, asking it over HTTP, and listening in on its traffic."""

from pytest_leakage.harness.targets.service.http import Http
from pytest_leakage.harness.targets.service.server import Service
from pytest_leakage.harness.targets.service.wire import Wire

__all__ = ["Http", "Service", "Wire"]
