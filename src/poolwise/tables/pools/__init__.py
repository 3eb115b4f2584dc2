"""A table of pools, checked and reduced to counts."""
