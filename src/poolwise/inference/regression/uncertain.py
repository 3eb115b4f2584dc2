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
from poolwise.model.accuracy import Nodes
from poolwise.model.integrated import ORDERS, has_settled, too_sharp
from poolwise.model.observation import Observations
from poolwise.numerics.arrays import Floats, relative_exp
from poolwise.numerics.ascent import Expansion, ascend

# Of rows times nodes, in one sum.
_MOST_TERMS = 2 * 10**8
# A node with this share of the posterior at the start of an ascent is left out of it.
_NEGLIGIBLE = 1e-12
# A ridge that lasts up to this order is no accident of the rule.
_ORDER_OF_A_RIDGE = 14


def _by_node(model: LinearModel, nodes: Nodes, beta: Floats) -> tuple[list[Expansion], Floats, float]:
    """Each node's expansion and posterior share, and the log of the integral."""
    parts = [replace(model, observations=known).expand(beta) for known in model.observations.at_each(nodes)]
    terms, log_scale = relative_exp(np.log(nodes.weights) + [part.value for part in parts])
    return parts, terms / terms.sum(), float(log_scale + np.log(terms.sum()))


def _expand(model: LinearModel, nodes: Nodes, beta: Floats) -> Expansion:
    parts, shares, value = _by_node(model, nodes, beta)
    scores, hessians = np.array([part.gradient for part in parts]), np.array([part.hessian for part in parts])
    deviations = scores - shares @ scores
    return Expansion(value, shares @ scores, np.tensordot(shares, hessians, 1) + (deviations.T * shares) @ deviations)


def fit_with_doubt(observations: Observations, x: Floats, names: list[str], link: str) -> RegressionFit:
    """It starts from the fit at the mean accuracy. The rule's order rises until the next confirms the maximum."""
    whitened, doubt = Whitened.of(observations, x, names, link), observations.tests.assay.doubt
    assert doubt
    model = whitened.model
    first = fixed_maximum(replace(model, observations=observations.at_mean))
    beta, before = first.parameters if first.ridge is None else constant_prevalence(model), None
    for order in ORDERS[1:]:
        nodes = doubt.nodes(order)
        if len(nodes.weights) * len(x) > _MOST_TERMS:
            break
        _, shares, value = _by_node(model, nodes, beta)
        summit = ascend(
            objective(partial(_expand, model, nodes.take(np.flatnonzero(shares > _NEGLIGIBLE))), model.x), beta
        )
        if before is not None and has_settled(np.array([value, summit.value]), np.array([before, before])):
            return whitened.fit_at(summit, link)
        beta, before = summit.parameters if summit.ridge is None else beta, summit.value
        if summit.ridge is not None and order >= _ORDER_OF_A_RIDGE:
            whitened.refuse_ridge(summit)
    raise too_sharp()
