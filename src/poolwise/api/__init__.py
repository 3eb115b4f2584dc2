"""One function for each command: check the options, read, tally, infer, wrap."""
