"""What a clustered survey is for: each goal says how many clusters a design needs, and what so many give.

For precision and power these are large-sample figures. `delivery` gives the real ones.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from poolwise.model.scale import normal_cdf, normal_quantile
from poolwise.planning.designs.clustered.catch import Poolings
from poolwise.planning.designs.clustered.information import Clusters
from poolwise.planning.search import OPTIONS_SHOWN


class Goal(Protocol):
    @property
    def clusters(self) -> Clusters: ...

    @property
    def shortlist(self) -> int:
        """The number of designs that there is time to simulate."""

    def shortfall(self, measure: str, value: float) -> float:
        """About how many times the clusters it would take to get from that value to the goal."""

    def needed(self, poolings: Poolings) -> float:
        """Clusters, not rounded. Less is better even where no number of clusters is asked for."""

    def achieved(self, poolings: Poolings, clusters: int) -> dict[str, float]: ...


@dataclass(frozen=True)
class VarianceGoal:
    """`spread` is the interval's width in standard errors. The worst of the `cases` counts."""

    cases: tuple[Clusters, ...]
    variance: float
    spread: float
    shortlist: int = 7

    def shortfall(self, measure: str, value: float) -> float:
        return (value if measure == "mse" else (max(value, 0) / self.spread) ** 2) / self.variance

    def worst_case(self, poolings: Poolings) -> Clusters:
        return max(self.cases, key=lambda case: case.variance(poolings))

    @property
    def clusters(self) -> Clusters:
        return self.cases[-1]

    def needed(self, poolings: Poolings) -> float:
        return self.worst_case(poolings).variance(poolings) / self.variance

    def achieved(self, poolings: Poolings, clusters: int) -> dict[str, float]:
        mse = self.needed(poolings) * self.variance / clusters
        return {"width": self.spread * np.sqrt(mse), "mse": mse}


@dataclass(frozen=True)
class PowerGoal:
    """A z-test on the logit of the mean, against a threshold or (given `between`) a second group."""

    clusters: Clusters
    other: Clusters
    between: Clusters | None
    z: float
    power: float

    @property
    def shortlist(self) -> int:
        return 2 if self.between else 7

    def shortfall(self, measure: str, value: float) -> float:
        wanted, found = (self.z + normal_quantile(min(max(x, 1e-9), 1 - 1e-9)) for x in (self.power, value))
        if min(wanted, found) < 0.1:
            return 0.25 if value >= self.power else 4.0
        return (wanted / found) ** 2

    def _parts(self, poolings: Poolings) -> tuple[float, float, float]:
        def variance(case: Clusters) -> float:
            return case.variance(poolings) / (case.prevalence * (1 - case.prevalence)) ** 2

        p, q = self.clusters.prevalence, self.other.prevalence
        true, null = variance(self.clusters), variance(self.other)
        if self.between:
            true, null = true + null, 2 * variance(self.between)
        return abs(np.log(p / (1 - p) * (1 - q) / q)), np.sqrt(true), np.sqrt(null)

    def needed(self, poolings: Poolings) -> float:
        gap, true, null = self._parts(poolings)
        return (
            (max(normal_quantile(self.power) * true + self.z * null, 0) / gap) ** 2
            if np.isfinite(true + null)
            else np.inf
        )

    def achieved(self, poolings: Poolings, clusters: int) -> dict[str, float]:
        gap, true, null = self._parts(poolings)
        return {"power": normal_cdf((gap * np.sqrt(clusters) - self.z * null) / true)}


@dataclass(frozen=True)
class DetectionGoal:
    clusters: Clusters
    confidence: float
    shortlist: int = OPTIONS_SHOWN

    def shortfall(self, measure: str, value: float) -> float:
        return np.log1p(-self.confidence) / np.log1p(-min(max(value, 1e-300), 1 - 1e-16))

    def _log_miss(self, poolings: Poolings) -> float:
        return np.log1p(-min(self.clusters.found(poolings), 1 - 1e-16))

    def needed(self, poolings: Poolings) -> float:
        return np.log1p(-self.confidence) / self._log_miss(poolings)

    def achieved(self, poolings: Poolings, clusters: int) -> dict[str, float]:
        return {"confidence": -np.expm1(clusters * self._log_miss(poolings))}
