"""Keeps a system in a store: when to commit, the host's calls, pauses, and the thread that writes."""
