"""A reader for each format other than the edge list."""
