"""The likelihood of nested clusters, integrated from the innermost level outward.

Let L_c(x) be the likelihood of cluster c's pools if its logit is x. Then for its parent, whose logit is y,

    L_parent(y) = product over its children c of E[L_c(y + sd Z)]

Each L is tabulated on a grid of the logit, so for each value of the SD that expectation is a matrix product.
"""

from collections.abc import Iterator

import numpy as np

from poolwise.inference.clusters.nesting import Nesting
from poolwise.model.kernel import likelihood_table
from poolwise.model.scale import U_ZERO
from poolwise.numerics.arrays import EVERY, NEGLIGIBLE_LOG, Floats, relative_exp
from poolwise.numerics.gaussian import Smoother
from poolwise.numerics.grids import Focus, Grid

LOGIT_REACH = 600.0
# A level's grid reaches this many of its largest SDs beyond mu.
_SDS_COVERED = 10
# Every grid has steps of 0.2 within 2.5 of the overall logit. Sharper likelihoods get this share of their width,
# but no less than 1/300 of the range that they span.
_BASE_SCALE, _BASE_STEP = 2.5, 0.2
_STEP_PER_WIDTH, _MOST_FINE_STEPS, _FEWEST_FINE_STEPS = 0.35, 300, 24
# A likelihood is resolved if it is this many steps wide.
_RESOLVED_WIDTH = 1.2
_LEAST_LIKELIHOOD = 1e-200
# SDs with less posterior mass than this are not passed back down.
_NEGLIGIBLE_MASS = 1e-7


