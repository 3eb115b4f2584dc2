"""The options that the plans share: the design, its costs and its clusters."""

from typing import Literal, get_args

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, choice
from poolwise.api.options.inputs import Number, Numbers, Whole
from poolwise.api.options.method import EstimatorOption, MethodOptions, ToolName
from poolwise.api.options.units import CHANCE, MONEY, NO_UNIT, PERCENT
from poolwise.errors import MAX_POOLS, mention
from poolwise.inference.strata.presets import PRESETS
from poolwise.planning.designs.clustered.catch import MOST_CATCH, PoolingRule
from poolwise.planning.designs.clustered.setting import MOST_POOLS_PER_CLUSTER, USUAL_MOST_PERIODS, USUAL_MOST_POOLS
from poolwise.planning.designs.clustered.variation import LawName

USUAL_MAX_SIZE = 100
LARGE_SAMPLE = "poolpower"
_CLUSTERED, _RANDOM_CATCH = ("icc", "catch"), ("catch",)
_PER_CLUSTER = parse.whole(1, MOST_POOLS_PER_CLUSTER)


class PrevalenceOption(Options):
    prevalence: Option[Number, float] = Option(
        parse.prevalence, "P", "Prevalence", "The true prevalence, as 0.01 or 1%.",
        required=True, unit=PERCENT, hint="The true prevalence.",
    )  # fmt: skip


class PrevalenceRangeOption(Options):
    prevalence: Option[Numbers, tuple[float, float]] = Option(
        parse.prevalence_range, "P|LOW..HIGH", "Likely prevalence",
        "The likely prevalence, as 1%, or a range, as 0.5%..2%.",
        required=True, unit=PERCENT, hint="Your best guess, or a range such as 0.5..2.",
    )  # fmt: skip


class ConfidenceOption(Options):
    confidence: Option[Number, float | None] = Option(
        parse.level, "P", "Confidence wanted", "How sure to be (default: 0.95).",
        unit=CHANCE, hint="How sure you want to be; 95% if blank.",
    )  # fmt: skip


class PoolsOption(Options, section="Costs and limits"):
    pools: Option[Whole, int | None] = Option(
        parse.whole(1, MAX_POOLS), "N", "Pools already decided", "The number of pools.", unit="pools"
    )


class SizeOptions(Options, section="Costs and limits"):
    size: Option[Whole, int | None] = Option(
        parse.size, "N", "Pool size", "Individuals in a pool.",
        section="", unit="individuals", hint="Leave it blank to find the best.",
    )  # fmt: skip
    max_size: Option[Whole, int | None] = Option(
        parse.size, "N", "Largest pool",
        f"The largest pool to consider, without {mention('size')} (default: {USUAL_MAX_SIZE}).", unit="individuals",
    )  # fmt: skip


class CostOptions(Options, section="Costs and limits"):
    cost_individual: Option[Number, float] = Option(
        parse.cost, "COST", "Cost of an individual", "The cost of collecting one individual.", default=0, unit=MONEY
    )
    cost_pool: Option[Number, float] = Option(
        parse.cost, "COST", "Cost of a test", "The cost of one test.", default=1, unit=MONEY
    )


class PlannedMethodOptions(EstimatorOption, MethodOptions, section="Method"):
    like: Option[ToolName | Literal["poolpower"], str | None] = choice(  # type: ignore[assignment]
        [*PRESETS, LARGE_SAMPLE], "TOOL", "Like another tool",
        f"Another tool's defaults: {', '.join(PRESETS)}; or with {mention('icc')}, {LARGE_SAMPLE} for its "
        "large-sample figures.",
    )  # fmt: skip

    @property
    def large_sample(self) -> bool:
        return self.like == LARGE_SAMPLE


class ClusterPlanOptions(Options, section="Clustered survey"):
    icc: Option[Number, float | None] = Option(
        parse.within(0, 0.9), "R", "Intra-cluster correlation",
        "Plan a clustered survey with this intra-cluster correlation.", unit=NO_UNIT,
    )  # fmt: skip
    variation: Option[LawName, LawName | None] = choice(
        get_args(LawName), "LAW", "Variation between clusters",
        "How prevalence varies between clusters: logit-normal (the default) or beta.", needs=_CLUSTERED,
    )  # fmt: skip
    clusters: Option[Whole, int | None] = Option(
        parse.whole(1, MAX_POOLS), "N", "Clusters already decided", "The number of clusters.",
        needs=_CLUSTERED, unit="clusters",
    )  # fmt: skip
    pools_per_cluster: Option[Whole, int | None] = Option(
        _PER_CLUSTER, "N", "Pools from each cluster", "Pools from each cluster.", needs=_CLUSTERED, unit="pools"
    )
    max_pools_per_cluster: Option[Whole, int | None] = Option(
        _PER_CLUSTER, "N", "Most pools from a cluster", f"The most to consider (default: {USUAL_MOST_POOLS}).",
        needs=_CLUSTERED, unit="pools",
    )  # fmt: skip
    cost_cluster: Option[Number, float | None] = Option(
        parse.cost, "COST", "Cost of a cluster", "The cost of one cluster (default: 0).", needs=_CLUSTERED, unit=MONEY
    )
    catch: Option[Number, float | None] = Option(
        parse.within(0.001, MOST_CATCH), "MEAN", "Mean catch",
        "The catch is random, with this mean for a cluster and period.", unit="individuals",
    )  # fmt: skip
    catch_variance: Option[Number, float | None] = Option(
        parse.positive, "VAR", "Variance of the catch",
        "Its variance, if negative binomial (default: the mean, for Poisson).", needs=_RANDOM_CATCH, unit=NO_UNIT,
    )  # fmt: skip
    pooling: Option[PoolingRule, PoolingRule | None] = choice(
        get_args(PoolingRule), "RULE", "Pooling rule",
        "max-size (the default): full pools and a rest; or target-number: equal pools.",
        needs=_RANDOM_CATCH,
        choices={"max-size": "full pools, and the rest", "target-number": "a number of equal pools"},
        hint="How a catch is divided.",
    )  # fmt: skip
    periods: Option[Whole, int | None] = Option(
        parse.whole(1, 1000), "N", "Trapping periods",
        f"Trapping periods at each cluster (default: the best up to {USUAL_MOST_PERIODS}).",
        needs=_RANDOM_CATCH, unit="periods",
    )  # fmt: skip
    cost_period: Option[Number, float | None] = Option(
        parse.cost, "COST", "Cost of a period", "The cost of one period at one cluster (default: 0).",
        needs=_RANDOM_CATCH, unit=MONEY,
    )  # fmt: skip

    @property
    def is_clustered(self) -> bool:
        return self.icc is not None or self.catch is not None
