"""Turn privacy claims into tests."""
