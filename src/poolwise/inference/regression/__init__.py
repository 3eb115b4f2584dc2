"""Prevalence as a function of covariates and random effects."""
