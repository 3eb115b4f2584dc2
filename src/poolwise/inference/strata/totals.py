"""A method applied to strata and to their roll-ups."""

from dataclasses import replace

import numpy as np

from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.priors import DefaultPrior
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags


def apply_with_totals(method: Method, counts: Counts, is_total: Flags | None) -> Estimates:
    """A prior learned for single strata says nothing of their sums, which get the default one."""
    if is_total is None:
        return method.apply(counts)
    if not method.prior.learned:
        return method.fitted(counts).apply(counts)
    singles, totals = np.flatnonzero(~is_total), np.flatnonzero(is_total)
    parts = [method.apply(counts.take(singles)), replace(method, prior=DefaultPrior()).apply(counts.take(totals))]
    return Estimates.joined(parts, np.argsort(np.concatenate([singles, totals])))
