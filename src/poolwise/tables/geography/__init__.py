"""Boundaries from a GeoJSON file, and whether they and the strata's coordinates make sense together."""
