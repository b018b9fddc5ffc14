"""Compiles a parsed program (`bdi.model`) to Python functions, using `ast`. Start reading at `program.Program`."""
