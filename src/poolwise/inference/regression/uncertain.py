"""A regression's likelihood with an uncertain accuracy integrated out, by Gauss's rule.

With the nodes weighted by their posterior, its gradient is the mean score, and its Hessian is the mean Hessian plus the
variance of the score (Louis, 1982).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from poolwise.inference.regression.blended import BlendedPools
from poolwise.inference.regression.linear_model import LinearModel
from poolwise.inference.regression.plain import (
    RegressionFit,
    Whitened,
    constant_prevalence,
    fixed_maximum,
    objective,
)
from poolwise.inference.regression.profile import Profile
from poolwise.model.accuracy import Nodes
from poolwise.model.accuracy_quadrature import ORDERS, has_settled, too_sharp
from poolwise.model.observation import Observations
from poolwise.numerics.arrays import Flags, Floats, relative_exp
from poolwise.numerics.ascent import Expansion, ascend

# Of rows times nodes, in one sum.
_MOST_TERMS = 2 * 10**8
# A node with this share of the posterior at the start of an ascent is left out of it.
_NEGLIGIBLE = 1e-10
_ENOUGH_GAIN = 1e-6
# A ridge that lasts up to this order is no accident of the rule.
_ORDER_OF_A_RIDGE = 14


def _mixed(logs: Floats, derivatives: Callable[[Floats], tuple[Floats, Floats]]) -> tuple[Expansion, Floats]:
    """The log of a sum of likelihoods, and each one's share. `derivatives` gives their scores and mean Hessian."""
    terms, log_scale = relative_exp(logs)
    shares = terms / terms.sum()
    scores, mean_hessian = derivatives(shares)
    deviations = scores - shares @ scores
    hessian = mean_hessian + (deviations.T * shares) @ deviations
    return Expansion(float(log_scale + np.log(terms.sum())), shares @ scores, hessian), shares


def _with_shares(model: LinearModel, nodes: Nodes, beta: Floats) -> tuple[Expansion, Floats]:
    """The integrated likelihood, and each node's share of the posterior."""
    if not model.observations.has_retests and model.observations.pool is None:
        by_node = BlendedPools(model, nodes, beta)
        return _mixed(by_node.values + np.log(nodes.weights), by_node.derivatives)
    parts = [replace(model, observations=known).expand(beta) for known in model.observations.at_each(nodes)]
    values, scores, hessians = map(np.array, zip(*parts, strict=True))
    return _mixed(values + np.log(nodes.weights), lambda shares: (scores, np.tensordot(shares, hessians, 1)))


def _expand(model: LinearModel, nodes: Nodes, beta: Floats) -> Expansion:
    return _with_shares(model, nodes, beta)[0]


def _around(kept: Nodes, every: Nodes) -> list[tuple[float, float]]:
    """For the sensitivity and the specificity: the range of the kept nodes, and two more nodes on each side."""
    bounds = [(0.0, 1.0)] * 2
    for place, (own, all_values) in enumerate(zip(kept[1:], every[1:], strict=True)):
        if own is not None and all_values is not None:
            values = np.concatenate([[0, 0], np.unique(all_values), [1, 1]])
            low, high = np.searchsorted(values, [own.min(), own.max()])
            bounds[place] = values[low - 2], values[high + 2]
    return bounds


def _within(nodes: Nodes, bounds: list[tuple[float, float]]) -> Flags:
    pairs = zip(nodes[1:], bounds, strict=True)
    return np.all([(each >= low) & (each <= high) for each, (low, high) in pairs if each is not None], axis=0)


def fit_with_doubt(observations: Observations, x: Floats, names: list[str], link: str) -> RegressionFit:
    """It starts from the fit at the mean accuracy. The rule's order rises until the next confirms the maximum."""
    whitened, doubt = Whitened.of(observations, x, names, link), observations.tests.assay.doubt
    assert doubt
    model = whitened.model
    first = fixed_maximum(replace(model, observations=observations.at_mean))
    beta, before = first.parameters if first.ridge is None else constant_prevalence(model), None
    bounds = [(0.0, 1.0)] * 2
    for order in ORDERS[1:]:
        nodes = doubt.nodes(order)
        nodes = nodes.take(np.flatnonzero(_within(nodes, bounds)))
        if len(nodes.weights) * len(x) > _MOST_TERMS:
            break
        start, shares = _with_shares(model, nodes, beta)
        kept = nodes.take(np.flatnonzero(shares > _NEGLIGIBLE))
        expand, bounds = partial(_expand, model, kept), _around(kept, doubt.nodes(order))
        summit = ascend(replace(objective(expand, model.x), enough=_ENOUGH_GAIN), beta)
        if before is not None and has_settled(np.array([start.value, summit.value]), np.array([before, before])):
            profile = Profile(expand, model.x, summit, whitened.to_original)
            return replace(whitened.fit_at(summit, link), profile=profile)
        beta, before = summit.parameters if summit.ridge is None else beta, summit.value
        if summit.ridge is not None and order >= _ORDER_OF_A_RIDGE:
            whitened.refuse_ridge(summit)
    raise too_sharp()
