"""Prevalence from nested clusters, without a sampler.

The model: logit p = mu + sum of sd[level] * Z, with one standard normal Z for each cluster at each level.
"""
