"""Exact channels from models in the PRISM language, and our own models."""

from pathlib import Path

from pytest_leakage.protocols.prism.reader import prism_channel

DINING_MODEL = Path(__file__).with_name("dining.pm")
CROWDS_MODEL = Path(__file__).with_name("crowds.pm")

__all__ = ["CROWDS_MODEL", "DINING_MODEL", "prism_channel"]
