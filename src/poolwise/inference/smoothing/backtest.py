"""Replaying past seasons, period by period, to see how well each method would have predicted real pools.

At each period the model is fitted to what was known then. A pool of that period is predicted from all the others so
far (0 periods ahead), and later pools from everything up to it. Predictions are scored on the pools' results y by

    log loss = mean of -log P(y)        Brier score = mean of (y - P(positive))^2
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from poolwise.errors import InputError
from poolwise.inference.smoothing.changes import EarlierYears
from poolwise.inference.smoothing.model import Start
from poolwise.inference.smoothing.prior import PredictedPrior
from poolwise.inference.smoothing.seasons import season_numbers
from poolwise.inference.smoothing.smoothing import FEWEST_RESULTS, Smoothing, can_smooth
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.method import Method
from poolwise.model.counts import Counts
from poolwise.model.positions import Positions
from poolwise.numerics.arrays import Floats, Ints, sums
from poolwise.progress import track

# A chance is kept this far from 0 and 1, or one pool that a method called impossible would decide its log loss.
LEAST_CHANCE = 1e-4


class Predictor(Enum):
    """The rivals use the default estimate, of the pool's own series or of all series together."""

    SMOOTHED = auto()
    OWN = auto()
    OWN_POOLED = auto()
    LAST = auto()
    LAST_POOLED = auto()
    EARLIER_YEARS = auto()
    EARLIER_YEARS_POOLED = auto()


@dataclass(frozen=True)
class Pools:
    """Pools alike in stratum, size, assay and result are one entry, of that `weight`. Each is a stratum of `single`."""

    stratum: Ints
    weight: Floats
    single: Counts

    @classmethod
    def of(cls, counts: Counts, strata: Ints) -> "Pools":
        cells = np.flatnonzero(np.isin(counts.stratum, strata))
        weight = np.append(counts.positives[cells], (counts.pools - counts.positives)[cells])
        result, cell = np.repeat([1.0, 0.0], len(cells))[weight > 0], np.tile(cells, 2)[weight > 0]
        assay = counts.assay.indexed((cell, None))
        single = Counts.of(counts.size[cell, None], 1, result[:, None], assay)
        return cls(counts.stratum[cell], weight[weight > 0], single)

    def others_in(self, counts: Counts, home: Ints) -> Counts:
        """For each entry, the counts of its `home` without one such pool."""
        entries = len(home)
        less_one = self.single.scaled(np.full(entries, -1.0))
        both = Counts.joined([counts.take(home), less_one])
        return both.merged(np.tile(np.arange(entries), 2), entries).without_empty_cells()

    def chance_at(self, prevalence: Floats) -> Floats:
        return self.single.assay.positive_chance(prevalence, self.single.size)


@dataclass(frozen=True)
class Trial:
    """Pools predicted so many periods `ahead`, with each predictor's chance that they are positive."""

    ahead: int
    pools: Pools
    chances: dict[Predictor, Floats]
    period: Ints

    def _mean(self, values: Floats) -> float:
        return float(self.pools.weight @ values / self.pools.weight.sum())

    def _losses(self, predictor: Predictor) -> Floats:
        chance = self.chances[predictor].clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        return -np.log(np.where(self.pools.single.positives, chance, 1 - chance))

    def log_loss(self, predictor: Predictor) -> float:
        return self._mean(self._losses(predictor))

    def brier_score(self, predictor: Predictor) -> float:
        return self._mean((self.pools.single.positives - self.chances[predictor]) ** 2)

    def expected_positives(self, predictor: Predictor) -> float:
        return float(self.pools.weight @ self.chances[predictor])

    def gain_error(self, rival: Predictor) -> float:
        """The standard error of the rival's log loss less the smoothed one, with each period's pools as one cluster."""
        gain = self._losses(rival) - self._losses(Predictor.SMOOTHED)
        by_period = np.bincount(self.period, self.pools.weight * (gain - self._mean(gain)))
        return float(np.linalg.norm(by_period) / self.pools.weight.sum())

    def calibration(self, predictor: Predictor, groups: int = 8) -> Floats:
        """Three rows, for groups of pools with about as many expected positives each, from the least likely up.

        They are the number of pools, their mean chance, and the share that was positive.
        """
        chance, weight = self.chances[predictor], self.pools.weight
        order = np.argsort(chance)
        cuts = np.interp(
            np.arange(1, groups) / groups, (weight * chance)[order].cumsum() / (weight @ chance or 1), chance[order]
        )
        group = np.searchsorted(cuts, chance)
        pools, expected, positive = (
            sums(group, weight * each, groups) for each in (1, chance, self.pools.single.positives)
        )
        used = pools > 0
        return np.stack([pools[used], expected[used] / pools[used], positive[used] / pools[used]])

    def calibration_error(self, predictor: Predictor) -> float:
        """The mean distance between chance and share, over those groups."""
        pools, expected, positive = self.calibration(predictor)
        return float(pools @ np.abs(expected - positive) / pools.sum())


def replayed_periods(counts: Counts, positions: Positions, seasons: int) -> Ints:
    """The tested periods of the last so many seasons, from when there was enough to learn from."""
    assert positions.calendar
    tested = np.unique(positions.period[counts.cells > 0])
    season = season_numbers(positions.calendar, tested)[tested] if len(tested) else tested
    if not positions.calendar.steps_in_a_year:
        season = tested
    periods = tested[np.isin(season, np.unique(season)[-seasons:])]
    ready = (can_smooth(counts.take(np.flatnonzero(positions.period < period))) for period in periods)
    first = next((place for place, is_ready in enumerate(ready) if is_ready), None)
    if first is None:
        cause = f"There is nothing to replay: that needs periods after the first {FEWEST_RESULTS} positive pools."
        raise InputError(cause, "data", "Add earlier seasons.")
    return periods[first:]


