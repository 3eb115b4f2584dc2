"""Priors in words."""

from poolwise.inference.strata.learned_prior import LearnedPrior
from poolwise.inference.strata.priors import Beta, DefaultPrior, Jeffreys, PoolBeta, Prior
from poolwise.output.display import percent


def beta_words(alpha: float, beta: float, of_pools: bool = False) -> str:
    """What a Beta prior says.

    >>> beta_words(1, 100)
    'a prevalence of about 0.99%, held as firmly as if 101 individuals had been tested'
    """
    mean, worth = percent(alpha / (alpha + beta)), f"{float(f'{alpha + beta:.3g}'):,.12g}"
    if of_pools:
        return f"about {mean} of pools infected, held as firmly as if {worth} pools had been tested"
    return f"a prevalence of about {mean}, held as firmly as if {worth} individuals had been tested"


def prior_description(prior: Prior) -> str:
    """For a methods paragraph."""
    match prior:
        case DefaultPrior():
            return "a Beta(1, (k + 1) / 2) prior, where k is the pool size of the average individual"
        case Beta(alpha, beta):
            return f"a Beta({alpha:g}, {beta:g}) prior on the prevalence ({beta_words(alpha, beta)})"
        case PoolBeta(alpha, beta, size):
            pool = f"a pool of {size}" if size else "a pool"
            meaning = beta_words(alpha, beta, of_pools=True)
            return f"a Beta({alpha:g}, {beta:g}) prior on the chance that {pool} is infected ({meaning})"
        case Jeffreys():
            return "Jeffreys's prior for the pools tested"
        case LearnedPrior():
            alpha, beta = prior.typical_shapes
            return (
                "a Beta prior whose parameters were learned from all the strata by their marginal likelihood "
                f"(about Beta({alpha:.3g}, {beta:.4g})), with the uncertainty in them integrated out"
            )
    if prior.per_stratum:
        return "as each stratum's prior what all the other strata predict for it"
    return f"the prior {prior}"


def prior_notices(prior: Prior) -> tuple[str, ...]:
    """What was learned, if anything."""
    if not isinstance(prior, LearnedPrior):
        return ()
    alpha, beta = prior.typical_shapes
    low, high = prior.typical_range(0.9)
    return (
        f"Learned from {prior.strata:,} strata: about beta:{alpha:.3g},{beta:.4g}, which is {beta_words(alpha, beta)}. "
        f"It puts 90% of strata between {percent(low, 2)} and {percent(high, 2)}.",
    )
