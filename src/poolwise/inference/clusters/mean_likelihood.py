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
from poolwise.numerics.arrays import Floats
from poolwise.numerics.grids import Interpolation
from poolwise.numerics.tabulated import Tabulated

# Given P, no one point of the SD's grid may hold more of the mass than this, or the sum over it would be lumpy.
_LARGEST_SHARE = 0.5


class MeanGrid:
    """The values of P that a posterior reaches, and the way to them from its grid of mu."""

    def __init__(self, posterior: JointPosterior) -> None:
        assert posterior.logit_mean is not None
        self.posterior, width = posterior, len(posterior.mu)
        logit, reach = posterior.logit_mean.reshape(-1, width), posterior.reach.reshape(-1, width)
        self._rows = np.flatnonzero(reach.max(axis=1) > reach.max() * np.exp(-1.5 * LOG_DROP))
        self._logit, reach = logit[self._rows], reach[self._rows]
        self._log_sd_mass = posterior.log_sd_mass.ravel()[self._rows, None]

        held = reach > reach.max() * np.exp(-LOG_DROP)
        # One point more on each side, so that the range has width however sharp the peak.
        held[:, 1:] |= held[:, :-1].copy()
        held[:, :-1] |= held[:, 1:].copy()
        order = np.argsort(self._logit[held])
        u, mass = np.minimum(np.log(np.logaddexp(0, self._logit[held][order])), U_ONE), reach[held][order]
        first, centre, third = np.interp([0.25, 0.5, 0.75], (mass.cumsum() - mass / 2) / mass.sum(), u)
        self._span = u[0], u[-1], centre, max(third - first, (u[-1] - u[0]) / 100)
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
        logs = logs + self._log_sd_mass
        top = logs.max(axis=1)
        logs -= top[:, None]
        total = np.exp(np.maximum(logs, -50, out=logs), out=logs).sum(axis=1)
        values = top + np.log(total)
        values -= values.max(axis=1, keepdims=True)
        return Tabulated.of(values, *self._span), float(1 / total[0, values[0] > -2].min())


def mean_likelihood(nesting: Nesting, prior: ClusterPrior, sampled: float = 1.0) -> tuple[MeanGrid, Tabulated]:
    """Many clusters of one pool leave a thin ridge between P and the SD, which takes a finer grid of the SD.

    The grid is made fine enough for `sampled` times as many clusters.
    """
    for finer in (1, 4, 16) if len(nesting.parents) == 1 else (1,):
        grid = MeanGrid(posterior := joint_posterior(nesting, prior, finer))
        logs = posterior.log_likelihood.reshape(1, -1, len(posterior.mu))
        likelihood, share = grid.integrated(grid.at_means(logs))
        if share * np.sqrt(sampled) < _LARGEST_SHARE:
            break
    return grid, likelihood
