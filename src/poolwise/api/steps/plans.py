"""The options that the plans share, checked and turned into what planning takes; and a plan's result."""

from dataclasses import replace
from typing import Any

import numpy as np

from poolwise.api.options.assay import AssayOptions
from poolwise.api.options.declaring import Option, Options
from poolwise.api.options.designs import (
    LARGE_SAMPLE,
    USUAL_MAX_SIZE,
    ClusterPlanOptions,
    CostOptions,
    PlannedMethodOptions,
    PoolsOption,
    SizeOptions,
)
from poolwise.api.options.method import MethodOptions
from poolwise.api.steps.methods import method_of
from poolwise.api.steps.outcomes import refuse_learned_prior
from poolwise.errors import MAX_SIZE, InputError, mention
from poolwise.inference.strata.method import Method
from poolwise.numerics.arrays import Ints
from poolwise.output.columns.plans import PLAN_ROLES
from poolwise.output.figures.pictures import Plot
from poolwise.output.narrative.methods import signed
from poolwise.output.narrative.plans import PlanWords, accuracy_words, dilution_notice, size_limit_notice
from poolwise.output.result import Result
from poolwise.output.table import ResultTable
from poolwise.planning.costs import Costs
from poolwise.planning.designs.clustered.catch import Catch
from poolwise.planning.designs.clustered.setting import USUAL_MOST_POOLS, Setting
from poolwise.planning.ranking import Table

NOT_WITH_CLUSTERS = f"cannot go with {mention('icc')} or {mention('catch')}"
CLUSTERED_DESIGN = f"A clustered survey has {mention('clusters')} and {mention('pools_per_cluster')}."


class DesignOptions(SizeOptions, AssayOptions, CostOptions):
    """What every plan of a design takes."""

    @property
    def costs(self) -> Costs:
        if not (self.cost_pool or self.cost_individual):
            remedy = f"Set {mention('cost_pool')} or {mention('cost_individual')} above 0."
            raise InputError("Something must cost something.", "cost_pool", remedy)
        return Costs(self.cost_individual, self.cost_pool)

    @property
    def sizes(self) -> Ints:
        self.assay.check_sizes(self.size or 1)
        if self.size is None:
            return np.arange(1, min(self.max_size or USUAL_MAX_SIZE, self.assay.largest_size or MAX_SIZE) + 1)
        if self.max_size and self.size > self.max_size:
            self.refuse(SizeOptions.size, reason=f"is above {mention('max_size')}")
        return np.array([self.size])


class SurveyPlanOptions(PoolsOption, DesignOptions, ClusterPlanOptions):
    """What the plans take whose survey may be clustered."""


def at_most_one(options: Options, *rivals: Option[Any, Any]) -> None:
    given = [option for option in rivals if options.has(option)]
    if len(given) > 1:
        options.refuse(given[1], reason=f"cannot go with {mention(given[0].name)}", remedy="Give one of them.")


def planned_method(options: PlannedMethodOptions, is_clustered: bool) -> Method:
    """For a clustered survey, only its level and its bound can be chosen."""
    like = PlannedMethodOptions.like
    if is_clustered:
        reason = f"{NOT_WITH_CLUSTERS}, whose plans are for the default method"
        options.refuse(PlannedMethodOptions.estimator, MethodOptions.interval, MethodOptions.prior, reason=reason)
        if not options.large_sample:
            options.refuse(like, reason=f"{NOT_WITH_CLUSTERS}, unless it is {LARGE_SAMPLE}")
        return Method(level=options.level, bound=options.bound)
    if options.large_sample:
        options.refuse(like, reason=f"{LARGE_SAMPLE} needs {mention('icc')} or {mention('catch')}")
    refuse_learned_prior(options)
    return method_of(options, options.estimator)


def _catch_of(options: SurveyPlanOptions) -> Catch | None:
    if options.catch is None:
        return None
    catch = Catch(options.catch, options.catch_variance or options.catch)
    if catch.variance < catch.mean:
        options.refuse(ClusterPlanOptions.catch_variance, reason=f"must be at least {mention('catch')}, the mean")
    by_number = mention("pooling", "target-number")
    if options.pooling == "target-number":
        options.refuse(SizeOptions.size, reason=f"cannot go with {by_number}, where the catch sets the sizes")
    else:
        numbers = ClusterPlanOptions.pools_per_cluster, ClusterPlanOptions.max_pools_per_cluster
        options.refuse(*numbers, reason=f"needs {by_number} when the catch is random")
    return catch


def cluster_setting(options: SurveyPlanOptions) -> Setting:
    options.need_known_accuracy("A plan for clusters")
    if options.pooling == "target-number":
        reason = f"cannot go with {mention('pooling', 'target-number')}, whose pools may be of any size"
        options.refuse(AssayOptions.dilution, reason=reason)
    options.refuse(PoolsOption.pools, reason=NOT_WITH_CLUSTERS, remedy=CLUSTERED_DESIGN)
    at_most_one(options, ClusterPlanOptions.pools_per_cluster, ClusterPlanOptions.max_pools_per_cluster)
    return Setting(
        options.assay,
        replace(options.costs, cluster=options.cost_cluster or 0, period=options.cost_period or 0),
        options.sizes,
        icc=options.icc or 0.0,
        law=options.variation or "logit-normal",
        pools=options.pools_per_cluster,
        most_pools=options.max_pools_per_cluster or USUAL_MOST_POOLS,
        catch=_catch_of(options),
        pooling=options.pooling or "max-size",
        periods=options.periods,
    )


def plan_result(options: DesignOptions, table: Table, words: PlanWords, plot: Plot) -> Result:
    notices = []
    if not options.size and "size" in table:
        size = int(table["size"][0])
        if options.dilution:
            notices.append(dilution_notice(options.assay, size, int(options.sizes[-1])))
        if size == USUAL_MAX_SIZE and not options.max_size and size != options.assay.largest_size:
            notices.append(size_limit_notice(USUAL_MAX_SIZE))
    return Result(
        words.title,
        ResultTable(table, PLAN_ROLES),
        summary=words.summary,
        method=signed(words.basis, accuracy_words(options.assay)),
        notices=tuple(notices),
        figures=(plot,),
    )
