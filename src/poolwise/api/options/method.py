"""How a prevalence is estimated, and in what units it is given."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, choice
from poolwise.api.options.estimators import ESTIMATORS
from poolwise.api.options.inputs import Number
from poolwise.api.options.units import CHANCE, IN_PER
from poolwise.errors import mention
from poolwise.inference.strata.intervals import INTERVALS
from poolwise.inference.strata.presets import PRESETS
from poolwise.inference.strata.priors import Prior
from poolwise.output.narrative.methods import ESTIMATOR_WORDS, INTERVAL_WORDS

EstimatorName: TypeAlias = Literal[
    "mode", "mean", "median", "relative", "mean-approx", "relative-approx", "mle", "firth", "gart", "mir"
]
IntervalName: TypeAlias = Literal[
    "guarded", "hpd", "equal-tailed", "skew-score", "bc-skew-score", "score", "likelihood", "wald", "mir", "exact",
    "mid-p", "blaker", "agresti-coull", "soc", "unpooled-wilson", "poolscreen-likelihood", "bingroup2-soc",
]  # fmt: skip
ToolName: TypeAlias = Literal["cdc-addin", "pooledinfrate", "poolscreen", "pooltestr", "bingroup2"]
Bound: TypeAlias = Literal["both", "upper", "lower"]

_ESTIMATOR_HELP = f"{', '.join(ESTIMATORS)}. Default: mode; mean with a prior, or median with smooth."

_ESTIMATORS = {name: ESTIMATOR_WORDS[name].partition(",")[0] for name in ESTIMATORS}
_INTERVALS = {name: INTERVAL_WORDS[name] for name in INTERVALS} | {"guarded": "guarded limits", "exact": "exact limits"}
_TOOLS = {"cdc-addin": "CDC's Excel add-in", "pooledinfrate": "PooledInfRate", "poolscreen": "PoolScreen"}
_TOOLS |= {"pooltestr": "PoolTestR", "bingroup2": "binGroup2"}


class EstimatorOption(Options, section="Method"):
    estimator: Option[EstimatorName, EstimatorName | None] = choice(
        ESTIMATORS, "NAME", "Estimator", _ESTIMATOR_HELP, choices=_ESTIMATORS, hint="How the one best figure is found."
    )


class EstimatorsOption(Options, section="Method"):
    estimator: Option[EstimatorName | Sequence[EstimatorName], tuple[str, ...] | None] = Option(
        parse.listed(parse.one_of(ESTIMATORS)), "NAME,...", "Estimator", _ESTIMATOR_HELP,
        choices=_ESTIMATORS, hint="How the one best figure is found.",
    )  # fmt: skip


class LevelOption(Options, section="Method"):
    level: Option[Number, float] = Option(
        parse.level, "P", "Interval level", "The interval's level.",
        default=0.95, unit=CHANCE, hint="How sure the interval is to hold the truth.",
    )  # fmt: skip


class LikeOption(Options, section="Method"):
    like: Option[ToolName, ToolName | None] = choice(
        PRESETS, "TOOL", "Like another tool", f"Another tool's defaults: {', '.join(PRESETS)}.",
        choices=_TOOLS, hint="Use that tool's methods, to match its figures.",
    )  # fmt: skip


class MethodOptions(LikeOption, section="Method"):
    """A command adds `EstimatorOption` or `EstimatorsOption`."""

    interval: Option[IntervalName, IntervalName | None] = choice(
        INTERVALS, "NAME", "Interval",
        f"{', '.join(INTERVALS)}. Default: guarded; hpd with a prior, or equal-tailed with smooth; "
        "skew-score with a classical estimator.",
        choices=_INTERVALS, hint="How the limits are found.",
    )  # fmt: skip
    prior: Option[str | Prior, Prior | None] = Option(
        parse.prior, "PRIOR", "Prior", "beta:A,B or pool-beta:A,B[,SIZE] or jeffreys or learn or smooth.",
        hint="Blank suits most work. smooth borrows from nearby weeks and places; learn, from the other strata.",
    )  # fmt: skip
    level: Option[Number, float] = LevelOption.level.but()
    bound: Option[Bound, Bound] = choice(
        get_args(Bound), "SIDE", "Sides", "both, or a one-sided upper or lower bound.",
        default="both", choices={"both": "both limits", "upper": "an upper bound", "lower": "a lower bound"},
        hint="Which limits to give.",
    )  # fmt: skip


class AbsenceOption(Options, section="Method"):
    prior_absent: Option[Number, float | None] = Option(
        parse.within(0, 1, "[)"), "P", "Prior chance of absence", "The prior chance that the prevalence is exactly 0.",
        unit=CHANCE,
    )  # fmt: skip


class PerOption(Options):
    per: Option[Number, float] = Option(
        parse.positive, "N", "Show prevalence as", "Give prevalences per N individuals.",
        default=1,
        choices={"1": "a share (0 to 1)", "100": "a percentage", "1000": "per 1,000", "100000": "per 100,000"},
        hint="The unit of every prevalence.",
    )  # fmt: skip


class ThresholdOption(Options):
    threshold: Option[Number, parse.Threshold | None] = Option(
        parse.threshold, "T", "Threshold", f"Add a verdict against T, in the units of {mention('per')} or as 0.05%.",
        unit=IN_PER, hint="The level at which you act. Each result gets a verdict against it.",
    )  # fmt: skip
