"""A chosen prior in words. Its own text, such as beta:1,100, is what every interface takes."""

import math

from poolwise.inference.strata.priors import Beta, PoolBeta
from poolwise.output.display import counted, percent, shown
from poolwise.output.narrative.plans import PlanWords
from poolwise.output.narrative.priors import beta_words
from poolwise.planning.designs.prior_choice import ChosenPrior, PriorChoice


def _gain(chosen: ChosenPrior, low: float, high: float) -> str:
    share = f"{shown(chosen.mse_ratio, 3)} of the default method's"
    if low < high:
        return f"From {percent(low)} to {percent(high)}, its mean squared error (MSE) is at most {share}."
    return (
        f"This assumes that the true prevalence is {percent(low)}: there its mean squared error (MSE) is {share}. "
        "If you do not know the prevalence, give a range."
    )


def _losses(chosen: ChosenPrior) -> str:
    if chosen.mse_ratio > 1:
        return "No prior beats the default over all of that, so prefer the default."
    ends = {"below": chosen.loses_below, "above": chosen.loses_above}
    where = " and ".join(f"{side} {percent(end)}" for side, end in ends.items() if not math.isnan(end))
    return f"It starts to lose to the default {where}." if where else ""


def chosen_prior_words(design: PriorChoice, chosen: ChosenPrior, low: float, high: float) -> PlanWords:
    prior = chosen.prior
    meaning = beta_words(prior.alpha, prior.beta, of_pools=isinstance(prior, PoolBeta))
    estimator = "" if design.estimator.name == "mean" else f" Use it with the estimator {design.estimator.name}."
    return PlanWords(
        "A prior for the design",
        f"The best prior is {prior} ({meaning}).{estimator} {_gain(chosen, low, high)} {_losses(chosen)}".rstrip(),
        f"MSEs are exact sums over the outcomes of {counted(design.pools, 'pool')} of {design.size}.",
    )


def chosen_prior_notices(chosen: ChosenPrior) -> tuple[str, ...]:
    if not chosen.at_least_beta:
        return ()
    return ("The MSE still falls as beta nears 0, so this is only the least beta that was tried.",)


def belief_words(belief: Beta, guess: float, at_most: float, sure: float) -> PlanWords:
    return PlanWords(
        "A prior from a belief",
        f"Use the prior {belief} ({beta_words(belief.alpha, belief.beta)}). It peaks at {percent(guess)}, and is "
        f"{percent(sure)} sure of at most {percent(at_most)}.",
        "The Beta distribution with that mode and that quantile.",
    )
