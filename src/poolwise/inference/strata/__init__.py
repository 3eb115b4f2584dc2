"""One prevalence for each stratum: priors, posteriors, estimators and intervals."""
