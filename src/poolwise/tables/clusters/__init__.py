"""Pools that come in clusters, such as villages or traps."""
