"""The latent model of the strata, and what it says of each."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.latent.fitter import fit_latent
from poolwise.inference.latent.grid import GridDesign
from poolwise.inference.latent.model import LatentModel
from poolwise.inference.latent.spreads import SpreadPrior, Spreads
from poolwise.inference.smoothing.seasons import Seasons
from poolwise.inference.smoothing.space import Field
from poolwise.inference.smoothing.terms import ROUGHNESS_SHAPE, Source, terms_for
from poolwise.model.counts import Counts
from poolwise.model.information import pool_information
from poolwise.model.links import cloglog
from poolwise.model.observation import LogLikelihood, Observations, Tests
from poolwise.model.positions import Positions
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.gaussian import hermite_rule

NOISE = "noise"
"""The name of the strata's independent term."""
MOST_GRID = 2 * 10**7
_FIRST_NOISE_SD = 0.4
# Each SD has a Gamma prior of this scale.
_SD_SCALE = 0.5
_NODES = 7


@dataclass(frozen=True)
class Start:
    """Where a fit may begin: the SDs by term, and each stratum's u, or NaN."""

    sds: Mapping[Hashable, float]
    u: Floats | None = None


def overall_log_hazard(counts: Counts) -> float:
    """Roughly, of all pools together. Half of a positive pool's members are taken to have been at risk."""
    positives = counts.positives * counts.size
    false_alarms = counts.pools @ (1 - counts.specificity)
    found = max(counts.positives.sum() - false_alarms, counts.positives.sum() / 10)
    return float(np.log(found / (counts.individuals.sum() - positives.sum() / 2)))


class _Likelihood:
    """Each stratum's log likelihood in u = overall + eta, by the observation model."""

    def __init__(self, counts: Counts, overall: float) -> None:
        self._counts, self._overall = counts, overall
        self.observations = Observations(counts.size, Tests.of(counts))

    def __call__(self, predictor: Floats) -> LogLikelihood:
        counts = self._counts
        by_cell = self.observations.log_likelihood(cloglog(self._overall + predictor[counts.stratum]))
        return LogLikelihood(by_cell.value, counts.total(by_cell.score), counts.total(by_cell.curvature))

    def averaged(self, predictor: Floats, variance: Floats) -> LogLikelihood:
        """The score and Fisher's information, averaged over the posterior of u (Opper and Archambeau, 2009).

        Where a test's errors could explain the results, the likelihood is flat on one side and convex in places, so its
        derivatives at one point mislead.
        """
        counts = self._counts
        u, sd = self._overall + predictor[counts.stratum], np.sqrt(variance)[counts.stratum]
        value, score, information = np.zeros((3, len(u)))
        for node, weight in zip(*hermite_rule(_NODES), strict=True):
            t, found = np.exp(u + node * sd), self.observations.log_likelihood(cloglog(u + node * sd))
            value += weight * found.value
            score += weight * found.score
            information += weight * counts.pools * t * t * pool_information(counts.assay, counts.size, t)
        return LogLikelihood(value, counts.total(score), -counts.total(information))


class SmoothModel:
    """Fitted for one way of cutting time into seasons. It gives an entry for each stratum, tested or not."""

    def __init__(
        self, counts: Counts, positions: Positions, seasons: Seasons, field: Field | None, start: Start
    ) -> None:
        self._season, self._slot = seasons.season[positions.period], seasons.slot[positions.period]
        _check_size(seasons.count * len(seasons.weeks) * positions.series_count)
        terms = terms_for(positions, seasons, field)
        self._design = GridDesign(terms, seasons.count, (self._season, self._slot, positions.series))
        self.overall = overall_log_hazard(counts)
        likelihood, spreads = _Likelihood(counts, self.overall), Spreads([term.spread for term in terms], True)
        averaged = likelihood.averaged if likelihood.observations.imperfect else None
        model = LatentModel(self._design, spreads, likelihood, averaged)

        sds, shapes = {}, []
        for term in terms:
            assert isinstance(term.name, Source)
            if not term.fixed_sd:
                sds[term.name] = start.sds.get(term.name, term.name.first_sd)
                shapes.append(term.sd_shape)
        prior = SpreadPrior(spreads.is_diagonal, np.append(shapes, ROUGHNESS_SHAPE), rate=1 / _SD_SCALE)
        predictor = np.zeros(counts.strata) if start.u is None else np.nan_to_num(start.u - self.overall)
        first_sds = np.array([*sds.values(), start.sds.get(NOISE, _FIRST_NOISE_SD)])
        learned, self._fit, has_settled = fit_latent(model, prior, predictor, first_sds)
        if not has_settled:
            cause = "The smoothing model did not settle, as when nearly all of many strata's pools are positive."
            raise InputError(cause, "prior", f"Leave {mention('prior')} out, or leave those strata out.")
        self.sds: dict[Hashable, float] = dict(zip([*sds, NOISE], learned.tolist(), strict=True))
        self._loadings = self._design.loadings(self._fit.given.factors)

    def as_start(self) -> Start:
        return Start(self.sds, self.overall + self._fit.mode)

    def predicted(self) -> Floats:
        """Two rows: the mean and SD of u, from all the other strata."""
        mean, variance = self._fit.from_the_others()
        return np.stack([self.overall + mean, np.sqrt(variance)])

    def posterior(self) -> Floats:
        """Two rows: the mean and variance of u, given the stratum's own results too."""
        return np.stack([self.overall + self._fit.mean, self._fit.variance])

    def unseen_noise(self) -> Floats:
        """The variance that u would gain, were the noise's variance one standard error above its estimate.

        The information about that variance is half the sum of the squared weights. Its prior bounds the error.
        """
        return self._fit.kept**2 * (self._fit.weight @ self._fit.weight / 2 + _SD_SCALE**-4) ** -0.5

    def covariance_with(self, earlier: Ints) -> Floats:
        """Of u with that of a stratum of the same series a little earlier. NaN if that is in another season."""
        lag = np.where(self._season[earlier] == self._season, self._slot - self._slot[earlier], 0)
        kept, covariance = self._fit.kept, np.full(len(earlier), np.nan)
        for slots in np.unique(lag[lag > 0]).tolist():
            other_slot = np.maximum(np.arange(self._design.shape[1]) - slots, 0)
            of_terms = self._loadings.covariance_with(self._fit.covariance, other_slot)
            covariance = np.where(lag == slots, kept * kept[earlier] * of_terms, covariance)
        return covariance

    def variances_between_seasons(self) -> Floats:
        """Two rows, for the contrast of u with its mean in earlier seasons, in which the shared terms cancel.

        The first is the variance that a stratum has given those terms, which is independent between seasons. The second
        is what doubt about them adds to the contrast, through its pull A on each season's own terms.
        """
        inverse, kept = self._fit.inverse, self._fit.kept
        own = kept**2 * self._loadings.own_variance(inverse.given_shared) + kept * self.sds[NOISE] ** 2
        pull = inverse.regression
        earlier_seasons = np.maximum(np.arange(len(pull)), 1)[:, None, None]
        contrast = pull - (pull.cumsum(axis=0) - pull) / earlier_seasons
        return np.stack([own, kept**2 * self._loadings.own_variance(contrast @ inverse.shared @ contrast.mT)])


def _check_size(grid: int) -> None:
    if grid > MOST_GRID:
        raise InputError(
            f"{mention('prior', 'smooth')} takes up to {MOST_GRID:,} combinations of labels and periods, and here are "
            f"{grid:,}.",
            "by",
            f"Use fewer {mention('by')} columns, or fewer years.",
        )
