"""The options, in typed groups, and their parsers."""
