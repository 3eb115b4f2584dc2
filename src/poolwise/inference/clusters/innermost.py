"""The likelihoods of the innermost clusters, on a grid of the logit that resolves them."""

from dataclasses import dataclass

import numpy as np

from poolwise.inference.clusters.nesting import Nesting
from poolwise.model.kernel import likelihood_table
from poolwise.model.scale import U_ZERO
from poolwise.numerics.arrays import Floats, Ints, relative_exp
from poolwise.numerics.grids import STENCIL, Focus, Grid

LOGIT_REACH = 600.0
# Every grid has steps of 0.2 within 2.5 of the overall logit. Sharper likelihoods get this share of their width,
# but no less than 1/300 of the range that they span.
_BASE_SCALE, _BASE_STEP = 2.5, 0.2
_STEP_PER_WIDTH, _MOST_FINE_STEPS, _FEWEST_FINE_STEPS = 0.35, 300, 24
# A likelihood is resolved if it is this many steps wide.
_RESOLVED_WIDTH = 1.2


def logit_grid(span: tuple[float, float], centre: float, logit: Floats, width: Floats) -> Grid:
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


@dataclass(frozen=True)
class Innermost:
    """Cluster i has row `row[i]` of the table: its likelihood on the grid, over its greatest value."""

    grid: Grid
    table: Floats
    row: Ints

    @classmethod
    def of(cls, nesting: Nesting, sharpest: float = 1.0) -> "Innermost":
        """Over every logit. The grid also resolves anything as narrow as `sharpest`. Equal counts share a row."""
        logit, width = nesting.rough_logits(len(nesting.parents) - 1)
        grid = logit_grid((-LOGIT_REACH, LOGIT_REACH), nesting.overall[0], logit, np.minimum(width, sharpest))
        # A cluster sharper than the grid is blunted to it; the spread between such clusters dwarfs the change.
        resolved_width = _RESOLVED_WIDTH * np.interp(logit, grid.points, grid.step)
        counts = nesting.counts.scaled(np.minimum(1, (width / resolved_width) ** 2))
        solved, representative = counts.distinct()
        u = np.log(np.logaddexp(0, np.maximum(grid.points, U_ZERO)))
        table = relative_exp(likelihood_table(counts.take(solved), u), axis=1)[0]
        return cls(grid, table, np.searchsorted(solved, representative))

    def within(self, span: tuple[float, float]) -> "Innermost":
        """The part that covers those logits, and half a stencil beyond."""
        first_inside, first_above = np.searchsorted(self.grid.points, span)
        part = slice(max(first_inside - 1 - STENCIL // 2, 0), first_above + 1 + STENCIL // 2)
        return Innermost(Grid(self.grid.points[part], self.grid.step[part]), self.table[:, part], self.row)