def _priors(counts: Counts, positions: Positions, periods: Ints, ahead: int) -> Floats:
    """With axes (periods ahead, field, stratum): the prior that each stratum had, or NaN."""
    fields = np.full((ahead + 1, 4, counts.strata), np.nan)
    # Each fit starts from the last.
    start, u = Start({}), np.full(counts.strata, np.nan)
    for now in track(periods.tolist(), "Replaying"):
        strata = np.flatnonzero(positions.period <= now + ahead)
        lead = positions.period[strata] - now
        known = counts.take(strata).scaled((lead <= 0).astype(float)).without_empty_cells()
        smoothing = Smoothing(known, positions.take(strata), replace(start, u=u[strata]))
        start = smoothing.start
        u[strata] = start.u
        fields[lead[lead >= 0], :, strata[lead >= 0]] = smoothing.prior.fields.T[lead >= 0]
    return fields


def _smoothed_chances(pools: Pools, evidence: Counts, prior: PredictedPrior) -> Floats:
    """The posterior mean of each pool's chance, given that evidence from its own stratum."""
    chances, single = np.empty(evidence.strata), pools.single
    for block in evidence.blocks(np.arange(evidence.strata)):

        def chance(u: Floats, entry: Ints, block: Ints = block) -> Floats:
            pool = block[entry]
            return single.assay.indexed(pool).chances(single.size[pool], np.exp(u))[0]

        chances[block] = Fit(evidence, prior).take(block).posterior.density.expectation(chance)
    return chances


class _Rivals:
    """Default estimates of some strata, to be looked up for the pools. NaN where there is none."""

    def __init__(self, counts: Counts, positions: Positions) -> None:
        self._counts, self._positions = counts, positions
        self._estimates = Method().point_estimates(counts)

    def without_itself(self, pools: Pools, home: Ints) -> Floats:
        return Method().point_estimates(pools.others_in(self._counts, home))

    def latest(self, home: Ints, lag: int) -> Floats:
        """That of the series so many periods before or, if it was not tested then, its last before that."""
        positions, tested = self._positions, np.flatnonzero(self._counts.cells > 0)
        key = positions.series * (positions.period.max() + lag + 1) + positions.period
        tested = tested[np.argsort(key[tested])]
        found = tested[np.searchsorted(key[tested], key[home] - lag, side="right") - 1]
        is_its_own = (positions.series[found] == positions.series[home]) & (key[found] <= key[home] - lag)
        return np.where(is_its_own, self._estimates[found], np.nan)

    def earlier_years(self, home: Ints) -> Floats:
        return EarlierYears(self._positions).mean(self._estimates)[home]


def _first_known(*choices: Floats) -> Floats:
    found = choices[0]
    for choice in choices[1:]:
        found = np.where(np.isnan(found), choice, found)
    return found


def replay(counts: Counts, positions: Positions, periods: Ints, ahead: int) -> list[Trial]:
    """Every predictor is scored on the same pools. One that has no estimate for a pool takes the next simpler one's."""
    assert positions.calendar
    every_period = np.arange(positions.period.max() + 1)
    own = _Rivals(counts, positions)
    pooled = _Rivals(
        counts.merged(positions.period, len(every_period)),
        Positions(np.zeros_like(every_period), every_period, {}, None, positions.calendar),
    )
    trials = []
    for lead, fields in enumerate(_priors(counts, positions, periods, ahead)):
        pools = Pools.of(counts, np.flatnonzero(~np.isnan(fields[0])))
        if not len(pools.stratum):
            continue
        stratum, period = pools.stratum, positions.period[pools.stratum]
        rates = {Predictor.LAST_POOLED: pooled.latest(period, max(lead, 1))}
        rates[Predictor.LAST] = _first_known(own.latest(stratum, max(lead, 1)), rates[Predictor.LAST_POOLED])
        evidence = pools.single.scaled(np.zeros(len(stratum))).without_empty_cells()
        if lead == 0:
            evidence = pools.others_in(counts, stratum)
            rates[Predictor.OWN_POOLED] = _first_known(
                pooled.without_itself(pools, period), rates[Predictor.LAST_POOLED]
            )
            rates[Predictor.OWN] = _first_known(own.without_itself(pools, stratum), rates[Predictor.OWN_POOLED])
        if positions.calendar.steps_in_a_year and not np.isnan(usual := pooled.earlier_years(period)).all():
            rates[Predictor.EARLIER_YEARS_POOLED] = _first_known(usual, rates[Predictor.LAST_POOLED])
            rates[Predictor.EARLIER_YEARS] = _first_known(
                own.earlier_years(stratum), usual, rates[Predictor.LAST_POOLED]
            )
        chances = {Predictor.SMOOTHED: _smoothed_chances(pools, evidence, PredictedPrior(*fields[:, stratum]))}
        chances |= {each: pools.chance_at(rates[each]) for each in Predictor if each in rates}
        if positions.series_count == 1:
            chances = {each: values for each, values in chances.items() if not each.name.endswith("POOLED")}
        trials.append(Trial(lead, pools, chances, period))
    return trials
