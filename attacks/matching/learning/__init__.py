"""How a release was made from its original, learned from some people whose identity is given."""
