"""The goal-plan tree and the possible conflicts that `bdi graph` draws."""
