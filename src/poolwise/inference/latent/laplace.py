"""The normal approximation to a latent model's posterior, and what it says about the spreads.

Around the current predictor, each row's log likelihood is taken as a parabola with its score and its information w.
Integrating out noise of the SD s leaves the same form, with both times

    kept = 1 / (1 + s^2 w)

So u is normal, with the precision H = I + A (kept w) A', and its mean is a Newton step to the mode. The posterior is
skewed, and its own mean lies further by a `shift`: the step for l''' v / 2 in place of the score, where v is the
predictor's variance.

A parameter of a term's factor F moves each level's predictor as if u had moved by G u, where G = F^-1 dF. With
V = H^-1, the gradient of the Laplace approximation in that parameter is the sum over levels of

    (u + shift)' G u + u' G shift - trace(G (I - V))

Its average information (Gilmour, Thompson and Cullis, 1995) with another is 2 (G1 u)' (I - V) (G2 u).
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.inference.latent.model import Given, LatentModel
from poolwise.model.observation import LogLikelihood
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.arrowhead import Arrowhead, Inverse

# The third derivative is the change in the second over this step of the predictor.
_STEP = 1e-5


class Step(NamedTuple):
    """A move of u, and by row: what that adds to the terms' sum, the score that is then left, and the noise."""

    u: Floats
    terms: Floats
    residual: Floats
    noise: Floats


class Laplace:
    """Around the predictor `eta`, where the likelihood is as `found`. `start` is the u that gives it, if one does.

    `u` and `mode` are one Newton step on. Where the likelihood is too convex for a normal, as a test that errs makes it
    in places, its convex parts are left out and `is_concave` is false.
    """

    def __init__(
        self, model: LatentModel, given: Given, eta: Floats, found: LogLikelihood, start: Floats | None = None
    ) -> None:
        self.model, self.given, self.loadings, self.eta, self.found = model, given, given.loadings, eta, found
        try:
            self.inverse, self.is_concave = self._factorised(found), True
        except np.linalg.LinAlgError:
            found = found.made_concave()
            self.inverse, self.is_concave = self._factorised(found), False
        if start is None:
            self.step = self._solved(found.score - found.hessian_times(eta - given.offset))
            self.u, self.mode = self.step.u, given.offset + self.step.terms + self.step.noise
        else:
            self.step = self._solved(found.score, start)
            self.u, self.mode = start + self.step.u, eta + self.step.terms

    def _factorised(self, found: LogLikelihood) -> Inverse:
        self.kept: Floats = 1 / (1 - self.given.noise_sd**2 * found.curvature)
        self.weight: Floats = -self.kept * found.curvature
        precision = self.loadings.information(self.weight, found.coupling)
        precision.add_to_diagonal(np.ones(self.loadings.size))
        return Inverse(precision)

    def _solved(self, score: Floats, start: Floats | float = 0.0) -> Step:
        u = self.inverse.times(self.loadings.projected(self.kept * score) - start)
        terms = self.loadings.predictor(u)
        residual = self.kept * score - self.weight * terms
        return Step(u, terms, residual, self.given.noise_sd**2 * residual)

    @cached_property
    def covariance(self) -> Arrowhead:
        """V."""
        return self.inverse.on_arrowhead()

    @cached_property
    def terms_variance(self) -> Floats:
        return self.loadings.variance(self.covariance)

    @cached_property
    def variance(self) -> Floats:
        """Of each row's predictor."""
        return self.kept**2 * self.terms_variance + self.kept * self.given.noise_sd**2

    @cached_property
    def third(self) -> Floats:
        """l'''. Rows that share a pool have none of their own, and an averaged likelihood needs none."""
        if self.found.coupling or self.model.averaged:
            return np.zeros(len(self.eta))
        return (self.model.likelihood(self.eta + _STEP).curvature - self.found.curvature) / _STEP

    @cached_property
    def shift(self) -> Step:
        return self._solved(self.third * self.variance / 2)

    @property
    def mean(self) -> Floats:
        """Of each row's predictor."""
        return self.mode + self.shift.terms + self.shift.noise

    def from_the_others(self) -> tuple[Floats, Floats]:
        """The mean and variance of each row's predictor, without that row's own results.

        Dividing a row's factor out of the terms' sum leaves it the variance v / (1 - w v), and moves its mean back by
        that times the row's residual.
        """
        mean = self.mode - self.step.noise + self.shift.terms
        variance = self.terms_variance / (1 - self.weight * self.terms_variance)
        return mean - variance * (self.step.residual + self.shift.residual), variance + self.given.noise_sd**2

    @property
    def log_likelihood(self) -> float:
        """At a mode without noise, with u integrated out: l - u'u / 2 - log det H / 2."""
        at_mode = self.found.value.sum() + self.found.score @ (self.mode - self.eta)
        return float(at_mode - self.u @ self.u / 2 + self.inverse.log_determinant() / 2)

    def _generators(self) -> Iterator[tuple[Ints, Floats]]:
        """For each term that has parameters: its places, and each parameter's G."""
        terms = zip(self.model.design.places, self.model.spreads.terms, self.given.factors, strict=True)
        for places, spread, factor in terms:
            if len(spread.entries):
                yield places, np.linalg.solve(factor, spread.entries)

    def spread_gradient(self) -> Floats:
        gradient = []
        for places, generators in self._generators():
            u, shift = self.u[places], self.shift.u[places]
            unexplained = (np.eye(places.shape[1]) - self.covariance.blocks(places)).sum(axis=0)
            gradient.extend(np.einsum("pij,ij->p", generators, (u + shift).T @ u + u.T @ shift - unexplained))
        if self.model.spreads.has_noise:
            # The same, with u = e / s = s * residual, G = 1 / s, and 1 - V = s^2 kept w (1 - leverage).
            residual, leverage = self.step.residual, self.weight * self.terms_variance
            squares = residual @ (residual + 2 * self.shift.residual)
            gradient.append(self.given.noise_sd * (squares - self.weight @ (1 - leverage)))
        return np.array(gradient)

    def spread_information(self) -> Floats:
        columns, number = np.zeros((len(self.u), len(self.model.spreads.is_diagonal))), 0
        for places, generators in self._generators():
            for generator in generators:
                columns[places, number] = self.u[places] @ generator.T
                number += 1
        squares = columns.T @ columns
        if self.model.spreads.has_noise:
            # Noise is not among the u. Its move of the predictor, e / s, reaches them through the rows' weights.
            move = self.given.noise_sd * self.step.residual
            columns[:, -1], squares[-1, -1] = -self.loadings.projected(self.weight * move), self.weight @ move**2
        return 2 * (squares - columns.T @ self.inverse.times(columns))
