"""Config files, and how their options combine with those of a call."""
