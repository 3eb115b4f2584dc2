"""What a clustered survey is for: each goal says how many clusters a design needs, and what so many give.

For precision and power these are large-sample figures, from V, the variance of the mean estimated from one
cluster. `delivery` gives the real ones. K is the number of clusters.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from poolwise.numerics.normal import normal_cdf, normal_quantile
from poolwise.planning.designs.clustered.catch import Poolings
from poolwise.planning.designs.clustered.information import ClusterModel
from poolwise.planning.designs.clustered.variation import logit
from poolwise.planning.designs.precision import Measure

# A simulated power can be 0 or 1, whose normal quantiles are infinite.
_LEAST_POWER = 1e-9
# A shift of fewer standard errors than this is too near 0 for a ratio to mean anything. The shortfall is then
# taken to be this factor, one way or the other.
_LEAST_SHIFT, _BLIND_SHORTFALL = 0.1, 4.0
# A chance of detection is kept inside these, so that the log of its complement is finite and not 0.
_LEAST_FOUND, _MOST_FOUND = 1e-300, 1 - 1e-16


@dataclass(frozen=True)
class PrecisionGoal:
    """The MSE is V / K, and the width is `width_in_errors` times its root. The worst of the `models` counts.

    `variance` is the MSE that meets the goal, whichever the `measure`.
    """

    models: tuple[ClusterModel, ...]
    measure: Measure
    variance: float
    width_in_errors: float

    @property
    def model(self) -> ClusterModel:
        """The one of highest prevalence, which saturates first."""
        return self.models[-1]

    def worst_model(self, poolings: Poolings) -> ClusterModel:
        if len(self.models) == 1:
            return self.model
        return max(self.models, key=lambda model: model.variance(poolings))

    def needed(self, poolings: Poolings) -> float:
        return self.worst_model(poolings).variance(poolings) / self.variance

    def achieved(self, poolings: Poolings, clusters: int) -> dict[str, float]:
        mse = self.worst_model(poolings).variance(poolings) / clusters
        return {"width": self.width_in_errors * np.sqrt(mse), "mse": mse}

    def shortfall(self, value: float) -> float:
        variance = value if self.measure == "mse" else (max(value, 0) / self.width_in_errors) ** 2
        return variance / self.variance


@dataclass(frozen=True)
class PowerGoal:
    """A z-test on the logit of the mean, as in PoolPoweR's `power_pool` and `sample_size_pool`:

        power = Phi((gap sqrt(K) - z s0) / s1)        K = ((z_power s1 + z s0) / gap)^2

    The gap is between the logits, and s^2 = V / (p (1 - p))^2 is taken at the threshold (s0) and at the truth (s1).
    Against a second group, s1^2 is the sum of the two groups', and s0^2 is twice that of the model `midway`.
    """

    model: ClusterModel
    other: ClusterModel
    midway: ClusterModel | None
    z: float
    power: float
    measure = "power"

    @property
    def _gap(self) -> float:
        return abs(logit(self.model.prevalence) - logit(self.other.prevalence))

    def _null_and_true_sds(self, poolings: Poolings) -> tuple[float, float]:
        def variance(model: ClusterModel) -> float:
            return model.variance(poolings) / (model.prevalence * (1 - model.prevalence)) ** 2

        if self.midway:
            return np.sqrt(2 * variance(self.midway)), np.sqrt(variance(self.model) + variance(self.other))
        return np.sqrt(variance(self.other)), np.sqrt(variance(self.model))

    def needed(self, poolings: Poolings) -> float:
        null_sd, true_sd = self._null_and_true_sds(poolings)
        if not np.isfinite(null_sd + true_sd):
            return np.inf
        return (max(normal_quantile(self.power) * true_sd + self.z * null_sd, 0) / self._gap) ** 2

    def achieved(self, poolings: Poolings, clusters: int) -> dict[str, float]:
        null_sd, true_sd = self._null_and_true_sds(poolings)
        return {"power": normal_cdf((self._gap * np.sqrt(clusters) - self.z * null_sd) / true_sd)}

    def _shift(self, power: float) -> float:
        """The gap, in standard errors, that has this power. It grows as sqrt(K)."""
        return self.z + normal_quantile(min(max(power, _LEAST_POWER), 1 - _LEAST_POWER))

    def shortfall(self, value: float) -> float:
        wanted, found = self._shift(self.power), self._shift(value)
        if min(wanted, found) < _LEAST_SHIFT:
            return 1 / _BLIND_SHORTFALL if value >= self.power else _BLIND_SHORTFALL
        return (wanted / found) ** 2


@dataclass(frozen=True)
class DetectionGoal:
    """Exactly, confidence = 1 - (1 - f)^K, where f is the chance that one cluster finds the infection."""

    model: ClusterModel
    confidence: float
    measure = "confidence"

    def needed(self, poolings: Poolings) -> float:
        return self.shortfall(self.model.found(poolings))

    def achieved(self, poolings: Poolings, clusters: int) -> dict[str, float]:
        return {"confidence": -np.expm1(clusters * _log_miss(self.model.found(poolings)))}

    def shortfall(self, value: float) -> float:
        return np.log1p(-self.confidence) / _log_miss(value)


def _log_miss(found: float) -> float:
    return np.log1p(-min(max(found, _LEAST_FOUND), _MOST_FOUND))


Goal: TypeAlias = PrecisionGoal | PowerGoal | DetectionGoal
"""Each has a `model`, the name of its `measure`, and three methods.

`needed` is the clusters that a design needs, not rounded; less is better even where no number is asked for.
`achieved` is the measures with so many clusters. `shortfall` is about how many times the clusters it would take to
get from a value of the measure to the goal.
"""
