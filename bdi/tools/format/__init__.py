"""Plan files, laid out again: `bdi fmt`."""
