"""Which rows of a table are used, and which belong together."""
