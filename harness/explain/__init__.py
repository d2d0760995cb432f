"""From a decision to a result: where a leak is, and what to do next. Nothing here affects a verdict."""
