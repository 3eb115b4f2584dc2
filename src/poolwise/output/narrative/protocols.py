"""What is said of retests, of each individual's chance, and of pools that mix strata."""

from poolwise.inference.strata.priors import Prior
from poolwise.numerics.arrays import Floats
from poolwise.output.display import counted
from poolwise.output.narrative.priors import prior_description

INDIVIDUALS_TITLE = "Each individual's chance of being infected"
RETESTS_METHOD = (
    "Tests that shared individuals were taken as independent given who was infected, and the likelihood was summed "
    "exactly over all that could have been."
)
MIXED_METHOD = (
    "A stratum that shared pools with others had its profile likelihood: the joint likelihood, with the others at "
    "their best for each of its prevalences. Any prior was applied to that."
)
CHANCES_AT_THE_FIT = "Each individual's chance takes its fitted prevalence as known."


def chances_method(prior: Prior) -> str:
    return (
        "Each individual's chance of being infected was averaged over the posterior of its stratum's prevalence, "
        f"which used {prior_description(prior)}."
    )


def individuals_summary(chances: Floats) -> str:
    return (
        f"Of {counted(len(chances), 'individual')}, {(chances > 0.5).sum():,} are more likely infected than not, "
        f"and {chances.sum():,.1f} are expected to be."
    )


def mixed_summary(mixed: int, not_told_apart: int) -> str:
    if not mixed:
        return "No pool mixed strata."
    text = f"Pools were shared by {counted(mixed, 'stratum')}, and count in each of them."
    if not_told_apart:
        text += (
            f" For {not_told_apart:,} the results give limits but no estimate, since others could stand in for them: "
            "pool them in other proportions, or apart."
        )
    return text
