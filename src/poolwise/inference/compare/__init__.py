"""Differences and ratios between the prevalences of two groups."""
