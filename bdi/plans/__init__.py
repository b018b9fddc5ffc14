"""Plan files that come with bdi."""
