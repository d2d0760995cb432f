"""How many people in a released graph can be named, and why."""
