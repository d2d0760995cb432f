import sys

import pytest
import web_server

from pytest_leakage.harness.targets.service import Service


@pytest.fixture
def server():
    """The small web server, in this process."""
    with web_server.serving() as running:
        yield running


@pytest.fixture
def service():
    """Makes a `Service` of the same server."""
    return lambda *more, **options: Service([sys.executable, "-I", web_server.__file__, "{port}", *more], **options)
