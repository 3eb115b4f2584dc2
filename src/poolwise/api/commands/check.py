"""`poolwise check`: whether positivity rises with pool size as the model says, and whether batches cluster."""

from poolwise.api.command import command
from poolwise.api.options.assay import AssayColumnOptions
from poolwise.api.options.method import LevelOption
from poolwise.api.options.source import ConfigOption
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.steps.dispersion import survey_dispersion
from poolwise.api.steps.reading import context, read_survey
from poolwise.api.steps.targets import check_one_target
from poolwise.errors import InputError, mention
from poolwise.inference.size_check import check_sizes, unchecked_sizes
from poolwise.output.columns.check import check_table
from poolwise.output.figures.check import positivity_picture
from poolwise.output.figures.pictures import Plot
from poolwise.output.narrative import check as words
from poolwise.output.narrative import dispersion as dispersion_words
from poolwise.output.narrative.methods import assay_words, signed
from poolwise.output.narrative.tested import with_sizes
from poolwise.output.result import Result


class CheckOptions(SurveyOptions, LevelOption, AssayColumnOptions, ConfigOption):
    pass


@command(CheckOptions)
def check(options: CheckOptions) -> Result:
    """Test whether positivity rises with pool size as the model says, and whether batches of pools cluster.

    The exponent is 1 if it does, and less if large pools fall short, as dilution would make them.
    Strata each keep their own prevalence in one common test. Where rows count pools, dispersion is
    the variance between rows over that of independent pools.

    >>> check(positives=[10, 12], pools=[100, 100], size=[5, 50])["exponent"].round(2)
    array([0.08, 0.08])
    """
    reason = "gives no pool's own size, and it is sizes that are checked"
    options.refuse(
        CheckOptions.individuals, reason=reason, remedy=f"Use a table that has them, with {mention('size')}."
    )
    options.need_known_accuracy("The check")
    options.need_independent_pools("The check")
    survey = read_survey(options)
    check_one_target(options, survey.strata, "The check")
    sizes, dispersion = check_sizes(survey.counts, options.level), survey_dispersion(survey)
    if not sizes and not dispersion:
        raise InputError(
            "The check needs pools of more than one size, some positive and some negative, within a stratum; or "
            "several rows that count pools of one size, with at least two pools of each result.",
            remedy=f"Use fewer {mention('by')}, or more data.",
        )
    findings = [words.summary(sizes, options.level) if sizes else words.SIZES_UNCHECKED]
    methods = [words.METHOD] if sizes else []
    advice: tuple[str, ...] = ()
    if dispersion:
        is_clustered = dispersion.p_value < 1 - options.level
        findings.insert(0, dispersion_words.summary(dispersion, is_clustered))
        methods.insert(0, dispersion_words.method_words(dispersion))
        if is_clustered:
            advice = (dispersion_words.ADVICE, words.SIZES_IN_DOUBT) if sizes else (dispersion_words.ADVICE,)
    found = sizes or unchecked_sizes(survey.counts)
    return Result(
        words.TITLE_WITH_CLUSTERING if dispersion else words.TITLE,
        check_table(found, dispersion, options.level),
        summary=with_sizes(" ".join(findings), survey.counts),
        method=signed(*methods, assay_words(found.counts)),
        figures=(Plot(positivity_picture),),
        **context(*survey.sheets, notices=(*advice, *words.dilution_notices(sizes, options.level))),
    )
