"""What `estimate` says, and what other commands say likewise of strata, totals and verdicts."""

from collections.abc import Sequence

import numpy as np

from poolwise.errors import mention, quoted
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.inference.strata.method import Method
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags
from poolwise.output.display import counted, level_text, sentences, shown
from poolwise.output.narrative.answers import (
    SMALLER_POOLS,
    highest_words,
    is_saturated,
    tally,
    verdict_clause,
    verdicts_words,
)
from poolwise.output.narrative.methods import in_units, interval_words
from poolwise.output.narrative.notes import UNBOUNDED
from poolwise.output.narrative.tested import positive_words
from poolwise.output.table import ResultTable
from poolwise.tables.parsing.column import Column


def by_strata_words(subject: str, strata: Sequence[str]) -> str:
    return f"{subject} by {', '.join(strata)}" if strata else subject


def title(strata: Sequence[str], clustered: bool) -> str:
    return by_strata_words("Mean prevalence over clusters" if clustered else "Prevalence", strata)


def summary(
    method: Method,
    table: ResultTable,
    counts: Counts,
    is_total: Flags | None,
    per: float,
    target: Column | None = None,
    whole: str = "",
    answer: str = "",
) -> str:
    """`table` has one row a stratum or total, by one method. `counts` are those of the strata alone, as is `target`.

    `whole` is what there is to say of the whole population, which comes before the verdicts of its strata. `answer`
    takes the place of the sentence on the highest stratum.
    """
    # Each target has the same individuals, so they are not added up.
    tested = [] if target else [counted(counts.individuals.sum(), "individual")]
    if table.labels:
        tested.append(counted(counts.strata, "stratum"))
    counted_words = f"{positive_words(counts, target)} ({' in '.join(tested)})."
    if not table.labels:
        return sentences(_one_sample_words(method, table, per), counted_words)

    def figures(row: int) -> str:
        return _figures(method, table["estimate"][row], table["lower"][row], table["upper"][row], per)

    singles = np.arange(len(table)) if is_total is None else np.flatnonzero(~is_total)
    opening = whole or answer
    if not opening:
        opening = highest_words(table, singles, "estimate", "estimated prevalence", table.labels, figures)
    judged = ""
    if method.threshold is not None and whole:
        judged = f"Single strata: {tally(table['verdict'][singles])}."
    elif method.threshold is not None:
        judged = verdicts_words(table, singles, in_units(method.threshold * per, per))
    return sentences(opening, judged, counted_words)


def _one_sample_words(method: Method, table: ResultTable, per: float) -> str:
    estimate, lower, upper = (table[name][0] for name in ("estimate", "lower", "upper"))
    if np.isnan(upper):
        return ""
    verdict = None if method.threshold is None else table["verdict"][0]
    if is_saturated(table, 0):
        least = f": the prevalence is likely to be at least {in_units(lower, per)}" if lower > 0 else ""
        return (
            f"Every pool was positive, so the data give only a lower limit{least} "
            f"({_limits(method, lower, upper, per)}){_verdict(method, verdict, per)}. The estimate of "
            f"{in_units(estimate, per)} says little: {SMALLER_POOLS}."
        )
    text = estimate_words(method, (estimate, lower, upper), verdict, per, "estimated")
    if UNBOUNDED in (table["note"][0] or ""):
        text += " The data set no upper limit: with a sensitivity this uncertain, every pool may be infected."
    return text


def _limits(method: Method, lower: float, upper: float, per: float) -> str:
    # "2 to 5 per 1,000" gives its unit once.
    shares_a_unit = method.bound == "both" and per not in (1, 100)
    lower_words = shown(float(lower), 3) if shares_a_unit else in_units(lower, per)
    return interval_words(method, lower_words, in_units(upper, per))


def _figures(method: Method, estimate: float, lower: float, upper: float, per: float) -> str:
    if np.isnan(upper):
        return in_units(estimate, per)
    return f"{in_units(estimate, per)} ({_limits(method, lower, upper, per)})"


def _verdict(method: Method, verdict: str | None, per: float) -> str:
    return "" if method.threshold is None else verdict_clause(verdict, in_units(method.threshold * per, per))


def estimate_words(method: Method, figures: Sequence[float], verdict: str | None, per: float, kind: str) -> str:
    """`figures` are the estimate and its limits, in the units of `per`."""
    estimate, lower, upper = figures
    return f"The {kind} prevalence is {_figures(method, estimate, lower, upper, per)}{_verdict(method, verdict, per)}."


def history_notices(table: ResultTable, years: int | None) -> tuple[str, ...]:
    if not years or table["history_years"].any():
        return ()
    return (
        f"{mention('history')} found no earlier year with the same stratum and time of year, so its column is blank. "
        f"Add earlier years to the table, and do not filter them out with {mention('where')}.",
    )


def no_total_over_targets(target: str) -> str:
    return f"None was taken over {quoted(target)}, which would count a pool once for each target."


def rollup_words(totals: bool, earlier_years: int | None, target: str | None = None) -> str:
    parts = []
    if totals:
        parts.append("Totals were estimated from all the pools that they cover, as one sample.")
    if totals and target:
        parts.append(no_total_over_targets(target))
    if earlier_years:
        years = counted(earlier_years, "year")
        parts.append(f"History is the mean of the same period's estimates in the previous {years}.")
    return " ".join(parts)


def cluster_model_words(levels: Sequence[str], prior: ClusterPrior) -> str:
    if prior.intercept:
        centre = f"a {prior.intercept} prior on its mean, as in PoolTestR"
    else:
        centre = "the prior of an unclustered sample, Beta(1, (k + 1) / 2), on the mean prevalence over clusters"
    spread = f"a half-{prior.sd} prior" if prior.sd else "a prior that is nearly flat up to 2"
    return (
        f"The logit of the prevalence was taken to vary normally between clusters ({', then '.join(levels)}), "
        f"with {spread} on its total SD, uniform shares of the variance, and {centre}. "
        "The posterior was integrated numerically, without sampling."
    )


def cluster_method_words(method: Method) -> str:
    limits = "posterior quantiles"
    if method.interval == "guarded":
        limits = "the posterior's, widened so that its prior supplies no bound that the data do not"
    return (
        "The estimate is the posterior median of the mean prevalence over clusters, or 0 where no pool was positive. "
        f"The {level_text(method.level)} limits are {limits}."
    )
