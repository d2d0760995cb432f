"""Everything that guesses a secret or defends against a guess."""
