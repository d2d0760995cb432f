"""Tests of the assumptions that the limits rest on. Each says clear, alarm, or why it does not apply."""
