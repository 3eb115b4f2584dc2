"""How far two groups' estimates move together, where they were sampled in the same clusters."""

import numpy as np

from poolwise.inference.strata.fit import Fit
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Floats, Ints

# Fisher's z has the variance 1 / (n - 3), so this many clusters say nothing of a correlation.
_TOO_FEW = 3
# The spread between clusters is never known well enough to cancel more of it than this.
_MOST_CORRELATION = 0.95


def _residuals(clusters: Counts) -> Floats:
    """Each cluster's Pearson residual, about one prevalence for them all. 0 where the results cannot vary."""
    prevalence = Fit(clusters.merged(np.zeros(clusters.strata, dtype=np.intp), 1)).mle[0]
    chance = clusters.assay.positive_chance(prevalence, clusters.size)
    expected, variance = clusters.total(clusters.pools * chance), clusters.total(clusters.pools * chance * (1 - chance))
    excess = clusters.total_positives - expected
    return np.divide(excess, np.sqrt(variance), out=np.zeros(clusters.strata), where=variance > 0)


def _correlation(names: tuple[Ints, Ints], residuals: tuple[Floats, Floats]) -> float:
    """A high correlation narrows the limits, so each doubt about it is settled downward."""
    shared, in_first, in_second = np.intersect1d(*names, return_indices=True)
    squares = np.array([each @ each for each in residuals])
    if len(shared) <= _TOO_FEW or not squares.all():
        return 0.0
    # A cluster that only one group has adds to that group's variance, and not to the covariance.
    observed = residuals[0][in_first] @ residuals[1][in_second] / np.sqrt(squares.prod())
    observed = np.clip(observed, -_MOST_CORRELATION, _MOST_CORRELATION)
    if observed <= 0:
        return float(observed)
    less_one_error = np.tanh(np.arctanh(observed) - 1 / np.sqrt(len(shared) - _TOO_FEW))
    # The pools' own chance is never shared, however well a few positives happen to line up.
    between_clusters = np.maximum(1 - np.array([len(each) for each in residuals]) / squares, 0)
    return float(np.clip(less_one_error, 0, np.sqrt(between_clusters.prod())))


def pair_correlations(clusters: Counts, group: Ints, name: Ints, first: Ints, second: Ints) -> Floats:
    """`clusters` has a stratum for each outermost cluster of each group, and `name` is alike for the same cluster."""
    tested = np.flatnonzero(clusters.cells > 0)
    tested = tested[np.argsort(group[tested], kind="stable")]
    members = np.split(tested, np.bincount(group[tested], minlength=group.max() + 1).cumsum()[:-1])
    residuals = [_residuals(clusters.take(own)) if len(own) else np.zeros(0) for own in members]
    return np.array(
        [
            _correlation((name[members[one]], name[members[other]]), (residuals[one], residuals[other]))
            for one, other in zip(first, second, strict=True)
        ]
    )
