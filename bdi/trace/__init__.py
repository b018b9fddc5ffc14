"""Writing what agents do to a trace, and the format of its records."""
