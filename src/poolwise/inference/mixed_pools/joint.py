"""The joint likelihood of strata that share pools, and its maximum over all of them or over all but one.

The search is in the angle a, with p = sin(a)^2. A prevalence of 0 or 1 is then a point like any other, at which
Newton's method converges as fast, and no bound has to be kept. The hazard is t = log(1 + tan(a)^2).
"""

from typing import NamedTuple

import numpy as np

from poolwise.model.protocols.observations import ProtocolObservations, in_units
from poolwise.model.protocols.protocol import Protocol
from poolwise.model.protocols.structure import linked, twins
from poolwise.numerics.arrays import Flags, Floats, Ints, group, runs
from poolwise.numerics.derivatives import Derivatives

_ELEMENTS_AT_ONCE = 2**16
_MOST_STEPS, _LONGEST_STEP = 300, 0.3
# The search ends once a step promises less than the first, or has been halved to the second without a gain.
_NO_GAIN, _LEAST_SHARE = 1e-6, 1e-5
# A curvature is taken as at least the first. Below minus the second it marks a saddle, which is left by a step of the
# third, in standard errors.
_LEAST_CURVATURE, _SADDLE, _ESCAPE = 1e-6, 1e-2, 0.2


class Points(NamedTuple):
    """Each row is a point. There the stratum `held` has the hazard `hazard`, and the others their `angle`.

    Where `held` is -1, none is held.
    """

    angle: Floats
    held: Ints
    hazard: Floats

    def take(self, rows: Ints | slice) -> "Points":
        return Points(self.angle[rows], self.held[rows], self.hazard[rows])

    @property
    def is_held(self) -> Flags:
        return self.held[:, None] == np.arange(self.angle.shape[1])


class Maxima(NamedTuple):
    """By point. `slope` is that in the log of the held hazard, which is the profile's too."""

    angle: Floats
    value: Floats
    slope: Floats


def _alike_as_one(protocol: Protocol, stratum: Ints, strata: int) -> tuple[Ints, Floats]:
    """One of each set of individuals with the same tests and stratum, and how many it stands for."""
    if protocol.assay.dilution:
        return np.arange(protocol.individuals), np.ones(protocol.individuals)
    same_tests = twins(protocol, np.ones(protocol.tests, dtype=bool))
    alike, first = group(protocol.individuals, (same_tests, protocol.individuals), (stratum, strata))
    return first, np.bincount(alike).astype(float)


