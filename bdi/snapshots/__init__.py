"""Saving all that agents are doing as JSON, and going on from it."""
