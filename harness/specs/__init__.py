"""Checks written in a *.leakage.toml file."""

from pytest_leakage.harness.specs.loading import load_spec

__all__ = ["load_spec"]
