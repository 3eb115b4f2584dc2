"""`poolwise plan prior`."""

from functools import partial
from typing import Literal, TypeAlias, get_args

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayOptions
from poolwise.api.options.declaring import Option, Options, choice
from poolwise.api.options.designs import ConfidenceOption, PoolsOption, PrevalenceRangeOption, SizeOptions
from poolwise.api.options.estimators import BAYESIAN
from poolwise.api.options.inputs import Number, Numbers, Whole
from poolwise.api.options.source import ConfigOption
from poolwise.api.options.units import NO_UNIT, PERCENT
from poolwise.errors import InputError, mention
from poolwise.output.columns.plans import belief_table, chosen_prior_table
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.prior_choice import belief_picture, mse_ratio_picture
from poolwise.output.narrative.methods import signed
from poolwise.output.narrative.prior_choice import belief_words, chosen_prior_notices, chosen_prior_words
from poolwise.output.result import Result
from poolwise.planning.designs.detection import USUAL_CONFIDENCE
from poolwise.planning.designs.prior_choice import PriorChoice, from_belief

Family: TypeAlias = Literal["beta", "pool-beta"]
BayesianName: TypeAlias = Literal["mode", "mean", "median", "relative", "mean-approx", "relative-approx"]


class PriorDesignOptions(Options):
    prevalence: Option[Numbers, tuple[float, float] | None] = PrevalenceRangeOption.prevalence.but(required=False)
    pools: Option[Whole, int | None] = PoolsOption.pools.but(section="")
    size: Option[Whole, int | None] = SizeOptions.size.but()
    alpha: Option[Number, float | None] = Option(
        parse.within(0, 1e6, "(]"), "A", "Alpha", "The prior's alpha (default: 1, or the best for a range).",
        unit=NO_UNIT,
    )  # fmt: skip
    prior: Option[Family, Family | None] = choice(
        get_args(Family), "NAME", "Kind of prior", "beta (the default) or pool-beta."
    )
    estimator: Option[BayesianName, BayesianName | None] = choice(
        BAYESIAN, "NAME", "Estimator", f"{', '.join(BAYESIAN)} (default: mean)."
    )


class BeliefOptions(ConfidenceOption, section="A belief"):
    guess: Option[Number, float | None] = Option(
        parse.within(0, 1, "[)"), "P", "Best guess", f"The likeliest prevalence, in place of {mention('prevalence')}.",
        unit=PERCENT,
    )  # fmt: skip
    at_most: Option[Number, float | None] = Option(
        parse.prevalence, "P", "At most",
        f"A prevalence that you are sure, to {mention('confidence')}, is not exceeded.", unit=PERCENT,
    )  # fmt: skip


class PriorOptions(PriorDesignOptions, AssayOptions, BeliefOptions, ConfigOption):
    pass


def _missing(options: PriorOptions, *names: str) -> InputError:
    name = next(name for name in names if not options.has(options.declared[name]))
    return InputError(f"{mention(name)} is needed.", name)


@command(PriorOptions)
def prior(options: PriorOptions) -> Result:
    """Choose a Beta prior, and give the text that asks for it.

    For one prevalence, it has the least MSE there, as in the thesis. For a range, it has the least worst-case
    MSE relative to the default method. For a guess and a limit, it is the Beta that says just that.

    >>> prior(prevalence=0.01, pools=25, size=10)["beta"].round().item()
    174.0
    """
    if options.guess is not None or options.at_most is not None:
        return _from_belief(options)
    options.refuse(PriorOptions.confidence, reason=f"needs {mention('guess')} and {mention('at_most')}")
    if not (options.prevalence and options.pools and options.size):
        raise _missing(options, "prevalence", "pools", "size")
    assay, estimator = options.assay, BAYESIAN[options.estimator or "mean"]
    assay.check_sizes(options.size)
    design = PriorChoice(options.pools, options.size, assay, estimator, on_pools=options.prior == "pool-beta")
    low, high = options.prevalence
    chosen = design.chosen(low, high, options.alpha)
    words = chosen_prior_words(design, chosen, low, high)
    return Result(
        words.title,
        chosen_prior_table(chosen, estimator.name),
        summary=words.summary,
        method=signed(words.basis),
        notices=chosen_prior_notices(chosen),
        figures=(Plot(partial(mse_ratio_picture, design, chosen.prior, low, high)),),
    )


def _from_belief(options: PriorOptions) -> Result:
    guess, at_most, sure = options.guess, options.at_most, options.confidence or USUAL_CONFIDENCE
    if guess is None or at_most is None:
        raise _missing(options, "guess", "at_most")
    imperfect = [option for name, option in AssayOptions.declared.items() if getattr(options, name) != 1]
    reason = f"cannot go with {mention('guess')}, which needs no design"
    options.refuse(*PriorDesignOptions.declared.values(), *imperfect, reason=reason)
    if not guess < at_most < sure:
        reason = f"must lie above {mention('guess')}, and below {sure:g}, where even a flat prior would say more"
        options.refuse(PriorOptions.at_most, reason=reason)
    belief = from_belief(guess, at_most, sure)
    words = belief_words(belief, guess, at_most, sure)
    plot = Plot(partial(belief_picture, belief, guess, at_most, sure))
    return Result(words.title, belief_table(belief), summary=words.summary, method=signed(words.basis), figures=(plot,))
