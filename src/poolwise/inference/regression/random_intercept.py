"""The refinement of a lone random intercept, which quadrature integrates out exactly.

The predictor is x . beta + sd * z, with one standard normal z for each cluster, whose likelihood is E[L(z)]. At each
node the SD is one more coefficient, of the covariate z. That keeps the likelihood smooth through sd = 0.

With the nodes weighted by their posterior, a cluster's gradient is the mean score, and by Louis's identity its Hessian
is the mean Hessian plus the variance of the score.

The nodes are Gauss-Hermite's, adapted to each cluster's peak. With an imperfect test there can be several peaks, so
they are then spaced evenly over the whole range of z.
"""

import itertools

import numpy as np

from poolwise.inference.regression.linear_model import LinearModel
from poolwise.inference.regression.plain import constant_prevalence, objective
from poolwise.model.observation import LogLikelihood
from poolwise.numerics.arrays import Floats, Ints, Rows, relative_exp, run_starts
from poolwise.numerics.ascent import Expansion, Summit, ascend, highest_summit, scattered_starts
from poolwise.numerics.gaussian import adapted, hermite_rule, trapezoid_rule
from poolwise.numerics.roots import newton

# So that the tables of nodes by rows stay in cache.
_ROWS_AT_A_TIME = 2500
# A wide spread makes clusters' likelihoods lopsided, and those need more nodes: (SD in logits, nodes below it).
_NODES = ((1.0, 13), (2.0, 31), (3.5, 75), (np.inf, 171))
# A peak is sought this far out, and to this share of its width.
_FURTHEST_MODE, _MODE_TOLERANCE = 40.0, 0.02
# The most that one pool can say about its log hazard: x^2 / (exp(x) - 1) at its peak.
_POOL_INFORMATION = 0.65
# A single pool's chance turns from 0 to 1 within a few logits, which even nodes this far apart resolve.
_LOGIT_STEP = 0.6
# Past this many pools in a cluster, one sharp peak holds the integral, and even nodes would be too many.
_MOST_POOLS_FOR_EVEN_NODES = 300
# The quadrature's error in one cluster's log likelihood. Those of many clusters add like noise.
_QUADRATURE_ERROR = 1e-5
# Further starts for an imperfect test, fewer as the rows grow many, and their SDs in logits.
_MOST_STARTS, _STARTS_TIMES_ROWS, _FURTHER_SDS = 12, 2_000, (2.0, 6.0, 1.0, 4.0)
# Retests tell nearly who is infected, and then there are none if a typical row's predictor has a smaller error.
_WELL_KNOWN = 0.5
# At low prevalences a probit is worth about this many logits.
_LOGITS_PER_PROBIT = 2.5


