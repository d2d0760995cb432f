"""The constant-time check of a native function, by its instruction traces."""
