"""Runs targets, observes them, bounds what they leak, and plugs the checks into pytest."""
