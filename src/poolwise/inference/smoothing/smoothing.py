"""A method applied to strata, each under the prior that the others predict for it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from poolwise.inference.smoothing.changes import Moments, previous_strata, prob_rising, usual_and_prob_above
from poolwise.inference.smoothing.model import SmoothModel, Start
from poolwise.inference.smoothing.prior import PredictedPrior
from poolwise.inference.smoothing.seasons import cuts_of
from poolwise.inference.smoothing.space import field_over
from poolwise.inference.strata.method import MOMENTS, Estimates, Method
from poolwise.inference.strata.notes import Note
from poolwise.model.counts import Counts
from poolwise.model.positions import Positions
from poolwise.numerics.arrays import Floats

FEWEST_STRATA, FEWEST_RESULTS, MOST_POSITIVE_SHARE = 3, 3, 0.9
_STANDARD_ERRORS = 3
# A season has a peak to speak of if its highest period is this many times its lowest.
_LEAST_PEAK = 1.5
CHANGES = ("prob_rising", "usual", "prob_above_usual")


def can_smooth(counts: Counts) -> bool:
    """Whether there are enough tested strata, and enough pools of each result, to learn anything from.

    Results that the test's errors could explain do not count. They bound the log hazard on one side only, and the
    normal approximation would then be sure of a prevalence far beyond what the pools can tell.
    """
    positives, pools = counts.positives.sum(), counts.pools.sum()
    errors = np.array([counts.pools @ (1 - counts.specificity), counts.pools @ (1 - counts.sensitivity)])
    real = np.array([positives, pools - positives]) - errors - _STANDARD_ERRORS * np.sqrt(errors)
    has_results = real.min() >= FEWEST_RESULTS and positives <= MOST_POSITIVE_SHARE * pools
    return bool(np.count_nonzero(counts.cells) >= FEWEST_STRATA and has_results)


@dataclass(frozen=True)
class Learned:
    """What a reader may be told. `sds` are of the log hazard, by term; `peak_step` is the season's highest period."""

    strata: int
    seasons: int
    sds: Mapping[Hashable, float]
    scale_km: float | None
    outbreak_share: float
    unit: str | None
    peak_step: int | None


class Smoothing:
    """The fitted model, or two of them where sampling never stops."""

    def __init__(self, counts: Counts, positions: Positions, start: Start | None = None) -> None:
        self._counts, self._positions = counts, positions
        self._cuts = cuts_of(positions.calendar, positions.period[counts.cells > 0], positions.period)
        self._field = None if positions.coordinates is None else field_over(positions.coordinates)
        self._models: list[SmoothModel] = []
        self.start = start or Start({})
        for seasons in self._cuts:
            self._models.append(SmoothModel(counts, positions, seasons, self._field, self.start))
            self.start = self._models[-1].as_start()
        mean, sd = self._read(SmoothModel.predicted)
        self.prior = PredictedPrior.of(counts, mean, sd, self._models[0].overall)

    def _read(self, values_of: Callable[[SmoothModel], Floats]) -> Floats:
        """Each stratum's values, from the model whose cuts are further from it."""
        values = values_of(self._models[0])
        for model, seasons in zip(self._models[1:], self._cuts[1:], strict=True):
            values = np.where(seasons.is_central[self._positions.period], values_of(model), values)
        return values

    def estimates(self, method: Method) -> Estimates:
        """With a calendar, the columns `CHANGES` are added."""
        calendar, counts = self._positions.calendar, self._counts
        found = replace(method, prior=self.prior, moments=calendar is not None).apply(counts)
        is_untested = counts.cells == 0
        is_ahead = self._positions.period > self._positions.period[~is_untested].max()
        found.notes[is_untested] = np.where(is_ahead, Note.FORECAST, Note.NOT_TESTED | Note.PREDICTED)[is_untested]
        if "estimate" in found.columns and "upper" in found.columns:
            # Far out of season, a remote chance of an outbreak can put a mean above that quantile.
            np.copyto(found["upper"], found["estimate"], where=found["estimate"] > found["upper"])
        if calendar:
            exact = [found["estimate"], *(found.columns.pop(name) for name in MOMENTS)]
            found.columns.update(zip(CHANGES, self._read(lambda model: self._changes(model, *exact)), strict=True))
        return found

    def _changes(self, model: SmoothModel, prevalence: Floats, mean: Floats, variance: Floats) -> Floats:
        """A row for each of `CHANGES`."""
        positions, (latent_mean, latent_variance) = self._positions, model.posterior()
        assert positions.calendar
        moments = Moments.of(prevalence, (mean, variance), (latent_mean, latent_variance), model.unseen_noise())
        previous = previous_strata(positions)
        changes = np.full((len(CHANGES), len(previous)), np.nan)
        changes[0] = prob_rising(moments, previous, model.covariance_with(previous))
        year = positions.calendar.steps_in_a_year
        if year and np.ptp(positions.period) >= year - 1:
            changes[1:] = usual_and_prob_above(positions, moments, model.variances_between_seasons())
        return changes

    @property
    def learned(self) -> Learned:
        tested, calendar = self._counts.cells > 0, self._positions.calendar
        period = self._positions.period[tested]
        peak = None
        if calendar and calendar.steps_in_a_year and np.ptp(period):
            steps, step = np.unique(calendar.step[period], return_inverse=True)
            course = np.bincount(step, np.exp(self.prior.mean[tested])) / np.bincount(step)
            peak = int(steps[course.argmax()]) if course.max() > _LEAST_PEAK * course.min() else None
        seasons = len(np.unique(self._cuts[0].season[period]))
        scale = self._field.scale_km if self._field else None
        return Learned(
            int(tested.sum()),
            seasons,
            self._models[0].sds,
            scale,
            float(self.prior.outbreak_share[0]),
            calendar.unit if calendar else None,
            peak,
        )
