"""The formatter behind `bdi fmt`."""
