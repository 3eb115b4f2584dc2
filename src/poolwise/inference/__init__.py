"""Priors, posteriors, classical methods, comparisons, clusters and regression, on plain arrays."""
