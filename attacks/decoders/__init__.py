"""Learning to guess a secret from outputs that never repeat."""
