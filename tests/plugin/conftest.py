import pytest

# pytester forgets the modules that a test imported, and numpy cannot be imported twice.
import pytest_leakage.harness.checks.graph
import pytest_leakage.harness.checks.leakage
import pytest_leakage.harness.checks.traces
import pytest_leakage.harness.plugin.publishing  # noqa: F401


@pytest.fixture
def run_pytest(pytester, monkeypatch):
    """Runs pytest on the pytester's folder, with this plugin alone unless others are asked for."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(*args, spawn=False):
        start = pytester.runpytest_subprocess if spawn else pytester.runpytest_inprocess
        return start("-p", "leakage", *args)

    return run
