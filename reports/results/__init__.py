"""Plain, frozen result objects. Their fields are the JSON format."""
