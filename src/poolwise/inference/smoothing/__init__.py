"""Priors from neighbouring periods and places: each stratum's prior is what all the others predict for it."""
