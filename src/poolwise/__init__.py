"""Estimate prevalence from pooled (group) tests."""
