"""`poolwise.posterior`: the posterior of one sample, as a distribution. It is in Python only."""

from typing import Any

from poolwise.api.command import command
from poolwise.api.objects.distribution import Posterior
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option
from poolwise.api.options.method import AbsenceOption
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.steps.dispersion import dispersion_notices
from poolwise.api.steps.reading import context, read_survey
from poolwise.api.steps.targets import check_one_target
from poolwise.errors import InputError, listed, mention
from poolwise.inference.strata.priors import DefaultPrior, Prior


def _prior_or_posterior(value: Any) -> Prior | Posterior:
    return value if isinstance(value, Posterior) else parse.prior(value)


class PosteriorOptions(SurveyOptions, AbsenceOption):
    prior: Option[str | Prior | Posterior, Prior | Posterior | None] = Option(
        _prior_or_posterior, "PRIOR", "Prior", "beta:A,B or pool-beta:A,B[,SIZE] or jeffreys, or an earlier posterior."
    )


@command(PosteriorOptions)
def posterior(options: PosteriorOptions) -> Posterior:
    """The posterior of the prevalence in one sample: a table of pools, or counts of one size or (as lists) of several.

    An earlier posterior may be the prior, for new pools from the same population at the same prevalence.

    >>> sample = posterior(positives=3, pools=24, size=7, prior="beta:1,176")
    >>> round(sample.mean(), 6), round(sample.cdf(0.02), 4)
    (0.011911, 0.9032)
    >>> earlier = posterior(positives=1, pools=10, size=7, prior="beta:1,176")
    >>> round(posterior(positives=2, pools=14, size=7, prior=earlier).mean(), 6)
    0.011911
    """
    survey = read_survey(options)
    check_one_target(options, survey.strata, "A posterior")
    if survey.strata.count > 1:
        raise InputError(
            f"A posterior is for one sample, and here are {survey.strata.count:,} strata of "
            f"{listed(list(survey.strata.columns))}.",
            "where",
            f"Choose one with {mention('where')}, or name no strata to take all the pools together.",
        )
    if isinstance(options.prior, Posterior):
        reason = "cannot go with an earlier posterior, which has its own chance of absence"
        options.refuse(PosteriorOptions.prior_absent, reason=reason, remedy="Give it with the first sample only.")
        prior, absent = options.prior._as_prior(), options.prior.prob_absent()
    else:
        prior, absent = (options.prior or DefaultPrior()).fitted(survey.counts), options.prior_absent or 0.0
    return Posterior(survey.counts, prior, absent, **context(*survey.sheets, notices=dispersion_notices(survey)))
