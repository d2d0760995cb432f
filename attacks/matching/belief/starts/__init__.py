"""Ways to find the first pairs."""
