"""Other tools' defaults, for `--like`. Each tool is one row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from poolwise.inference.strata.estimators import FIRTH, GART, MEDIAN, MLE, Estimator
from poolwise.inference.strata.priors import Jeffreys, Prior
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags

CASES: dict[str, Callable[[Counts], Flags]] = {
    "unpooled": lambda counts: counts.individuals == counts.total_pools,
    "no positives": lambda counts: counts.total_positives == 0,
    "all positive": lambda counts: counts.total_positives == counts.total_pools,
    "mixed results": lambda counts: (counts.total_positives > 0) & (counts.total_positives < counts.total_pools),
}


@dataclass(frozen=True)
class Swap:
    """In the strata of one case, the estimators and intervals that the tool replaces, and by what.

    `bound` makes the two-sided form of the tool's own interval one-sided there.
    """

    case: str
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
            Swap("unpooled", dict.fromkeys((*_SCORE_FAMILY, "wald"), "score")),
            Swap("no positives", dict.fromkeys(_SCORE_FAMILY, "unpooled-wilson")),
        ),
    ),
    "poolscreen": Preset(MLE, "likelihood", swaps=(Swap("mixed results", {"likelihood": "poolscreen-likelihood"}),)),
    "pooltestr": Preset(
        MEDIAN,
        "equal-tailed",
        Jeffreys(),
        swaps=(Swap("no positives", {"median": "mle", "mean": "mle"}, "upper"), Swap("all positive", bound="lower")),
    ),
    "bingroup2": Preset(MLE, "exact", swaps=(Swap("mixed results", {"soc": "bingroup2-soc"}),)),
}
