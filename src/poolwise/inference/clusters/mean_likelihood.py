"""The likelihood of the mean prevalence P, with the clusters and their SDs integrated out:

    L(P) = integral of L(mu(P, sds), sds) * prior(sds) over the sds

where mu(P, sds) is the mu at which the mean over clusters is P. As the SDs go to 0 it becomes the likelihood of
independent pools, and it takes that one's place in every estimator and interval.
"""

import numpy as np

from poolwise.inference.clusters.joint_grid import LOG_DROP, JointPosterior, joint_posterior
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.model.scale import U_ONE
from poolwise.model.tabulated import Tabulated
from poolwise.numerics.arrays import Floats, relative_exp
from poolwise.numerics.interpolation import Interpolation

# Given P, no one point of the SD's grid may hold more of the mass than this, or the sum over it would be lumpy.
_LARGEST_SHARE = 0.5
# That is judged within this fall from the peak, and mended by so many times the points.
_NEAR_PEAK, _REFINEMENTS = 2, (1, 4, 16)
# The grid of P has even steps over its middle half, and over at least this share of its range.
_LEAST_EVEN_SHARE = 0.01
# Rows of SDs are kept further down than points, since the likelihood's tails come from them.
_LOG_DROP_OF_SDS = 1.5 * LOG_DROP


class MeanGrid:
    """The values of P that a posterior reaches, and the way to them from its grid of mu."""

    def __init__(self, posterior: JointPosterior) -> None:
        assert posterior.logit_mean is not None
        self.posterior, width = posterior, len(posterior.mu)
        logit, mass = posterior.logit_mean.reshape(-1, width), posterior.to_cover.reshape(-1, width)
        self._rows = np.flatnonzero(mass.max(axis=1) > mass.max() * np.exp(-_LOG_DROP_OF_SDS))
        self._logit, mass = logit[self._rows], mass[self._rows]
        self._log_sd_mass = posterior.log_sd_mass.ravel()[self._rows, None]

        held = mass > mass.max() * np.exp(-LOG_DROP)
        # One point more on each side, so that the range has width however sharp the peak.
        held[:, 1:] |= held[:, :-1].copy()
        held[:, :-1] |= held[:, 1:].copy()
        order = np.argsort(self._logit[held])
        u, mass = np.minimum(np.log(np.logaddexp(0, self._logit[held][order])), U_ONE), mass[held][order]
        first, median, third = np.interp([0.25, 0.5, 0.75], (mass.cumsum() - mass / 2) / mass.sum(), u)
        self._span = u[0], u[-1], median, max(third - first, _LEAST_EVEN_SHARE * (u[-1] - u[0]))
        self._targets = np.log(np.expm1(np.exp(Tabulated.points(*self._span))))
        self._interpolation = Interpolation(self._logit, self._targets)

    def at_means(self, logs: Floats) -> Floats:
        """From the axes (..., SDs as one axis, mu) to (..., SDs, P). Beyond the grid they go straight on."""
        logs, logit = logs[..., self._rows, :], self._logit
        beyond = self._targets - self._interpolation.inside
        at_low = np.maximum((logs[..., 1] - logs[..., 0]) / (logit[:, 1] - logit[:, 0]), 0)
        at_high = np.minimum((logs[..., -1] - logs[..., -2]) / (logit[:, -1] - logit[:, -2]), 0)
        return self._interpolation.of(logs) + beyond * np.where(beyond < 0, at_low[..., None], at_high[..., None])

    def integrated(self, logs: Floats) -> tuple[Tabulated, float]:
        """Sum the SDs out of (surveys, SDs, P). Also gives the largest share of one SD near the first's peak."""
        terms, log_scale = relative_exp(logs + self._log_sd_mass, axis=1)
        total = terms.sum(axis=1)
        values = log_scale + np.log(total)
        values -= values.max(axis=1, keepdims=True)
        return Tabulated.of(values, *self._span), float(1 / total[0, values[0] > -_NEAR_PEAK].min())


def mean_likelihood(nesting: Nesting, prior: ClusterPrior, sampled: float = 1.0) -> tuple[MeanGrid, Tabulated]:
    """Many clusters of one pool leave a thin ridge between P and the SD, which takes a finer grid of the SD.

    The grid is made fine enough for `sampled` times as many clusters.
    """
    for finer in _REFINEMENTS if len(nesting.parents) == 1 else (1,):
        posterior = joint_posterior(nesting, prior, finer)
        grid = MeanGrid(posterior)
        logs = posterior.log_likelihood.reshape(1, -1, len(posterior.mu))
        likelihood, share = grid.integrated(grid.at_means(logs))
        if share * np.sqrt(sampled) < _LARGEST_SHARE:
            break
    return grid, likelihood
