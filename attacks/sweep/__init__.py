"""The settings that a sweep tries, and one try of one."""
