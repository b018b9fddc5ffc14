"""Observing agents: the interface for it, subscribers, and the writing and reading of traces."""
