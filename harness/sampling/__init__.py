"""Taking runs: which secrets, in which order, and when to stop."""
