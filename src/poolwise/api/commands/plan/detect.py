"""`poolwise plan detect`."""

from functools import partial

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options
from poolwise.api.options.designs import ConfidenceOption, PrevalenceOption
from poolwise.api.options.inputs import Whole
from poolwise.api.options.source import ConfigOption
from poolwise.api.steps import plans
from poolwise.errors import mention
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.plans import clustered_picture, detection_picture
from poolwise.output.narrative.plans import clustered_detection_words, detection_words
from poolwise.output.result import Result
from poolwise.planning.designs.clustered.plans import plan_detection
from poolwise.planning.designs.detection import USUAL_CONFIDENCE, Detection


class PopulationOption(Options):
    population: Option[Whole, int | None] = Option(
        parse.whole(1, 10**9), "N", "Population size", "The size of a finite population.", unit="individuals"
    )


class DetectOptions(PrevalenceOption, ConfidenceOption, PopulationOption, plans.SurveyPlanOptions, ConfigOption):
    pass


@command(DetectOptions)
def detect(options: DetectOptions) -> Result:
    """Find the pools needed to detect a prevalence, or the confidence that a clean survey gives.

    >>> detect(prevalence=0.01, size=10, sensitivity=0.9)["pools"].item()
    34
    """
    plans.at_most_one(options, DetectOptions.pools, DetectOptions.confidence)
    if options.size and options.population and options.size > options.population:
        options.refuse(DetectOptions.size, reason=f"is larger than {mention('population')}")

    if options.is_clustered:
        options.refuse(DetectOptions.population, reason=plans.NOT_WITH_CLUSTERS, remedy=plans.CLUSTERED_DESIGN)
        setting = plans.cluster_setting(options)
        plan = plan_detection(setting, options.prevalence, confidence=options.confidence, clusters=options.clusters)
        words = clustered_detection_words(options.prevalence, plan)
        return plans.plan_result(options, plan.table, words, Plot(partial(clustered_picture, plan)))

    if options.population:
        remedy = f"Leave {mention('population')} out, which asks for a few more pools than are needed."
        options.refuse(DetectOptions.dilution, reason=f"cannot go with {mention('population')}", remedy=remedy)
    detection = Detection(options.prevalence, options.assay, options.population)
    if options.pools:
        goal, table = None, detection.best(options.sizes, options.costs, options.pools)
    else:
        goal = options.confidence or USUAL_CONFIDENCE
        table = detection.cheapest(options.sizes, options.costs, goal)
    plot = Plot(partial(detection_picture, detection, goal))
    return plans.plan_result(options, table, detection_words(detection, table), plot)
