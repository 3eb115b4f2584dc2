"""The table of each command: its columns, in their order, and their roles."""
