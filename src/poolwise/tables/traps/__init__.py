"""Trap catches and their effort, and their join with the pools."""
