"""Saying where a leak is. Nothing here affects a verdict."""
