"""Other tools' defaults. Each tool is one row."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from poolwise.inference.strata.cases import Case
from poolwise.inference.strata.estimators import FIRTH, GART, MEDIAN, MLE, Estimator
from poolwise.inference.strata.priors import Jeffreys, Prior


@dataclass(frozen=True)
class Swap:
    """In the strata of one case, the estimators and intervals that the tool replaces, and by what.

    `bound` makes the two-sided form of the tool's own interval one-sided there.
    """

    case: Case
    names: Mapping[str, str] = field(default_factory=dict)
    bound: str | None = None


@dataclass(frozen=True)
class Preset:
    """The first swap whose case fits a stratum applies to it."""

    estimator: Estimator
    interval: str
    prior: Prior | None = None
    swaps: tuple[Swap, ...] = ()


_SCORE_FAMILY = ("skew-score", "bc-skew-score", "score", "likelihood")

PRESETS: dict[str, Preset] = {
    "cdc-addin": Preset(GART, "skew-score"),
    "pooledinfrate": Preset(
        FIRTH,
        "skew-score",
        swaps=(
            Swap(Case.UNPOOLED, dict.fromkeys((*_SCORE_FAMILY, "wald"), "score")),
            Swap(Case.NO_POSITIVES, dict.fromkeys(_SCORE_FAMILY, "unpooled-wilson")),
        ),
    ),
    "poolscreen": Preset(MLE, "likelihood", swaps=(Swap(Case.MIXED_RESULTS, {"likelihood": "poolscreen-likelihood"}),)),
    "pooltestr": Preset(
        MEDIAN,
        "equal-tailed",
        Jeffreys(),
        swaps=(
            Swap(Case.NO_POSITIVES, {"median": "mle", "mean": "mle"}, "upper"),
            Swap(Case.ALL_POSITIVE, bound="lower"),
        ),
    ),
    "bingroup2": Preset(MLE, "exact", swaps=(Swap(Case.MIXED_RESULTS, {"soc": "bingroup2-soc"}),)),
}