class _Clusters:
    """Some whole clusters. Each one's peak is remembered, as the start for the next."""

    def __init__(self, model: LinearModel, cluster: Ints, evenly: bool) -> None:
        self._model, self._cluster = model, cluster
        self._pool_cluster = cluster[model.observations.first_rows]
        self._first_rows, self._first_pools = run_starts(cluster), run_starts(self._pool_cluster)
        self._most_pools = float(self._sum_pools(model.observations.tests.pools).max())
        self.evenly = evenly and self._most_pools <= _MOST_POOLS_FOR_EVEN_NODES
        self._mode: Floats = np.zeros(len(self._first_rows))
        self._precision: Floats = np.ones(len(self._first_rows))

    def _sum_rows(self, by_row: Floats) -> Floats:
        return np.add.reduceat(by_row, self._first_rows, axis=-1)

    def _sum_pools(self, by_pool: Floats) -> Floats:
        return np.add.reduceat(by_pool, self._first_pools, axis=-1)

    def _adaptive_nodes(self, eta: Floats, sd: float, count: int) -> tuple[Floats, Floats]:
        """Nodes and their log weights, as (nodes, clusters) tables, around the peak of log L(z) - z^2 / 2."""

        def descent(z: Floats, rows: Rows) -> tuple[Floats, Floats]:
            self._mode[rows] = z
            found = self._model.in_predictor(eta + sd * self._mode[self._cluster])
            curvature = self._sum_rows(found.curvature)
            if found.coupling:
                exposure_slope = self._model.observations.by_pool(found.coupling.slope)
                curvature += self._sum_pools(exposure_slope * found.coupling.hessian_times(exposure_slope))
            self._precision = 1 - sd * sd * curvature
            return (self._mode - sd * self._sum_rows(found.score))[rows], self._precision[rows]

        tolerance = _MODE_TOLERANCE * self._widths()
        self._mode = newton(descent, -_FURTHEST_MODE, _FURTHEST_MODE, self._mode.copy(), tolerance)
        return adapted(hermite_rule(count), self._mode, self._widths())

    def _widths(self) -> Floats:
        """Of the peaks, but no wider than the prior of z."""
        return 1 / np.sqrt(np.maximum(self._precision, 1))

    def _even_nodes(self, sd_in_logits: float) -> tuple[Floats, Floats]:
        """With a step of the narrowest peak's SD, the error is 2 exp(-2 pi^2), or 5e-9."""
        narrowest_peak = 1 / np.sqrt(1 + _POOL_INFORMATION * self._most_pools * sd_in_logits**2)
        rule = trapezoid_rule(min(narrowest_peak, _LOGIT_STEP / max(sd_in_logits, 1)))
        return np.tile(rule.nodes[:, None], len(self._mode)), np.log(rule.weights)[:, None]

    def value_on_even_nodes(self, beta: Floats, sd: float, sd_in_logits: float) -> float:
        z, log_weight = self._even_nodes(sd_in_logits)
        found = self._model.in_predictor(beta @ self._model.x + sd * z[:, self._cluster])
        weight, log_scale = relative_exp(self._sum_pools(found.value) + log_weight, axis=0)
        return float((log_scale + np.log(weight.sum(axis=0))).sum())

    def expand(self, beta: Floats, sd: float, sd_in_logits: float, count: int) -> Expansion:
        x = self._model.x
        eta = beta @ x
        z, log_weight = self._even_nodes(sd_in_logits) if self.evenly else self._adaptive_nodes(eta, sd, count)
        z_by_row = z[:, self._cluster]
        found = self._model.in_predictor(eta + sd * z_by_row)
        weight, log_scale = relative_exp(self._sum_pools(found.value) + log_weight, axis=0)
        total = weight.sum(axis=0)
        posterior = weight / total

        # The axes are (parameter, node, cluster).
        scores = np.stack(
            [*(self._sum_rows(found.score * covariate) for covariate in x), z * self._sum_rows(found.score)]
        )
        mean_score = (scores * posterior).sum(axis=1)
        deviations = (scores - mean_score[:, None]).reshape(len(scores), -1)
        variance = (deviations * posterior.ravel()) @ deviations.T
        hessian = self._mean_hessian(found, z_by_row, posterior) + variance
        return Expansion(float((log_scale + np.log(total)).sum()), mean_score.sum(axis=1), hessian)

    def _mean_hessian(self, found: LogLikelihood, z_by_row: Floats, posterior: Floats) -> Floats:
        """As in `LinearModel.expand`, with z as the last covariate. The others are the same at every node."""
        x = self._model.x
        curvature = found.curvature * posterior[:, self._cluster]
        beta_beta = (x * curvature.sum(axis=0)) @ x.T
        beta_sd = x @ (curvature * z_by_row).sum(axis=0)
        hessian = np.block([[beta_beta, beta_sd[:, None]], [beta_sd, np.vdot(curvature, z_by_row**2)]])
        if found.coupling:
            gradients = np.stack([found.coupling.exposure_slope(covariate) for covariate in (*x, z_by_row)])
            products = found.coupling.hessian_times(gradients) * posterior[:, self._pool_cluster]
            hessian += products.reshape(len(hessian), -1) @ gradients.reshape(len(hessian), -1).T
        return hessian


