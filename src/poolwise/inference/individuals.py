"""Each individual's chance of being infected, given all the results.

The slope of the log likelihood in an individual's logit is that chance less its prevalence p. So with the slope s in
its hazard, the chance is p (1 + s).
"""

import numpy as np

from poolwise.inference.strata.method import Method
from poolwise.model.accuracy import Doubt
from poolwise.model.accuracy_quadrature import ORDERS, too_sharp
from poolwise.model.counts import Counts
from poolwise.model.observation import LEAST_EXPOSURE, Observations
from poolwise.model.scale import U_ONE
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.derivatives import Derivatives
from poolwise.numerics.normal import normal_cdf

# A posterior is averaged over its quantiles at these normal deviates, by the trapezoid rule.
_DEVIATES = np.linspace(-5, 5, 31)
_ELEMENTS_AT_ONCE = 2**20
# Of a chance, between two orders of the rule for an uncertain accuracy; and the rows times nodes in one order.
_TOLERANCE, _MOST_TERMS = 5e-4, 10**9
# Further digits are rounding, which would keep a certain result from 0 or 1.
_DIGITS = 12


def _at_known_accuracy(observations: Observations, hazard: Floats) -> tuple[Floats, Floats]:
    """The chances by row, and the log likelihood by pool."""
    hazard = np.maximum(hazard, LEAST_EXPOSURE)
    found = observations.log_likelihood(Derivatives(hazard, np.ones_like(hazard), np.zeros_like(hazard)))
    return -np.expm1(-hazard) * (1 + found.score), found.value


def _over_accuracy(observations: Observations, doubt: Doubt, hazard: Floats, stratum: Ints, weights: Floats) -> Floats:
    """Each node counts by its weight times the likelihood that it gives to the individual's stratum."""
    pool_stratum, before = stratum[observations.first_rows], None
    for order in ORDERS:
        nodes = doubt.nodes(order)
        if len(nodes.weights) * hazard.size > _MOST_TERMS:
            break
        mean, log_mass = np.zeros(hazard.shape), np.full((len(hazard), stratum.max() + 1), -np.inf)
        for weight, known in zip(nodes.weights, observations.at_each(nodes), strict=True):
            chances, values = _at_known_accuracy(known, hazard)
            own = np.log(weight) + np.array([np.bincount(pool_stratum, each) for each in values])
            log_mass = np.logaddexp(log_mass, own)
            mean += (chances - mean) * np.exp(own - log_mass)[:, stratum]
        found = (weights * mean).sum(axis=0)
        if before is not None and np.abs(found - before).max() < _TOLERANCE:
            return found
        before = found
    raise too_sharp()


def chances_infected(observations: Observations, hazard: Floats, weights: Floats, stratum: Ints) -> Floats:
    """The mean over several sets of hazards, which are the rows of `hazard` and of its `weights`."""
    total, doubt = np.zeros(hazard.shape[1]), observations.tests.assay.doubt
    at_once = max(_ELEMENTS_AT_ONCE // hazard.shape[1], 1)
    for start in range(0, len(hazard), at_once):
        some = slice(start, start + at_once)
        if doubt:
            total += _over_accuracy(observations, doubt, hazard[some], stratum, weights[some])
        else:
            total += (weights[some] * _at_known_accuracy(observations, hazard[some])[0]).sum(axis=0)
    # Adding 0 turns -0 into 0.
    return total.round(_DIGITS).clip(0, 1) + 0.0


def averaged_over_posterior(observations: Observations, stratum: Ints, method: Method, counts: Counts) -> Floats:
    """`stratum` is each row's. One estimate in the posterior's place could be 0, and would then clear everyone."""
    shares, weights = np.array([normal_cdf(z) for z in _DEVIATES]), np.exp(-(_DEVIATES**2) / 2)
    u, present = np.zeros((len(shares), counts.strata)), np.ones(counts.strata)
    for block in counts.blocks(np.flatnonzero(counts.cells)):
        posterior = method.fit(counts).take(block).posterior
        u[:, block] = posterior.density.quantile(shares[:, None] + np.zeros(len(block)))
        present[block] = posterior.prob_present
    weights = np.outer(weights / weights.sum(), present)
    return chances_infected(observations, np.exp(np.minimum(u, U_ONE))[:, stratum], weights[:, stratum], stratum)
