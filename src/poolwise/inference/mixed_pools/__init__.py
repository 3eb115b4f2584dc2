"""Strata whose individuals were pooled together, so that each prevalence rests on their joint likelihood."""
