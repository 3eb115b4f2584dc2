"""One function for each command: read, infer, wrap."""
