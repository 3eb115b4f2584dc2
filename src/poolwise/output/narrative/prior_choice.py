"""A chosen prior in words. It is spelled as flags in every interface, since that is the text to paste."""

import math

from poolwise.errors import as_flag
from poolwise.inference.strata.priors import Beta
from poolwise.output.display import counted, percent, shown
from poolwise.output.narrative.plans import PlanWords
from poolwise.planning.designs.prior_choice import ChosenPrior, PriorChoice


def _gain(chosen: ChosenPrior, low: float, high: float) -> str:
    share = f"{shown(chosen.mse_ratio, 3)} of the default method's"
    if low < high:
        return f"From {percent(low)} to {percent(high)}, its MSE is at most {share}."
    return (
        f"This assumes that the true prevalence is {percent(low)}: there its MSE is {share}. If you do not know the "
        "prevalence, give a range."
    )


def _losses(chosen: ChosenPrior) -> str:
    if chosen.mse_ratio > 1:
        return f"No prior beats the default over all of that, so prefer to leave {as_flag('prior')} out."
    ends = {"below": chosen.loses_below, "above": chosen.loses_above}
    where = " and ".join(f"{side} {percent(end)}" for side, end in ends.items() if not math.isnan(end))
    return f"It starts to lose to the default {where}." if where else ""


def chosen_prior_words(design: PriorChoice, chosen: ChosenPrior, low: float, high: float) -> PlanWords:
    flags = as_flag("prior", str(chosen.prior))
    if design.estimator.name != "mean":
        flags += f" {as_flag('estimator', design.estimator.name)}"
    return PlanWords(
        "A prior for the design",
        f"The best is {flags}. {_gain(chosen, low, high)} {_losses(chosen)}".rstrip(),
        f"MSEs are exact sums over the outcomes of {counted(design.pools, 'pool')} of {design.size}.",
    )


def chosen_prior_notices(chosen: ChosenPrior) -> tuple[str, ...]:
    if not chosen.at_least_beta:
        return ()
    return ("The MSE still falls as beta nears 0, so this is only the least beta that was tried.",)


def belief_words(belief: Beta, guess: float, at_most: float, sure: float) -> PlanWords:
    return PlanWords(
        "A prior from a belief",
        f"Use {as_flag('prior')} {belief}. It peaks at {percent(guess)}, and is {percent(sure)} sure of at most "
        f"{percent(at_most)}.",
        "The Beta distribution with that mode and that quantile.",
    )
