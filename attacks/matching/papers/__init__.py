"""Published attacks, written from their descriptions. docs/attacks.md lists what had to be chosen."""
