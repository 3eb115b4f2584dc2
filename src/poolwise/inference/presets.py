"""Other tools' defaults, for `--like`. Each tool is one row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from poolwise.core.arrays import Flags
from poolwise.core.counts import Counts
from poolwise.inference.priors import Jeffreys, Prior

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

    estimator: str
    interval: str
    prior: Prior | None = None
    swaps: tuple[Swap, ...] = ()


_SCORE_FAMILY = ("skew-score", "bc-skew-score", "score", "likelihood")

PRESETS: dict[str, Preset] = {
    "cdc-addin": Preset("gart", "skew-score"),
    "pooledinfrate": Preset(
        "firth",
        "skew-score",
        swaps=(
            Swap("unpooled", dict.fromkeys((*_SCORE_FAMILY, "wald"), "score")),
            Swap("no positives", dict.fromkeys(_SCORE_FAMILY, "unpooled-wilson")),
        ),
    ),
    "poolscreen": Preset("mle", "likelihood", swaps=(Swap("mixed results", {"likelihood": "poolscreen-likelihood"}),)),
    "pooltestr": Preset(
        "median",
        "equal-tailed",
        Jeffreys(),
        swaps=(Swap("no positives", {"median": "mle", "mean": "mle"}, "upper"), Swap("all positive", bound="lower")),
    ),
    "bingroup2": Preset("mle", "exact", swaps=(Swap("mixed results", {"soc": "bingroup2-soc"}),)),
}