class NestedLikelihood:
    """The likelihood on a grid of mu and of each level's SD. `sds` runs from the outermost level.

    `grids` has one for each level. `sharpest` is the least width that anything may have on that of level `sharp_level`.
    A table has a row for each cluster of a level: its likelihood on that level's grid, over its greatest value.
    """

    def __init__(
        self, nesting: Nesting, mu: Floats, sds: list[Floats], sharpest: float = 1.0, sharp_level: int = 0
    ) -> None:
        self._parents, self._innermost = nesting.parents, len(sds) - 1
        self._smoothing: list[list[Floats]] = []
        self.grids: list[Grid] = []
        parent_logits, reach = mu, 0.0
        for level, sd in enumerate(sds):
            reach = np.hypot(reach, _SDS_COVERED * sd[-1])
            span = max(mu[0] - reach, -LOGIT_REACH), min(mu[-1] + reach, LOGIT_REACH)
            logit, width = nesting.rough_logits(level)
            widest = sharpest if level == sharp_level else 1.0
            if level == self._innermost:
                self.grid = _logit_grid(span, nesting.overall[0], logit, np.minimum(width, widest))
            else:
                # Variation further in blurs a cluster's likelihood, the less the more children it has.
                blur = sds[level + 1][0] / np.sqrt(np.bincount(nesting.parents[level + 1]))
                self.grid = _logit_grid(
                    span, nesting.overall[0], logit, np.minimum(np.hypot(width, blur), min(widest, 1))
                )
            self.grids.append(self.grid)
            smoother = Smoother(self.grid, parent_logits)
            self._smoothing.append([smoother.matrix(value).T for value in sd])
            if level == 0:
                self._is_narrow = [smoother.is_narrow(value) for value in sd]
                self._point_below_mu = np.clip(np.searchsorted(self.grid.points, mu) - 1, 0, len(self.grid.points) - 2)
            parent_logits = self.grid.points
        self._tabulate(nesting, logit, width)

    def _tabulate(self, nesting: Nesting, logit: Floats, width: Floats) -> None:
        """The innermost table, with one row for clusters of equal counts; and the matrices that sum children."""
        from scipy.sparse import csr_array

        # A cluster sharper than the grid is blunted to it; the spread between such clusters dwarfs the change.
        resolved_width = _RESOLVED_WIDTH * np.interp(logit, self.grid.points, self.grid.step)
        counts = nesting.counts.scaled(np.minimum(1, (width / resolved_width) ** 2))
        solved, representative = counts.distinct()
        self._table_row = np.searchsorted(solved, representative)
        u = np.log(np.logaddexp(0, np.maximum(self.grid.points, U_ZERO)))
        self._table = relative_exp(likelihood_table(counts.take(solved), u), axis=1)[0]

        table_rows = [np.arange(len(parent)) for parent in self._parents[:-1]] + [self._table_row]
        self._sum_children = [
            csr_array((np.ones(len(parent)) if nesting.copies is None else nesting.copies, (parent, rows)))
            for parent, rows in zip(self._parents, table_rows, strict=True)
        ]

    def log_likelihood(self) -> Floats:
        """Up to a constant, with axes (innermost SD, ..., outermost SD, mu)."""
        return self._log_likelihood(self._innermost, self._table)

    def of_each_cluster(self) -> Floats:
        """For one level: the log likelihoods, each up to a constant, with axes (cluster, SD, mu)."""
        return np.stack(list(self._given_mu(self._table)), axis=1)[self._table_row]

    def cluster_masses(self, posterior: Floats) -> Floats:
        """Each innermost cluster's posterior on `grid`, from that of the SDs and mu."""
        return self._cluster_masses(posterior, self._innermost, self._table)

    def outer_masses(self, posterior: Floats, level: int) -> Iterator[tuple[tuple[int, ...], Floats]]:
        """The same for a level further out, on its grid, at each value of the SDs within it.

        Those come as indices, innermost first. The masses of all of them add up to the posterior.
        """
        return self._outer_masses(posterior, level, self._innermost, self._table)

    def _outer_masses(
        self, posterior: Floats, wanted: int, level: int, table: Floats
    ) -> Iterator[tuple[tuple[int, ...], Floats]]:
        if level == wanted:
            yield (), self._cluster_masses(posterior, level, table)
            return
        sd_mass = posterior.reshape(len(posterior), -1).sum(axis=1)
        for sd_index in np.flatnonzero(sd_mass > _NEGLIGIBLE_MASS).tolist():
            parents = relative_exp(self._given_parent(level, table, sd_index)[1], axis=1)[0]
            for further_out, masses in self._outer_masses(posterior[sd_index], wanted, level - 1, parents):
                yield (sd_index, *further_out), masses

    def _given_parent(self, level: int, table: Floats, sd_index: int) -> tuple[Floats, Floats]:
        """E[L_c(y + sd Z)] for each cluster, and log L_parent(y) for each parent."""
        smoothed = np.maximum(table @ self._smoothing[level][sd_index], _LEAST_LIKELIHOOD)
        return smoothed, self._sum_children[level] @ np.log(smoothed)

    def _given_mu(self, table: Floats) -> Iterator[Floats]:
        """For each SD, log E[L_c(mu + sd Z)] for each outermost cluster.

        Far down a steep tail, the polynomial that stands in for a narrow Gaussian can go negative. The truth is
        then at least about half the lesser of the two values beside it.
        """
        beside = np.minimum(table[:, self._point_below_mu], table[:, self._point_below_mu + 1])
        least = np.maximum(beside / 2, _LEAST_LIKELIHOOD)
        for matrix, is_narrow in zip(self._smoothing[0], self._is_narrow, strict=True):
            floor: Floats | float = _LEAST_LIKELIHOOD
            if is_narrow.any():
                floor = least if is_narrow.all() else np.where(is_narrow, least, _LEAST_LIKELIHOOD)
            smoothed = table @ matrix
            yield np.log(np.maximum(smoothed, floor, out=smoothed), out=smoothed)

    def _log_likelihood(self, level: int, table: Floats) -> Floats:
        if level == 0:
            copies = self._sum_children[0].toarray()[0] if self._innermost == 0 else np.ones(len(table))
            return np.stack([copies @ logs for logs in self._given_mu(table)])
        by_sd = []
        for sd_index in range(len(self._smoothing[level])):
            parents, log_scales = relative_exp(self._given_parent(level, table, sd_index)[1], axis=1)
            by_sd.append(self._log_likelihood(level - 1, parents) + log_scales.sum())
        return np.stack(by_sd)

    def _cluster_masses(self, posterior: Floats, level: int, table: Floats) -> Floats:
        """A cluster's posterior is its likelihood times the smoothed posterior of its parent without it."""
        rows = self._table_row if level == self._innermost else EVERY
        prior = np.zeros((len(self._parents[level]), table.shape[1]))
        sd_mass = posterior.reshape(len(posterior), -1).sum(axis=1)
        for sd_index in np.flatnonzero(sd_mass > _NEGLIGIBLE_MASS).tolist():
            smoothed, parent_logs = self._given_parent(level, table, sd_index)
            if level == 0:
                of_parents = posterior[sd_index][None]
            else:
                of_parents = self._cluster_masses(posterior[sd_index], level - 1, relative_exp(parent_logs, axis=1)[0])
            own = smoothed[rows]
            without_it = np.where(own > np.exp(NEGLIGIBLE_LOG), of_parents[self._parents[level]] / own, 0)
            prior += without_it @ self._smoothing[level][sd_index].T
        return prior * table[rows]


def _logit_grid(span: tuple[float, float], centre: float, logit: Floats, width: Floats) -> Grid:
    """The base grid, made finer over any likelihoods that it would not resolve."""
    foci = [Focus(centre, _BASE_SCALE, _BASE_STEP)]
    step = _STEP_PER_WIDTH * width
    is_sharp = step < _BASE_STEP * np.hypot(1, (logit - centre) / _BASE_SCALE)
    if is_sharp.any():
        low, high = (logit - 2 * width)[is_sharp].min(), (logit + 2 * width)[is_sharp].max()
        finest = max(step[is_sharp].min(), (high - low) / _MOST_FINE_STEPS)
        # A second focus must be finer than the first.
        finest = min(finest, 0.9 * _BASE_STEP)
        foci.append(Focus((low + high) / 2, max(high - low, _FEWEST_FINE_STEPS * finest) / 2, finest))
    return Grid.dense_at(*span, foci)
