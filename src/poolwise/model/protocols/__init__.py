"""Tests that share individuals: retests, nested pools and arrays. Given who is infected, tests are independent.

`protocol` is the data, and `structure` divides it into independent groups, each with a `trellis`. `observations` gives
the likelihood where each individual has its own hazard, and `patterns` where they share one.
"""
