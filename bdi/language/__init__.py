"""Parses and loads plan files into the definitions of `bdi.model`."""
