"""A regression's likelihood with an uncertain accuracy integrated out, by Gauss's rule.

With the nodes weighted by their posterior, its gradient is the mean score, and its Hessian is the mean Hessian plus the
variance of the score (Louis, 1982).
"""

from dataclasses import replace
from functools import partial

import numpy as np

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
_TERMS_AT_ONCE, _FEWEST_AT_ONCE, _ENOUGH_GAIN = 2**16, 8, 1e-6
# A ridge that lasts up to this order is no accident of the rule.
_ORDER_OF_A_RIDGE = 14


def _mixed(parts: list[Expansion], log_weights: Floats) -> tuple[Expansion, Floats]:
    """The log of the weighted sum of likelihoods, and each one's share of it."""
    terms, log_scale = relative_exp(log_weights + [part.value for part in parts])
    shares = terms / terms.sum()
    scores, hessians = np.array([part.gradient for part in parts]), np.array([part.hessian for part in parts])
    deviations = scores - shares @ scores
    hessian = np.tensordot(shares, hessians, 1) + (deviations.T * shares) @ deviations
    return Expansion(float(log_scale + np.log(terms.sum())), shares @ scores, hessian), shares


def _of_whole_pools(model: LinearModel, nodes: Nodes, beta: Floats) -> tuple[Expansion, Floats]:
    """The same for many nodes at once, where each row is a pool of its own."""
    observations, x = model.observations, model.x
    known = observations.tests.assay.at(*(None if each is None else each[:, None] for each in nodes[1:]))
    found = replace(observations, tests=replace(observations.tests, assay=known)).log_likelihood(model.link(beta @ x))
    terms, log_scale = relative_exp(np.log(nodes.weights) + found.value.sum(axis=1))
    shares, scores = terms / terms.sum(), found.score @ x.T
    deviations = scores - shares @ scores
    hessian = (x * (shares @ found.curvature)) @ x.T + (deviations.T * shares) @ deviations
    return Expansion(float(log_scale + np.log(terms.sum())), shares @ scores, hessian), shares


def _with_shares(model: LinearModel, nodes: Nodes, beta: Floats) -> tuple[Expansion, Floats]:
    """The integrated likelihood, and each node's share of the posterior."""
    if model.observations.has_retests or model.observations.pool is not None:
        parts = [replace(model, observations=known).expand(beta) for known in model.observations.at_each(nodes)]
        return _mixed(parts, np.log(nodes.weights))
    step = max(_TERMS_AT_ONCE // model.x.shape[1], _FEWEST_AT_ONCE)
    found = [
        _of_whole_pools(model, nodes.take(slice(at, at + step)), beta) for at in range(0, len(nodes.weights), step)
    ]
    total, shares = _mixed([part for part, _ in found], np.zeros(len(found)))
    return total, np.concatenate([share * within for share, (_, within) in zip(shares, found, strict=True)])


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