class JointLikelihood:
    """`stratum` is each individual's, from 0."""

    def __init__(self, protocol: Protocol, stratum: Ints) -> None:
        from scipy.sparse import csr_array

        self.strata = strata = int(stratum.max()) + 1
        chosen, individuals = _alike_as_one(protocol, stratum, strata)
        order = in_units(protocol.of_members(chosen))
        protocol, self._stratum = protocol.of_members(chosen[order]), stratum[chosen[order]]
        self.observations, rows = ProtocolObservations.of(protocol, individuals[order]), len(order)
        self._by_stratum = csr_array((np.ones(rows), (self._stratum, np.arange(rows))))

        # Groups are independent, so one product with the Hessian serves the first stratum of every group, another the
        # second, and so on. `partner` says which stratum that is, for each product and row.
        home = linked(protocol.member, protocol.test, rows)
        pair, first = group(rows, (home, rows), (self._stratum, strata))
        rank = runs(np.bincount(home[first]))[1]
        partner = np.zeros((rank.max() + 1, home.max() + 1), dtype=np.intp)
        partner[rank, home[first]] = self._stratum[first]
        self._moves = (np.arange(len(partner))[:, None] == rank[pair]).astype(float)
        entry = (partner[:, home] * strata + self._stratum).ravel()
        self._by_pair = csr_array((np.ones(len(entry)), (entry, np.arange(len(entry)))), shape=(strata**2, len(entry)))

    def _expand(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """The values, gradients and Hessians: in the angles, and in the log of the held hazard."""
        tangent = np.tan(points.angle)
        in_angle = np.log1p(tangent**2), 2 * tangent, 2 * (1 + tangent**2)
        hazard = (np.where(points.is_held, points.hazard[:, None], part) for part in in_angle)
        found = self.observations.log_likelihood(Derivatives(*(part.take(self._stratum, axis=1) for part in hazard)))
        products = found.hessian_times(self._moves[:, None]).transpose(0, 2, 1).reshape(-1, len(tangent))
        hessian = (self._by_pair @ products).T.reshape(-1, self.strata, self.strata)
        return found.value.sum(axis=1), (self._by_stratum @ found.score.T).T, hessian

    def maxima(self, starts: Points) -> Maxima:
        at_once = max(_ELEMENTS_AT_ONCE // max(self._moves.size, self.strata**2), 1)
        parts = [self._climb(starts.take(slice(at, at + at_once))) for at in range(0, len(starts.held), at_once)]
        return Maxima(*map(np.concatenate, zip(*parts, strict=True)))

    def _climb(self, starts: Points) -> Maxima:
        """Newton's method at all points at once. A step that loses is halved, and tried again in the next round.

        The last step is too short to need trying: the Hessian says where it leads.
        """
        points, count = starts._replace(angle=starts.angle.copy()), len(starts.held)
        value, slope, share = np.full(count, -np.inf), np.zeros(count), np.ones(count)
        step, unsettled = np.zeros(points.angle.shape), np.arange(count)
        for _ in range(_MOST_STEPS):
            trial = points.take(unsettled)
            trial = trial._replace(angle=trial.angle + share[unsettled, None] * step[unsettled])
            reached, gradient, hessian = self._expand(trial)
            gains = reached > value[unsettled]
            moved, is_held = unsettled[gains], trial.is_held[gains]
            gradient, hessian = gradient[gains], hessian[gains]
            step[moved], promise = _newton_steps(gradient, hessian, ~is_held)
            is_last = promise <= _NO_GAIN
            last_step = np.where(is_last[:, None], step[moved], 0)
            points.angle[moved] = trial.angle[gains] + last_step
            value[moved] = reached[gains] + (gradient * last_step).sum(axis=1) / 2
            slope[moved] = ((gradient + np.einsum("pst,pt->ps", hessian, last_step)) * is_held).sum(axis=1)
            share[unsettled] /= 2
            share[moved] = np.where(is_last, 0, 1)
            unsettled = unsettled[share[unsettled] > _LEAST_SHARE]
            if not len(unsettled):
                break
        return Maxima(points.angle, value, slope)


def _is_well_curved(information: Floats) -> bool:
    try:
        np.linalg.cholesky(information - _LEAST_CURVATURE * np.eye(information.shape[1]))
    except np.linalg.LinAlgError:
        return False
    return True


def _newton_steps(gradient: Floats, hessian: Floats, is_free: Flags) -> tuple[Floats, Floats]:
    """With the gains that they promise. Curvatures are taken by their size, so that each step leads uphill."""
    information = np.where(is_free[:, :, None] * is_free[:, None], -hessian, np.eye(hessian.shape[1]))
    if _is_well_curved(information):
        # The same steps as below, unless they are too long, in a fraction of the time.
        steps = np.linalg.solve(information, (gradient * is_free)[:, :, None])[:, :, 0]
        if (np.linalg.norm(steps, axis=1) <= _LONGEST_STEP).all():
            return steps, (steps * gradient).sum(axis=1)
    curvature, axes = np.linalg.eigh(information)
    rise, size = np.einsum("ps,psa->pa", gradient * is_free, axes), np.maximum(np.abs(curvature), _LEAST_CURVATURE)
    length = np.maximum(np.abs(rise) / size, np.where(curvature < -_SADDLE, _ESCAPE / np.sqrt(size), 0))
    along = np.copysign(np.minimum(length, _LONGEST_STEP), rise)
    return np.einsum("psa,pa->ps", axes, along), (size * length**2).sum(axis=1)
