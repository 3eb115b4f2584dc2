"""Regression of the individual prevalence on covariates, by maximum likelihood."""
