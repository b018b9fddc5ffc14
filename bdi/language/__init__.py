"""Plan files: text to the model."""
