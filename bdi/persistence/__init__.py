"""The state of agents as records: its schema, writing it, and going on from it."""
