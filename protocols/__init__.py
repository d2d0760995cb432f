"""Reference protocols as runnable black boxes, each with its exact channel."""
