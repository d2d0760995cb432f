"""Ways to name people that need no matching: ids, order and attributes."""
