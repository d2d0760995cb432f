"""Programs as targets: a process per run, or one that answers line by line."""
