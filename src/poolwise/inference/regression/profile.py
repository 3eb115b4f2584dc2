"""Profile-likelihood limits and tests for coefficients, for a likelihood that may be far from a parabola."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Floats
from poolwise.numerics.ascent import Expansion, Objective, Summit, ascend
from poolwise.numerics.normal import normal_cdf

# A limit that would move some row's predictor further than this is infinite.
_FURTHEST = 40.0
# In the signed root of the likelihood-ratio statistic, and in the log likelihood.
_DEVIATE_TOLERANCE, _ENOUGH_GAIN = 2e-3, 1e-4
_MOST_STEPS, _MOST_GROWTH, _BEYOND_DOUBT = 40, 2.0, 8.0


@dataclass(frozen=True)
class Profile:
    """`expand` is the log likelihood in whitened coefficients, `x` their covariates, and `summit` its maximum."""

    expand: Callable[[Floats], Expansion]
    x: Floats
    summit: Summit
    to_original: Floats

    def _line(self, term: int) -> tuple[Floats, float]:
        """How all coefficients follow one, to first order, as that rises by 1; and its standard error."""
        covariance = np.linalg.solve(-self.summit.hessian, self.to_original[term])
        variance = self.to_original[term] @ covariance
        return covariance / variance, float(np.sqrt(variance))

    def _deviate(self, term: int, shift: float) -> float:
        """The root of twice the log likelihood's fall, with one coefficient shifted and the rest at their best."""
        start = self.summit.parameters + shift * self._line(term)[0]
        others = np.linalg.svd(self.to_original[[term]])[2][1:].T

        def expand(move: Floats) -> Expansion:
            value, gradient, hessian = self.expand(start + others @ move)
            return Expansion(value, gradient @ others, others.T @ hessian @ others)

        def length(step: Floats) -> float:
            return float(np.abs(others @ step @ self.x).max())

        no_move = np.zeros(others.shape[1])
        if len(no_move):
            height = ascend(Objective(expand, length, enough=_ENOUGH_GAIN), no_move).value
        else:
            height = expand(no_move).value
        return float(np.sqrt(2 * max(self.summit.value - height, 0)))

    def limit(self, term: int, z: float) -> float:
        """From Wald's limit, by the secant through the nearest points on each side. It is the upper one for z > 0."""
        line, error = self._line(term)
        furthest, shift = _FURTHEST / np.abs(line @ self.x).max(), abs(z) * error
        inside, outside = (0.0, 0.0), None
        for _ in range(_MOST_STEPS):
            deviate = self._deviate(term, np.sign(z) * shift)
            if abs(deviate - abs(z)) < _DEVIATE_TOLERANCE:
                break
            if deviate < abs(z) and shift >= furthest:
                return float(np.copysign(np.inf, z))
            if deviate < abs(z):
                inside = shift, deviate
            else:
                outside = shift, deviate
            if outside is None:
                # A shift that falls short again is on a flattening slope, and so grows as fast as it may.
                is_first = shift == abs(z) * error and _MOST_GROWTH * deviate > abs(z)
                shift *= (abs(z) / deviate) ** 2 if is_first else _MOST_GROWTH
            else:
                share = (abs(z) - inside[1]) / (outside[1] - inside[1])
                shift = inside[0] + share * (outside[0] - inside[0])
        return float(self.to_original[term] @ self.summit.parameters + np.sign(z) * shift)

    def p_value(self, term: int) -> float:
        """Of the likelihood-ratio test that the coefficient is 0. Wald's stands in where it leaves no doubt."""
        estimate = self.to_original[term] @ self.summit.parameters
        by_wald = abs(estimate) / self._line(term)[1]
        return 2 * normal_cdf(-(by_wald if by_wald > _BEYOND_DOUBT else self._deviate(term, -estimate)))
