"""Roots, quadrature and grids, for many problems at once. Nothing here knows of pools."""
