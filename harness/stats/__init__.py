"""Statistics on counts and codes. Nothing here knows of processes or pytest. Units are nats unless named bits."""
