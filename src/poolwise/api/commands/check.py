"""`poolwise check`: whether positivity rises with pool size as the model says."""

from poolwise.api.command import command
from poolwise.api.options.method import LevelOption
from poolwise.api.options.source import AssayColumnOptions, ConfigOption
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.steps.reading import context, read_survey
from poolwise.api.steps.targets import check_one_target
from poolwise.errors import mention
from poolwise.inference.size_check import check_sizes
from poolwise.output.columns.check import check_table
from poolwise.output.figures.check import positivity_picture
from poolwise.output.figures.pictures import Plot
from poolwise.output.narrative import check as words
from poolwise.output.narrative.methods import assay_words, signed
from poolwise.output.narrative.tested import with_sizes
from poolwise.output.result import Result


class CheckOptions(SurveyOptions, LevelOption, AssayColumnOptions, ConfigOption):
    pass


@command(CheckOptions)
def check(options: CheckOptions) -> Result:
    """Test whether positivity rises with pool size as the model says.

    The exponent is 1 if it does, and less if large pools fall short, as dilution would make them.
    Strata each keep their own prevalence in one common test.

    >>> check(positives=[10, 12], pools=[100, 100], size=[5, 50])["exponent"].round(2)
    array([0.08, 0.08])
    """
    reason = "gives no pool's own size, and it is sizes that are checked"
    options.refuse(
        CheckOptions.individuals, reason=reason, remedy=f"Use a table that has them, with {mention('size')}."
    )
    survey = read_survey(options)
    check_one_target(options, survey.strata, "The check")
    found = check_sizes(survey.counts, options.level)
    return Result(
        words.TITLE,
        check_table(found, options.level),
        summary=with_sizes(words.summary(found, options.level), survey.counts),
        method=signed(words.METHOD, assay_words(found.counts)),
        figures=(Plot(positivity_picture),),
        **context(*survey.sheets),
    )