class RandomIntercept:
    """`cluster` numbers each row's cluster, in order. A unit of the predictor is about `logits_per_unit` logits."""

    def __init__(self, model: LinearModel, cluster: Ints, logits_per_unit: float, evenly: bool = False) -> None:
        first_rows = run_starts(cluster)
        cuts = [*first_rows[run_starts(first_rows // _ROWS_AT_A_TIME)], len(cluster)]
        self._parts = []
        for start, stop in itertools.pairwise(cuts):
            part = LinearModel(model.observations.part(start, stop), model.x[:, start:stop].copy(), model.link)
            self._parts.append(_Clusters(part, cluster[start:stop] - cluster[start], evenly))
        self._logits_per_unit, self._node_count = logits_per_unit, 0

    def confirms(self, summit: Summit, error: float) -> bool:
        """Whether even nodes find the same integral there. That takes a fraction of the time of its derivatives."""
        if not all(part.evenly for part in self._parts):
            return False
        beta, sd = summit.parameters[:-1], summit.parameters[-1]
        value = sum(part.value_on_even_nodes(beta, sd, abs(sd) * self._logits_per_unit) for part in self._parts)
        return abs(value - summit.value) < error

    def expand(self, parameters: Floats) -> Expansion:
        """The log likelihood in (beta, sd)."""
        beta, sd = parameters[:-1], parameters[-1]
        sd_in_logits = abs(sd) * self._logits_per_unit
        # The nodes never get fewer, or the maximum could flicker between two rules.
        needed = next((count for below, count in _NODES if sd_in_logits < below), _NODES[-1][1])
        self._node_count = max(self._node_count, needed)
        parts = [part.expand(beta, sd, sd_in_logits, self._node_count) for part in self._parts]
        value, gradient, hessian = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        return Expansion(float(value), gradient, hessian)


def _is_well_known(summit: Summit, coefficients: int) -> bool:
    """With whitened covariates, the coefficients' variances add up to the mean variance of the rows' predictors."""
    if summit.ridge is not None:
        return False
    return bool(np.diag(np.linalg.inv(-summit.hessian))[:coefficients].sum() < _WELL_KNOWN**2)


def exact_maximum(model: LinearModel, link: str, cluster: Ints, start: Floats, unclustered: Summit) -> Summit:
    """From a `start` for (beta, sd). `unclustered` is the maximum with an SD of 0."""
    logits_per_unit = _LOGITS_PER_PROBIT if link == "probit" else 1.0
    error = _QUADRATURE_ERROR * np.sqrt(cluster[-1] + 1)
    adaptive = RandomIntercept(model, cluster, logits_per_unit)
    best = ascend(objective(adaptive.expand, model.x, error), start)
    if not model.observations.imperfect:
        return best
    # Adaptive nodes are quick, but may miss part of the integral. Their maximum is only a start for even ones.
    even = RandomIntercept(model, cluster, logits_per_unit, evenly=True)
    starts = [best.parameters if best.ridge is None else start]
    if model.observations.has_retests and _is_well_known(best, len(model.x)):
        if unclustered.ridge is None and even.confirms(best, error):
            return best
    elif count := min(_MOST_STARTS, _STARTS_TIMES_ROWS // len(cluster)):
        centre = constant_prevalence(model)
        for coefficients, sd in zip([centre, *scattered_starts(centre, count)], itertools.cycle(_FURTHER_SDS)):
            starts.append(np.append(coefficients, sd / logits_per_unit))
    best = highest_summit(objective(even.expand, model.x, error), starts)
    # The model without clusters is this one with an SD of 0, so its ridge is one here too.
    if unclustered.ridge is not None and unclustered.value > best.value - error:
        return unclustered
    return best
