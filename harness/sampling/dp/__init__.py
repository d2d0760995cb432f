"""The pairs of a check of differential privacy: making them, searching for them, and taking their runs."""
