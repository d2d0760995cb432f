"""Ways to change a graph before it is published."""
