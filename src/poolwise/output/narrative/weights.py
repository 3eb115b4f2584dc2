"""What `estimate` says of population-weighted totals."""

from collections.abc import Sequence

import numpy as np

from poolwise.errors import listed, mention, quoted
from poolwise.inference.strata.method import Estimates
from poolwise.inference.verdicts import verdicts
from poolwise.numerics.arrays import Ints
from poolwise.output.narrative.answers import tally
from poolwise.output.narrative.estimate import estimate_words, no_total_over_targets
from poolwise.output.narrative.methods import in_units


def summary(found: Estimates, overall: Ints, per: float) -> str:
    """`overall` are the rows that cover the whole population: one, or one for each period and target."""
    method = found.methods[0]
    estimate, lower, upper = (found[name][overall] for name in ("estimate", "lower", "upper"))
    if np.isnan(upper).all():
        return "There is no population-weighted figure for the whole."
    judged = None if method.threshold is None else verdicts(lower, upper, method.threshold)
    if len(overall) == 1:
        figures = estimate[0] * per, lower[0] * per, upper[0] * per
        return estimate_words(method, figures, None if judged is None else judged[0], per, "population-weighted")
    lowest, highest = (in_units(float(extreme(estimate)) * per, per) for extreme in (np.nanmin, np.nanmax))
    text = f"The {(~np.isnan(upper)).sum():,} population-weighted figures for the whole run from {lowest} to {highest}."
    if judged is not None and method.threshold is not None:
        text += f" Against the threshold of {in_units(method.threshold * per, per)}: {tally(judged)}."
    return text


def method_words(weight: str, kept: Sequence[str], target: str | None, clustered: bool) -> str:
    """`kept` are the stratum columns over which no total was taken."""
    estimate = "the posterior median" if clustered else "the weighted mean of their estimates"
    sentences = [
        f"Totals are means of the strata's prevalences, weighted by {quoted(weight)}, with the populations taken as "
        f"known and the strata as independent. Their estimate is {estimate}. Their limits are quantiles of the "
        "profile posterior of that mean, widened to the limits of its profile likelihood."
    ]
    if times := [name for name in kept if name != target]:
        sentences.append(f"None was taken over {listed(times)}, since periods do not divide a population.")
    if target:
        sentences.append(no_total_over_targets(target))
    return " ".join(sentences)


def untested_notices(totals: int) -> tuple[str, ...]:
    if not totals:
        return ()
    return (
        f"Weighted totals ({totals:,}) are blank, since one of their strata has a population but no tested pool. "
        f"For the rest of the population, leave that stratum out with {mention('where')}.",
    )


def shared_weight_notices(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        f"{mention('weight')} is the same for each {quoted(name)}, so totals count them equally, and add that "
        f"population once for each. If it is one that they share, leave {quoted(name)} out of {mention('by')}."
        for name in names
    )
