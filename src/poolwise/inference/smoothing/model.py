"""The latent model of the strata, and what it says of each."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.latent.design import LatentDesign
from poolwise.inference.latent.laplace import LatentModel, NotConverged, Sites, fit_latent
from poolwise.inference.smoothing.seasons import Seasons
from poolwise.inference.smoothing.space import Field
from poolwise.inference.smoothing.terms import ROUGHNESS_SHAPE, Source, terms_for
from poolwise.model.counts import Counts
from poolwise.model.information import pool_information
from poolwise.model.links import cloglog
from poolwise.model.observation import Observations, Tests
from poolwise.model.positions import Positions
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.gaussian import hermite_rule

NOISE = "noise"
"""The name of the strata's independent term."""
MOST_GRID = 2 * 10**7
_FIRST_NOISE_SD = 0.4
# The third derivative is the change in the second over this step of u.
_STEP = 1e-4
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
        self._observations = Observations(counts.size, Tests.of(counts))

    def __call__(self, predictor: Floats, variance: Floats) -> Sites:
        counts = self._counts
        u = self._overall + predictor[counts.stratum]
        if self._observations.imperfect:
            return self._averaged(u, np.sqrt(variance)[counts.stratum])
        here, further = (self._observations.log_likelihood(cloglog(each)) for each in (u, u + _STEP))
        third = (further.curvature - here.curvature) / _STEP
        return Sites(counts.total(here.score), counts.total(-here.curvature), counts.total(third))

    def _averaged(self, u: Floats, sd: Floats) -> Sites:
        """The score and Fisher's information, averaged over the posterior of u (Opper and Archambeau, 2009).

        Where a test's errors could explain the results, the likelihood is flat on one side and convex in places, so its
        derivatives at one point mislead. The average leads to the posterior's mean, and needs no third derivative.
        """
        counts, score, information = self._counts, np.zeros(len(u)), np.zeros(len(u))
        for node, weight in zip(*hermite_rule(_NODES), strict=True):
            t = np.exp(u + node * sd)
            score += weight * self._observations.log_likelihood(cloglog(u + node * sd)).score
            information += weight * counts.pools * t * t * pool_information(counts.assay, counts.size, t)
        return Sites(counts.total(score), counts.total(information), np.zeros(counts.strata))


class SmoothModel:
    """Fitted for one way of cutting time into seasons. It gives an entry for each stratum, tested or not."""

    def __init__(
        self, counts: Counts, positions: Positions, seasons: Seasons, field: Field | None, start: Start
    ) -> None:
        self._season, self._slot = seasons.season[positions.period], seasons.slot[positions.period]
        _check_size(seasons.count * len(seasons.weeks) * positions.series_count)
        self._design = LatentDesign(terms_for(positions, seasons, field), seasons.count)
        self._place: Ints = np.ravel_multi_index((self._season, self._slot, positions.series), self._design.shape)
        self.overall = overall_log_hazard(counts)

        tested = np.flatnonzero(counts.cells > 0)
        model = LatentModel(
            self._design, self._place[tested], _Likelihood(counts.take(tested), self.overall), ROUGHNESS_SHAPE
        )
        sds = []
        for term in self._design.terms:
            assert isinstance(term.name, Source)
            sds.append(term.fixed_sd or start.sds.get(term.name, term.name.first_sd))
        sds.append(start.sds.get(NOISE, _FIRST_NOISE_SD))
        predictor = np.zeros(len(tested)) if start.u is None else np.nan_to_num(start.u[tested] - self.overall)
        try:
            self._fit = fit_latent(model, predictor, np.array(sds))
        except NotConverged:
            cause = "The smoothing model did not settle, as when nearly all of many strata's pools are positive."
            raise InputError(cause, "prior", f"Leave {mention('prior')} out, or leave those strata out.") from None

    def _by_stratum(self, on_grid: Floats) -> Floats:
        return on_grid.ravel()[self._place]

    @property
    def sds(self) -> dict[Hashable, float]:
        """Those that were learned."""
        names = [None if term.fixed_sd else term.name for term in self._design.terms]
        return {name: float(sd) for name, sd in zip([*names, NOISE], self._fit.sds, strict=True) if name}

    def as_start(self) -> Start:
        return Start(self.sds, self.overall + self._by_stratum(self._fit.mode_on_grid))

    def predicted(self) -> Floats:
        """Two rows: the mean and SD of u, from all the other strata."""
        mean, variance = self._fit.from_the_others()
        return np.stack([self.overall + self._by_stratum(mean), np.sqrt(self._by_stratum(variance))])

    def posterior(self) -> Floats:
        """Two rows: the mean and variance of u, given the stratum's own results too."""
        return np.stack([self.overall + self._by_stratum(self._fit.mean), self._by_stratum(self._fit.variance)])

    def unseen_noise(self) -> Floats:
        """The variance that u would gain, were the noise's variance one standard error above its estimate."""
        return self._by_stratum(self._fit.kept) ** 2 * self._fit.noise_variance_error

    def covariance_with(self, earlier: Ints) -> Floats:
        """Of u with that of a stratum of the same series a little earlier. NaN if that is in another season."""
        lag = np.where(self._season[earlier] == self._season, self._slot - self._slot[earlier], 0)
        kept, covariance = self._by_stratum(self._fit.kept), np.full(len(earlier), np.nan)
        for slots in np.unique(lag[lag > 0]).tolist():
            other_slot = np.maximum(np.arange(self._design.shape[1]) - slots, 0)
            of_smooth = self._by_stratum(self._design.covariance_with(self._fit.covariance, other_slot))
            covariance = np.where(lag == slots, kept * kept[earlier] * of_smooth, covariance)
        return covariance

    def variances_between_seasons(self) -> Floats:
        """Two rows, for the contrast of u with its mean in earlier seasons, in which the shared terms cancel.

        The first is the variance that a stratum has given those terms, which is independent between seasons. The second
        is what doubt about them adds to the contrast, through its pull A on each season's own terms.
        """
        inverse, kept = self._fit.inverse, self._fit.kept
        own = kept**2 * self._design.own_variance(inverse.given_shared) + kept * self._fit.sds[-1] ** 2
        pull = inverse.regression
        earlier_seasons = np.maximum(np.arange(len(pull)), 1)[:, None, None]
        contrast = pull - (pull.cumsum(axis=0) - pull) / earlier_seasons
        through_shared = kept**2 * self._design.own_variance(contrast @ inverse.shared @ contrast.mT)
        return np.stack([self._by_stratum(own), self._by_stratum(through_shared)])


def _check_size(grid: int) -> None:
    if grid > MOST_GRID:
        raise InputError(
            f"{mention('prior', 'smooth')} takes up to {MOST_GRID:,} combinations of labels and periods, and here are "
            f"{grid:,}.",
            "by",
            f"Use fewer {mention('by')} columns, or fewer years.",
        )
