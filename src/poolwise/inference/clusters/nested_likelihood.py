"""The likelihood of nested clusters, integrated from the innermost level outward.

Let L_c(x) be the likelihood of cluster c's pools if its logit is x. Then for its parent, whose logit is y,

    L_parent(y) = product over its children c of E[L_c(y + sd Z)]

Each L is tabulated on a grid of the logit, so for each value of the SD that expectation is a matrix product.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from poolwise.inference.clusters.innermost import LOGIT_REACH, Innermost, logit_grid
from poolwise.inference.clusters.nesting import Nesting
from poolwise.inference.clusters.smoother import Smoother
from poolwise.numerics.arrays import EVERY, NEGLIGIBLE_LOG, Floats, relative_exp
from poolwise.numerics.grids import Grid
from poolwise.progress import in_parallel

# A level's grid reaches this many of its largest SDs beyond mu.
_SDS_COVERED = 10
# So many numbers stay in the processor's cache.
_ELEMENTS_AT_ONCE = 2**16
_LEAST_LIKELIHOOD = 1e-200
# SDs with less posterior mass than this are not passed back down.
_NEGLIGIBLE_MASS = 1e-7


class NestedLikelihood:
    """The likelihood on a grid of mu and of each level's SD. `sds` runs from the outermost level.

    `grids` has one for each level. `sharpest` gives, for any outer level, a width that its grid must resolve.
    A table has a row for each cluster of a level: its likelihood on that level's grid, over its greatest value.
    """

    def __init__(
        self, nesting: Nesting, innermost: Innermost, mu: Floats, sds: list[Floats], sharpest: dict[int, float]
    ) -> None:
        self._parents, self._innermost = nesting.parents, len(sds) - 1
        self._copies = np.ones(nesting.counts.strata) if nesting.copies is None else nesting.copies
        reaches = _SDS_COVERED * np.hypot.accumulate([sd[-1] for sd in sds])
        spans = [(max(mu[0] - reach, -LOGIT_REACH), min(mu[-1] + reach, LOGIT_REACH)) for reach in reaches]
        self.grids: list[Grid] = []
        for level, span in enumerate(spans[:-1]):
            logit, width = nesting.rough_logits(level)
            # Variation further in blurs a cluster's likelihood, the less the more children it has.
            blur = sds[level + 1][0] / np.sqrt(np.bincount(nesting.parents[level + 1]))
            width = np.minimum(np.hypot(width, blur), min(sharpest.get(level, 1), 1))
            self.grids.append(logit_grid(span, nesting.overall[0], logit, width))
        innermost = innermost.within(spans[-1])
        self.grids.append(innermost.grid)
        self._table, self._table_row = innermost.table, innermost.row

        parent_logits = [mu, *(grid.points for grid in self.grids[:-1])]
        smoothers = [Smoother(grid, logits) for grid, logits in zip(self.grids, parent_logits, strict=True)]
        self._smoothing = [smoother.matrices(sd) for smoother, sd in zip(smoothers, sds, strict=True)]
        self._is_narrow = smoothers[0].is_narrow(sds[0])
        outermost = self.grids[0].points
        self._point_below_mu = np.clip(np.searchsorted(outermost, mu) - 1, 0, len(outermost) - 2)

    @cached_property
    def _sum_children(self) -> list[Any]:
        """For each level, the matrix that adds the rows of its table within each parent."""
        from scipy.sparse import csr_array

        *outer, innermost = self._parents
        of_outer = [csr_array((np.ones(len(parent)), (parent, np.arange(len(parent))))) for parent in outer]
        return [*of_outer, csr_array((self._copies, (innermost, self._table_row)))]

    def log_likelihood(self) -> Floats:
        """Up to a constant, with axes (innermost SD, ..., outermost SD, mu)."""
        return self._log_likelihood(self._innermost, self._table)

    def of_each_cluster(self) -> Floats:
        """For one level: the log likelihoods, each up to a constant, with axes (cluster, SD, mu)."""
        return np.concatenate(list(self._given_mu(self._table))).swapaxes(0, 1)[self._table_row]

    def cluster_masses(self, posterior: Floats) -> Floats:
        """Each innermost cluster's posterior on the last grid, from that of the SDs and mu."""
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
        smoothed = table @ self._smoothing[level][sd_index]
        np.maximum(smoothed, _LEAST_LIKELIHOOD, out=smoothed)
        return smoothed, self._sum_children[level] @ np.log(smoothed)

    def _given_mu(self, table: Floats) -> Iterator[Floats]:
        """log E[L_c(mu + sd Z)], a few SDs at a time, with the axes (SD, outermost cluster, mu).

        Far down a steep tail, the polynomial that stands in for a narrow Gaussian can go negative. The truth is
        then at least about half the lesser of the two values beside it.
        """
        beside = np.minimum(table[:, self._point_below_mu], table[:, self._point_below_mu + 1])
        least = np.maximum(beside / 2, _LEAST_LIKELIHOOD)
        at_once = max(_ELEMENTS_AT_ONCE // least.size, 1)
        for start in range(0, len(self._is_narrow), at_once):
            some = slice(start, start + at_once)
            smoothed, is_narrow = table @ self._smoothing[0][some], self._is_narrow[some, None]
            if is_narrow.all():
                np.maximum(smoothed, least, out=smoothed)
            elif is_narrow.any():
                np.maximum(smoothed, least * is_narrow, out=smoothed)
            yield np.log(smoothed, out=smoothed)

    def _log_likelihood(self, level: int, table: Floats) -> Floats:
        if level == 0:
            copies = np.bincount(self._table_row, self._copies) if self._innermost == 0 else np.ones(len(table))
            return np.concatenate([copies @ logs for logs in self._given_mu(table)])

        def at_sd(sd_index: int) -> Floats:
            parents, log_scales = relative_exp(self._given_parent(level, table, sd_index)[1], axis=1)
            return self._log_likelihood(level - 1, parents) + log_scales.sum()

        sd_indices = range(len(self._smoothing[level]))
        return np.stack(list(in_parallel(at_sd, sd_indices, "Averaging over clusters")))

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
