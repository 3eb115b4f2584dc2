"""The observation model with a linear predictor: eta = x . beta for each row, and a link from eta to its hazard."""

from dataclasses import dataclass

from poolwise.model.links import Link
from poolwise.model.observation import LogLikelihood, Observations
from poolwise.numerics.arrays import Floats
from poolwise.numerics.ascent import Expansion


@dataclass(frozen=True)
class LinearModel:
    """`x` has a row for each covariate, and a column for each row of the observations."""

    observations: Observations
    x: Floats
    link: Link

    def in_predictor(self, eta: Floats) -> LogLikelihood:
        return self.observations.log_likelihood(self.link(eta))

    def expand(self, beta: Floats) -> Expansion:
        """The gradient is X' score. The Hessian is X' diag(curvature) X, and a term of rank one for each pool."""
        x = self.x
        found = self.in_predictor(beta @ x)
        hessian = (x * found.curvature) @ x.T
        if found.coupling:
            exposure_gradient = found.coupling.exposure_slope(x)
            hessian += found.coupling.hessian_times(exposure_gradient) @ exposure_gradient.T
        return Expansion(float(found.value.sum()), x @ found.score, hessian)
