"""`poolwise.posterior`: the posterior of one sample, as a distribution. It is in Python only."""

from typing import Any

from poolwise.api.command import command
from poolwise.api.objects.distribution import Posterior
from poolwise.api.options.declaring import Option
from poolwise.api.options.inputs import Numbers
from poolwise.api.options.method import AbsenceOption, MethodOptions
from poolwise.api.options.source import AssayColumnOptions, SourceOptions
from poolwise.api.steps.reading import checked_assay
from poolwise.inference.strata.priors import DefaultPrior, Prior
from poolwise.tables.pools.given_counts import typed_counts
from poolwise.tables.pools.layout import Layout
from poolwise.tables.rows.fields import Field


def _needed(option: Option[Any, Any], help: str) -> Option[Numbers, Field]:
    return option.but(help=help, required=True)


class PosteriorOptions(AbsenceOption, AssayColumnOptions):
    positives: Option[Numbers, Field] = _needed(
        SourceOptions.positives, "Positive pools: a number, or a list with one for each size."
    )
    pools: Option[Numbers, Field] = _needed(SourceOptions.pools, "Pools tested, likewise.")
    size: Option[Numbers, Field] = _needed(SourceOptions.size, "Individuals in a pool, likewise.")
    prior: Option[str | Prior, Prior | None] = MethodOptions.prior.but(
        help="beta:A,B or pool-beta:A,B[,SIZE] or jeffreys."
    )


@command(PosteriorOptions)
def posterior(options: PosteriorOptions) -> Posterior:
    """The posterior of the prevalence, given counts of pools of one size or (as lists) of several.

    >>> sample = posterior(positives=3, pools=24, size=7, prior="beta:1,176")
    >>> round(sample.mean(), 6), round(sample.cdf(0.02), 4)
    (0.011911, 0.9032)
    """
    layout = Layout(
        size=options.size,
        positives=options.positives,
        pools=options.pools,
        sensitivity=options.sensitivity,
        specificity=options.specificity,
    )
    counts = typed_counts(layout)
    checked_assay(counts.sensitivity.min(), counts.specificity.min())
    return Posterior(counts, (options.prior or DefaultPrior()).fitted(counts), options.prior_absent or 0.0)
