"""`poolwise plan screen`."""

from functools import partial

from poolwise.api.command import command
from poolwise.api.options.designs import PrevalenceOption
from poolwise.api.options.source import ConfigOption
from poolwise.api.steps.plans import DesignOptions, plan_result
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.screening import screening_picture
from poolwise.output.narrative.screening import screening_words
from poolwise.output.result import Result
from poolwise.planning.screening.dorfman import best_sizes


class ScreenOptions(PrevalenceOption, DesignOptions, ConfigOption):
    pass


@command(ScreenOptions)
def screen(options: ScreenOptions) -> Result:
    """Find the pool size for two-stage screening, in which each member of a positive pool is retested.

    >>> plan = screen(prevalence=0.01)
    >>> plan["size"][0].item(), plan["tests_per_individual"][0].round(4).item()
    (11, 0.1956)
    """
    prevalence, assay = options.prevalence, options.assay
    plan = best_sizes(prevalence, options.sizes, assay, options.costs)
    plot = Plot(partial(screening_picture, prevalence, assay))
    return plan_result(options, plan.table, screening_words(prevalence, assay, plan), plot)
